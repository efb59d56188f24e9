"""Every example in the manual prints what the manual shows.

A `c` block is a program, and the next block is its output. The `cuda` blocks together make one
program with kernels.cu. A page's `python` blocks are one session. `sh` blocks build, install
or test, so only their names are checked, in test_names.py.
"""

import doctest
import os
import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

import onefold
from manual import BLOCKS, ROOT, blocks

BUILD = Path(os.environ["ONEFOLD_COMMAND"]).parent
INCLUDE = f"-I{ROOT / 'include'}"
PROGRAMS = [pair for pair in pairwise(BLOCKS) if pair[0].language == "c"]


def tool(name):
    """A program that CMake found."""
    path = re.search(rf"^{name}:\w+=(/.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return path[1] if path else pytest.skip(f"the build has no {name}")


def need_gpu():
    if "unusable" in onefold.info():
        pytest.skip(onefold.info())


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_no_block_goes_unchecked():
    assert {block.language for block in BLOCKS} == {"c", "console", "cuda", "python", "sh", "text"}
    assert [output for _, output in PROGRAMS] == blocks("text")


@pytest.mark.parametrize(
    ("source", "output"),
    [
        pytest.param(c, text, id=str(c), marks=[pytest.mark.gpu] * ('"cuda"' in c.text))
        for c, text in PROGRAMS
    ],
)
def test_c(source, output, tmp_path):
    compiler, launcher, program = tool("CMAKE_C_COMPILER"), [], tmp_path / "example"
    if "mpi.h" in source.text:
        compiler = tool("MPI_C_COMPILER")
        launcher = [tool("MPIEXEC_EXECUTABLE"), "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    (tmp_path / "example.c").write_text(source.text)
    flags = ["-std=c23", "-Wall", "-Wextra", "-Werror", INCLUDE, f"-Wl,-rpath,{BUILD}"]
    run(compiler, *flags, tmp_path / "example.c", BUILD / "libonefold.so", "-o", program)
    if '"cuda"' in source.text:
        need_gpu()
    assert run(*launcher, program) == output.text


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_with_nvcc(device, tmp_path):
    nvcc, program = tool("ONEFOLD_NVCC"), tmp_path / "kernels"
    flags = ["-Werror=all-warnings", INCLUDE, f"-I{tmp_path}", f"-L{Path(nvcc).parents[1]}/lib"]
    if device == "cuda":
        need_gpu()
        flags.append("-arch=native")
    (tmp_path / "manual.cuh").write_text("".join(block.text for block in blocks("cuda")))
    run(nvcc, *flags, Path(__file__).with_name("kernels.cu"), BUILD / "libonefold.a", "-o", program)
    run(program, device)


def run_session(*texts):
    session = doctest.DocTestParser().get_doctest("\n".join(texts), {}, "manual", None, 0)
    failed, attempted = doctest.DocTestRunner().run(session)
    assert attempted and not failed


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python(block):
    if "dask" in block.text:
        pytest.importorskip("dask.array")
    earlier = [b for b in blocks("python") if b.page == block.page and b.line < block.line]
    run_session(*(b.text for b in earlier if "dask" not in b.text), block.text)


def test_the_packages_docstring():
    run_session(onefold.__doc__)


@pytest.mark.parametrize("block", blocks("console"), ids=str)
def test_console(block):
    examples = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block.text, re.MULTILINE)
    assert "".join(f"$ {line}\n{printed}" for line, printed in examples) == block.text
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    for line, printed in examples:
        shown = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {line}"], cwd=ROOT, env=environment, capture_output=True
        )
        assert shown.stdout.decode() == printed
