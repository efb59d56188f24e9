"""The package as a whole: imports, threads and stubs."""

import ast
import inspect
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import onefold

ROOT = Path(__file__).parents[2]


def run(code, **environment):
    command = [sys.executable, "-c", f"import onefold, sys\n{code}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_no_framework_is_imported():
    done = run("onefold.add([1], 2.5, dtype='float32'); print(*sys.modules)")
    assert "onefold" in done.stdout.split()
    assert not {"numpy", "torch", "cupy", "jax", "nvidia"} & set(done.stdout.split())


def test_a_missing_gpu_is_an_error():
    done = run("onefold.sum([1])", ONEFOLD_DEVICE="cuda:99")
    assert "RuntimeError: ONEFOLD_DEVICE: " in done.stderr


def test_the_instruction_set_can_be_forced():
    assert "CPU: portable, 1 thread\n" in (
        run("print(onefold.info())", ONEFOLD_ISA="portable", ONEFOLD_THREADS="1").stdout
    )
    assert "ValueError: ONEFOLD_ISA" in run("onefold.sum([1])", ONEFOLD_ISA="z80").stderr


@pytest.mark.parametrize("shapes", [[(10**7,), (1,)], [(3000, 1), (3000,)]])
def test_long_work_releases_the_gil(shapes):
    """With so long an interval, the other thread runs only if it is given the GIL."""
    a, b = (np.ones(shape) for shape in shapes)
    gate, passed = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: passed.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.release()
        for _ in range(200):
            if not passed:
                onefold.evaluate("sum(a * b)", a=a, b=b)
        assert passed
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_share_arrays():
    x = np.arange(200_000)
    with ThreadPoolExecutor(4) as threads:
        totals = list(threads.map(lambda k: onefold.evaluate("sum(k*x)", k=k, x=x), range(40)))
    assert totals == [k * x.sum() for k in range(40)]


def test_stubs_and_docstrings_match():
    stubs = ast.parse((ROOT / "python/onefold/_native.pyi").read_text())
    functions = {f.name: f for f in stubs.body if isinstance(f, ast.FunctionDef)}
    for name in set(onefold.__all__) - {"Accumulator", "Array", "__version__"}:
        namespace = {}
        exec(f"from __future__ import annotations\n{ast.unparse(functions[name])}", namespace)
        stated, real = (inspect.signature(f) for f in (namespace[name], getattr(onefold, name)))
        assert [p.replace(annotation=p.empty) for p in stated.parameters.values()] == list(
            real.parameters.values()
        )
        assert getattr(onefold, name).__doc__


@pytest.mark.gpu
def test_nvrtc_is_found_in_a_wheel(tmp_path):
    """The folder that NVRTC was found in poses as a wheel's."""
    found = [x for x in onefold.info().splitlines() if x.startswith("NVRTC") and ", in " in x]
    if not found:
        pytest.skip(onefold.info())
    library = os.environ.get("ONEFOLD_NVRTC") or min(
        Path(found[0].split(", in ")[1]).glob("libnvrtc.so.1?")
    )
    folder = tmp_path / "nvidia/cu13/lib"
    folder.mkdir(parents=True)
    for major in (12, 13):
        (folder / f"libnvrtc.so.{major}").write_bytes(Path(library).read_bytes())
    path = f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"
    assert (
        f", in {folder}\n" in run("print(onefold.info())", PYTHONPATH=path, ONEFOLD_NVRTC="").stdout
    )
