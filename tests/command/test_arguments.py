"""Options, literals and the manual."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["A @ x", "A=[[1,1],[1,1]]", "x=[4,6]"], "10\n10\n"),
        (["A.T", "A= [ [1 2]\n [3, -4.5,] ] "], "1.0 3.0\n2.0 -4.5\n"),
        (["x", "x=[[[1,2]],[[3,4]]]"], "1 2\n\n3 4\n"),
        (["~x", "x=[True,false]"], "False\nTrue\n"),
        (["sum(x)", "x=[]"], "0.0\n"),
        (["x", "x=[[],[]]"], ""),
        (["-x", "x=-inf"], "inf\n"),
        (["--", "--x", "x=-9223372036854775808e0"], "-9.223372036854776e+18\n"),
        (["x == 1", "x=1"], "True\n"),
        (["1/3"], "0.3333333333333333\n"),
        (["float32(1) / k", "k=3.0"], "0.33333334\n"),
        (["--dtype", "float16", "x", "x=0.1", "--device=cpu"], "0.1\n"),
        (["x", "x=[-128,127]", "--dtype=int8"], "-128\n127\n"),
        (["x", "x=-9223372036854775808"], "-9223372036854775808\n"),
    ],
)
def test_literals(onefold, arguments, printed):
    assert onefold(*arguments) == printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give a formula"),
        (["x", "data.csv"], "not NAME=VALUE"),
        (["x", "x=1", "--fast"], "--fast"),
        (["x", "x=1", "-o"], "requires an argument"),
        (["x", "x=1", "--dtype", "double"], "float64"),
        (["x", "x=1", "--device", "gpu"], "not a device"),
        (["x", "x=1", "--device", "cuda:99"], "GPU|driver|CUDA"),
        (["x", "x=1", "x=2"], "twice"),
        (["x + y", "x=-", "y=-"], "both standard input"),
        (["x", *(f"x{i}=1" for i in range(65))], "limit is 64"),
        (["x", "x=absent.csv"], "absent.csv: No such file"),
        (["x", "x=."], "directory"),
        (["x", "x=2,5"], "write 2.5, or a list"),
        (["x", "x="], "neither a file nor a number"),
        (["x", "x=[1,,2]"], "character 4"),
        (["x", "x=[1-2]"], "character 3"),
        (["x", "x=[1,2"], "character 5"),
        (["x", "x=[1],[2]"], "more after"),
        (["x", "x=[[1],[2,3]]"], "one length"),
        (["x", "x=[[1],2]"], "one depth"),
        (["x", "x=[[],[[]]]"], "one depth"),
        (["x", "x=" + "[" * 99999], "8 deep"),
        (["x", "x=9223372036854775808"], "int64"),
        (["sqr(x)", "x=absent.csv"], r'mean "sqrt"\?\n  sqr\(x\)\n  \^'),
        (["a + b", "a=[1,2]", "b=[1,2,3]"], r"a has shape \(2\)"),
        (["1 // x", "x=[1,0]"], "divided by zero"),
        (["x", "x=300", "--dtype", "uint8"], "does not fit"),
    ],
)
def test_mistakes(onefold, arguments, words):
    assert re.search(words, onefold.error(*arguments))


def test_a_file_may_look_like_a_list(onefold):
    Path("[old] 1,2.txt").write_text("7")
    assert onefold("x", "x=[old] 1,2.txt") == "7\n"


def test_explain_computes_nothing(onefold):
    text = onefold("sum(1 // x)", "x=[0,1]", "--explain", "-o", "out.npy")
    assert text.startswith("1 pass on the CPU.") and not list(Path().iterdir())


def test_info(onefold):
    lines = onefold("--info").splitlines()
    assert lines[0] + "\n" == onefold("--version")
    assert re.fullmatch(r"CPU: \w+, \d+ threads?", lines[1])
    assert re.match(r"Driver: for CUDA \d+|GPU: unusable: .*; (install|check)", lines[2])


@pytest.mark.gpu
def test_on_a_gpu(onefold):
    info = onefold("--info")
    if "unusable" in info:
        pytest.skip(info)
    assert re.search(r"NVRTC: \d+\.\d+, in /.*\nGPU 0: .* GiB, compute capability \d", info)
    missing = onefold("--info", env=os.environ | {"ONEFOLD_NVRTC": "absent.so"})
    assert "NVRTC: unusable: NVRTC is missing" in missing and "GPU 0" in missing
    np.save("t.npy", np.random.default_rng(1).standard_normal((9000, 3)))
    job = ("mean(t, axis=0)", "t=t.npy")
    assert "on GPU 0" in onefold(*job, "--device", "cuda", "--explain")
    assert onefold(*job, "--device", "cuda") == onefold(*job)


def shell(onefold, line):
    path = {"PATH": f"{Path(onefold.path).parent}:{os.environ['PATH']}"}
    return subprocess.run(
        ["bash", "-c", line], env=os.environ | path, capture_output=True, text=True
    )


def test_the_helps_examples(onefold):
    Path("readings.csv").write_text((ROOT / "examples/readings.csv").read_text())
    for name in ("first", "second", "data"):
        np.save(name, [1.0, 2.0])
    examples = onefold("--help").split("Examples:\n")[1].splitlines()
    assert [shell(onefold, line).returncode for line in examples] == [0] * 5


def test_a_long_read_shows_progress_on_a_terminal(onefold):
    screen, terminal = pty.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen([onefold.path, "sum(x)", "x=-"], **pipes) as process:
        process.stdin.write(b"1\n" * 1_500_000)
        process.stdin.flush()
        shown = b""
        while b"reading standard input: 3 MB" not in shown:
            assert select.select([screen], [], [], 60)[0]
            shown += os.read(screen, 1000)
        assert process.communicate()[0] == b"1500000\n"
    os.close(terminal)
    assert os.read(screen, 10000).endswith(b"\r\033[K")
    os.close(screen)
