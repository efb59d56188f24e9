"""Turns a case into a call of onefold or of a peer. Each call waits for its result."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from c_interface import Array, Context
from cases import Case
from spelling import (
    REDUCTIONS,
    Namespace,
    bind_slices,
    function_of,
    functions_of,
    start_jax,
    torch_functions,
    with_output,
    without_repeats,
)

Call = Callable[[], Any]
Contender = Callable[[Case, torch.Tensor], Call]  # the tensor is an output that it may use

TORCH_FUNCTIONS = torch_functions()


class Onefold(Context):
    """A context on the GPU."""

    def __init__(self, path: str, queued: bool = False) -> None:
        self.stream = torch.cuda.Stream()
        super().__init__(path, "cuda", self.stream.cuda_stream if queued else 0)

    def view_of(self, x: torch.Tensor) -> Array:
        return self.view(x.data_ptr(), str(x.dtype).removeprefix("torch."), x.shape, x.stride())

    def __call__(self, case: Case, out: torch.Tensor) -> Call:
        formula, tensors = bind_slices(case.formula, case.arrays())
        views = {name: self.view_of(x) for name, x in tensors.items()}
        evaluate = self.evaluation(self.view_of(out), formula, views)

        def call() -> torch.Tensor:
            evaluate()
            return out

        return call


def in_float64(case: Case) -> torch.Tensor:
    arrays = {name: array.double() for name, array in case.arrays().items()}
    return function_of(case.formula, arrays, TORCH_FUNCTIONS)(**arrays)


def awaited(function: Any, arrays: Namespace, wait: Call) -> Call:
    arguments = tuple(arrays.values())

    def call() -> Any:
        result = function(*arguments)
        wait()
        return result

    return call


def eager(formula: str, arrays: Namespace, functions: Namespace, wait: Call) -> Call:
    formula, views = bind_slices(formula, arrays)
    return awaited(
        function_of(with_output(without_repeats(formula)), views, functions), views, wait
    )


def prepare_pytorch(case: Case, out: torch.Tensor) -> Call:
    formula = case.shortcuts.get("PyTorch", case.formula)
    wait = torch.cuda.current_stream().synchronize
    return eager(formula, {**case.arrays(), "out": out}, TORCH_FUNCTIONS, wait)


def prepare_compiled(case: Case, _out: torch.Tensor) -> Call:
    torch.compiler.reset()
    arrays = case.arrays()
    function = function_of(f"({case.formula}).contiguous()", arrays, TORCH_FUNCTIONS)
    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    return awaited(compiled, arrays, torch.cuda.current_stream().synchronize)


def prepare_cupy(case: Case, out: torch.Tensor) -> Call:
    import cupy

    def allocating(reduction: Any) -> Any:
        """Given out=, CuPy's CUB reductions would compute elsewhere and then copy."""
        return lambda x, out=None, **rest: reduction(x, **rest)

    functions = functions_of(cupy)
    functions |= {name: allocating(functions[name]) for name in (*REDUCTIONS, "norm")}
    arrays = {name: cupy.from_dlpack(x) for name, x in {**case.arrays(), "out": out}.items()}
    formula = case.shortcuts.get("CuPy", case.formula)
    return eager(formula, arrays, functions, cupy.cuda.get_current_stream().synchronize)


def prepare_jax(case: Case, _out: torch.Tensor) -> Call:
    jax = start_jax()
    arrays = {name: jax.numpy.from_dlpack(x) for name, x in case.arrays().items()}
    compiled = jax.jit(function_of(case.formula, arrays, functions_of(jax.numpy)))
    arguments = tuple(arrays.values())
    return lambda: compiled(*arguments).block_until_ready()


PEERS: Mapping[str, Contender] = {
    "PyTorch": prepare_pytorch,
    "torch.compile": prepare_compiled,
    "CuPy": prepare_cupy,
    "JAX": prepare_jax,
}
