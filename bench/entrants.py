"""Turns one of the sweep's cases into statements for onefold and for each peer.

A statement waits for its result. Peers get every spelling that might be their fastest, and those
that fail are left out later.
"""

import functools
import importlib.util
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import onefold
from c_interface import Array, Context
from draws import Draw
from spelling import (
    CASTS,
    function_of,
    functions_of,
    start_jax,
    torch_functions,
    with_output,
    without_repeats,
)
from turns import Names, Runner

Entrant = tuple[str, Runner]

COMPILED_FROM = 2**22  # bytes; below that, the compilers' calls take longer than eager ones


def library_of(case: Draw) -> Any:
    return __import__("cupy") if case.device == "gpu" else np


@functools.cache
def context_of(build: Path, device: str) -> Context:
    return Context(str(build / "libonefold.so"), "cuda" if device == "gpu" else "cpu")


def view_of(context: Context, x: Any) -> Array:
    address = x.ctypes.data if isinstance(x, np.ndarray) else x.data.ptr
    return context.view(address, x.dtype.name, x.shape, [each // x.itemsize for each in x.strides])


def as_tensors(arrays: Names) -> Names:
    """Nothing, where PyTorch cannot hold them."""
    import torch

    if any(stride < 0 for x in arrays.values() for stride in x.strides):
        return {}
    return {name: torch.from_dlpack(x) for name, x in arrays.items()}


def in_python(case: Draw, arrays: Names) -> Runner:
    if case.formula == "scatter":
        statement = "onefold.scatter_add(bins, index, a)"
    else:
        statement = f"onefold.evaluate({case.formula!r}, {', '.join(f'{x}={x}' for x in arrays)})"
    return statement, arrays | {"onefold": onefold}


def in_c(case: Draw, arrays: Names, out: Any, build: Path) -> Runner:
    context = context_of(build, case.device)
    views = {name: view_of(context, x) for name, x in arrays.items()}
    if case.formula == "scatter":
        call = context.call("of_scatter_add", views["bins"], views["index"], views["a"])
    else:
        call = context.evaluation(view_of(context, out), case.formula, views)
    return "call()", {"call": call}


def processes(case: Draw, arrays: Names, build: Path, folder: Path) -> Iterator[Entrant]:
    def process(*command: object) -> Runner:
        return "run(command, check=True)", {"run": subprocess.run, "command": [*map(str, command)]}

    files = {name: folder / f"{name}.npy" for name in arrays}
    for name, file in files.items():
        np.save(file, arrays[name])
    out = folder / "out.npy"
    values = (f"{name}={file}" for name, file in files.items())
    yield "onefold", process(build / "onefold", "-o", out, "--", case.formula, *values)
    loads = (f"{name} = load({str(file)!r}, 'r')" for name, file in files.items())
    imports = "from numpy import *; from numpy.linalg import norm; seterr(all='ignore')"
    program = "; ".join((imports, *loads, f"save({str(out)!r}, {case.formula})"))
    yield "NumPy", process(sys.executable, "-Wignore", "-c", program)


def spellings(case: Draw, *shortcuts: str) -> list[str]:
    """Beside C, a peer need not make its output."""
    texts = [*dict.fromkeys([case.formula, without_repeats(case.formula), *shortcuts])]
    return texts + [with_output(text) for text in texts if case.interface == "C"]


def torch_peers(case: Draw, names: Names, ending: str) -> Iterator[Entrant]:
    scatter = ["bins.index_add_(0, index, a)"]
    for text in scatter if case.formula == "scatter" else spellings(case, *case.shortcuts):
        yield "PyTorch", (text + ending, torch_functions() | names)


def host_peers(case: Draw, arrays: Names, out: Any) -> Iterator[Entrant]:
    import numexpr

    if importlib.util.find_spec("torch") and (tensors := as_tensors(arrays | {"out": out})):
        yield from torch_peers(case, tensors, "")
    names = functions_of(np) | arrays | {"out": out, "np": np, "numexpr": numexpr}
    if case.formula == "scatter":
        yield "NumPy", ("np.add.at(bins, index, a)", names)
        yield "NumPy", ("np.add(bins, np.bincount(index, a, len(bins)), out=bins)", names)
        return
    yield from (("NumPy", (text, names)) for text in spellings(case))
    ending = "out=out" if case.interface == "C" else "order='C'"
    statement = f"numexpr.evaluate({case.formula!r}, arrays, {ending})"
    yield "numexpr", (statement, names | {"arrays": arrays})


def gpu_peers(case: Draw, arrays: Names, out: Any, compiled: Names) -> Iterator[Entrant]:
    """`compiled` keeps the case's compiled functions for the next time."""
    import cupy
    import torch

    sync = {"sync": cupy.cuda.get_current_stream().synchronize}
    if tensors := as_tensors(arrays | {"out": out}):
        yield from torch_peers(case, tensors | sync, "; sync()")
    names = functions_of(cupy) | arrays | sync | {"out": out, "cupy": cupy}
    for text in ["cupy.add.at(bins, index, a)"] if case.formula == "scatter" else spellings(case):
        yield "CuPy", (f"{text}; sync()", names)
    if case.formula == "scatter" or not tensors or case.input_bytes < COMPILED_FROM:
        return
    jax, listed = start_jax(), ", ".join(arrays)
    if not compiled:
        # They would keep an integer's type, and so write less than the job asks for.
        formula = f"{out.dtype}({case.formula})" if out.dtype.name in CASTS else case.formula
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = (
            2**20
        )
        function = function_of(f"({formula}).contiguous()", arrays, torch_functions())
        compiled["inductor"] = torch.compile(function, dynamic=False, fullgraph=True)
        compiled["xla"] = jax.jit(function_of(formula, arrays, functions_of(jax.numpy)))
    yield "torch.compile", (f"inductor({listed}); sync()", tensors | sync | compiled)
    if all(x.layout == "rows" and not x.offset for x in case.operands.values()):  # or JAX copies
        cupy.cuda.runtime.deviceSynchronize()
        held = {name: jax.numpy.from_dlpack(x) for name, x in arrays.items()}
        yield "JAX", (f"xla({listed}).block_until_ready()", held | compiled)
