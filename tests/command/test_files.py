""".npy files, and writing."""

import io
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from exact import TYPES, assert_same


def npy(x, version=(1, 0)):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(x), version)
    return file.getvalue()


def by_hand(header, elements=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + elements


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_order_and_version(onefold, dtype):
    x = (np.arange(24) % 7).reshape(2, 3, 4).astype(dtype)
    swapped = x.astype(x.dtype.newbyteorder())
    for version, saved in enumerate([x, np.asfortranarray(x), swapped], 1):
        onefold("x", "x=-", "-o", "out.npy", input=npy(saved, (version, 0)))
        assert_same(np.load("out.npy"), x)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,) * 8, (100_000,)])
def test_shapes(onefold, shape):
    np.save("x.npy", np.ones(shape))
    onefold("2*x", "x=x.npy", "-o", "out.NPY")
    assert_same(np.load("out.NPY"), np.full(shape, 2.0))


def test_another_writers_header(onefold):
    data = by_hand('{"shape":(2L,),"fortran_order":False,"descr":"<i2"}', b"\1\0\2\1")
    assert onefold("x", "x=-", input=data) == "1\n258\n"


def test_every_truncation_is_named(onefold):
    whole = npy(np.ones(2))
    for size in [*range(12), *range(12, len(whole), 11), len(whole) - 1]:
        Path("x.npy").write_bytes(whole[:size])
        assert "x.npy is a truncated .npy file" in onefold.error("x", "x=x.npy")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"1,2,3\n", "not a .npy file"),
        (b"PK\3\4", "zip archive"),
        (b"\x93NUMPY\4\0", "version 4"),
        (npy([None]), "pickled Python objects"),
        (npy([1j]), "complex"),
        (npy(["a"]), "strings"),
        (npy(np.zeros(1, "f4,f4")), "records"),
        (npy(np.zeros(1, "M8[s]")), "M8"),
        (npy(np.ones((1,) * 9)), "8 axes"),
        (npy([1]) * 2, "more bytes after"),
        (by_hand("{'descr':'<f8','shape':()}"), "damaged"),
        (by_hand("{'descr':'<f8','fortran_order':False,'shape':(-1,)}"), "damaged"),
        (by_hand(f"{{'descr':'<f8','fortran_order':False,'shape':({2**61},)}}"), "truncated"),
    ],
    ids=range(13),
)
def test_foreign_files(onefold, data, words):
    Path("x.npy").write_bytes(data)
    assert words in onefold.error("x", "x=x.npy")


def test_a_file_is_mapped_and_not_loaded(onefold):
    """--explain reads no element, and no machine could hold these."""
    np.lib.format.open_memmap("x.npy", "w+", "f8", (2**37,))
    assert f"sum of {2**37} terms" in onefold("sum(x)", "x=x.npy", "--explain")
    assert f"{2**37} elements" in onefold("x + 1", "x=x.npy", "--explain", "-o", "y.npy")


def test_csv_reads_back(onefold):
    x = np.random.default_rng(1).standard_normal((5000, 3))
    assert onefold("x", "x=-", "-o", "x.csv", input=npy(x)) == ""
    assert_same(np.loadtxt("x.csv", delimiter=","), x)
    assert onefold("all(a == b)", "a=x.csv", "b=-", input=npy(x)) == "True\n"


def test_an_input_is_replaced_with_its_mode_and_links(onefold):
    x = np.arange(40_000.0).reshape(200, 200)
    np.save("x.npy", x)
    Path("x.npy").chmod(0o600)
    Path("link.npy").symlink_to("x.npy")
    onefold("x + x.T", "x=x.npy", "-o", "link.npy")
    assert_same(np.load("x.npy"), x + x.T)
    assert Path("x.npy").stat().st_mode & 0o777 == 0o600
    assert Path("link.npy").is_symlink() and files() == ["link.npy", "x.npy"]
    onefold("1", "-o", "new.csv", umask=0o027)
    assert Path("new.csv").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["old.npy", "old.csv"])
def test_a_failure_spares_the_file(onefold, name):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    Path(name).write_text("precious")
    assert "zero" in onefold.error("1 // x", "x=[1,0]", "-o", name)
    assert "too large" in onefold.error("x", "x=-", "-o", name, input="1\n" * 999, preexec_fn=limit)
    with subprocess.Popen([onefold.path, "x", "x=-", "-o", name], stdin=subprocess.PIPE) as process:
        process.stdin.write(b"1\n" * 10**6)  # more than a pipe holds, so it is reading by now
        process.stdin.flush()
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert Path(name).read_text() == "precious" and files() == [name]


def test_unfit_outputs(onefold):
    os.mkfifo("pipe.csv")
    assert ".npy or .csv" in onefold.error("1", "-o", "out.xlsx")
    assert "No such file" in onefold.error("1", "-o", "absent/out.csv")
    assert "ordinary file" in onefold.error("1", "-o", "pipe.csv")
    Path("link.csv").symlink_to("absent.csv")
    assert "ordinary file" in onefold.error("1", "-o", "link.csv")
    assert "3 axes" in onefold.error("x", "x=[[[1]]]", "-o", "out.csv")
    assert "bfloat16" in onefold.error("bfloat16(1)", "-o", "out.npy")
    with Path("/dev/full").open("w") as full:
        assert "No space" in onefold.error("1", stdout=full)
    assert files() == ["link.csv", "pipe.csv"]


def test_no_message_reaches_the_output(onefold):
    onefold("-ox.csv", "x", "x=-", input="1,2\n3,4\n", preexec_fn=lambda: os.close(2))
    assert Path("x.csv").read_text() == "1,2\n3,4\n"
