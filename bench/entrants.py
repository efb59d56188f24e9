"""Turns one of the sweep's cases into statements for onefold and for each peer.

A statement waits for its result. Peers get every spelling that might be their fastest, and those
that fail are left out later.
"""

import functools
import math
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import onefold
from c_interface import Array, Context
from draws import Draw
from spelling import CASTS, function_of, functions_of, start_jax, torch_functions, with_output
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
    texts = [case.formula, *shortcuts]
    return texts + [with_output(text) for text in texts if case.interface == "C"]


def host_peers(case: Draw, arrays: Names, out: Any) -> Iterator[Entrant]:
    import numexpr

    names = functions_of(np) | arrays | {"out": out, "np": np, "numexpr": numexpr}
    if case.formula == "scatter":
        yield "NumPy", ("np.add.at(bins, index, a)", names)
        yield "NumPy", ("np.add(bins, np.bincount(index, a, len(bins)), out=bins)", names)
        return
    yield from (("NumPy", (text, names)) for text in spellings(case))
    ending = ", out=out)" if case.interface == "C" else ", order='C')"
    yield (
        "numexpr",
        (f"numexpr.evaluate({case.formula!r}, arrays{ending}", names | {"arrays": arrays}),
    )


def gpu_peers(case: Draw, arrays: Names, out: Any, compiled: Names) -> Iterator[Entrant]:
    """`compiled` keeps the case's compiled functions for the next time."""
    import cupy
    import torch

    tensors = as_tensors(arrays | {"out": out})
    sync = {"sync": cupy.cuda.get_current_stream().synchronize}
    for_cupy = functions_of(cupy) | arrays | sync | {"out": out, "cupy": cupy}
    for_torch = torch_functions() | tensors | sync
    if case.formula == "scatter":
        yield "CuPy", ("cupy.add.at(bins, index, a); sync()", for_cupy)
        yield "PyTorch", ("bins.index_add_(0, index, a); sync()", for_torch)
        return
    yield from (("CuPy", (f"{text}; sync()", for_cupy)) for text in spellings(case))
    if not tensors:
        return
    for text in spellings(case, *case.shortcuts):
        yield "PyTorch", (f"{text}; sync()", for_torch)
    if case.input_bytes < COMPILED_FROM:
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
    yield "torch.compile", (f"inductor({listed}); sync()", for_torch | compiled)
    if all(x.layout == "rows" and not x.offset for x in case.operands.values()):  # or JAX copies
        cupy.cuda.runtime.deviceSynchronize()
        held = {name: jax.numpy.from_dlpack(x) for name, x in arrays.items()}
        yield "JAX", (f"xla({listed}).block_until_ready()", held | compiled)


def is_right(case: Draw, arrays: Names, result: Any) -> bool:
    """Against the same formula in float64, to within what that and the narrow types may lose."""
    library = library_of(case)
    wide = {name: x if name == "index" else x.astype("float64") for name, x in arrays.items()}
    if case.formula == "scatter":
        library.add.at(wanted := wide["bins"], wide["index"], wide["a"])
    else:
        wanted = library.asarray(eval(case.formula, functions_of(library) | wide))
    del wide
    # Rounding can move these by a whole step.
    if any(name in case.formula for name in ("floor", "arg", ">", "<")) and "float" in case.dtype:
        return bool(result.shape == wanted.shape)
    coarsest = min(np.dtype(case.dtype), result.dtype, key=lambda x: (x.kind != "f", x.itemsize))
    tolerance = {2: 1e-2, 4: 1e-4, 8: 1e-9}[coarsest.itemsize] if coarsest.kind == "f" else 1e-12
    terms = max(math.prod(x.shape) for x in arrays.values()) / wanted.size
    largest = np.finfo(result.dtype).max if result.dtype.kind == "f" else math.inf
    error = abs(result.clip(-largest, largest) - wanted.clip(-float(largest), float(largest)))
    close = error <= tolerance * (abs(wanted) + 100 * math.sqrt(max(terms, 1)))
    return bool((close | (library.isnan(wanted) & library.isnan(result))).all())
