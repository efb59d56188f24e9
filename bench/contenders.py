"""Turns a case into a call of onefold or of a peer. Each call waits for its result."""

import ast
import ctypes
import os
from collections.abc import Callable, Mapping
from typing import Any

import torch

from cases import Case

Call = Callable[[], Any]
Namespace = Mapping[str, Any]
Contender = Callable[[Case, torch.Tensor], Call]  # the tensor is an output that it may use

ELEMENTWISE = ("abs", "add", "divide", "exp", "log", "multiply", "pow", "sin", "subtract", "tanh")
REDUCTIONS = ("argmax", "max", "mean", "std", "sum", "var")
OPERATORS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "pow",
}


# ---- Formula text ----


def function_of(formula: str, names: Mapping[str, object], functions: Namespace) -> Any:
    return eval(f"lambda {', '.join(names)}: {formula}", dict(functions))


def bind_slices(formula: str, arrays: Namespace) -> tuple[str, dict[str, Any]]:
    """Replaces each slice by the name of a view, which is made once."""
    views = dict(arrays)
    for node in ast.walk(ast.parse(formula)):
        if isinstance(node, ast.Subscript):
            text, name = ast.unparse(node), f"view{len(views)}"
            views[name] = eval(text, dict(arrays))
            formula = formula.replace(text, name)
    return formula, views


def with_output(formula: str) -> str:
    """Makes the outermost operation write to `out`."""
    match ast.parse(formula, mode="eval").body:
        case ast.BinOp(left, operator, right):
            operands = f"({ast.unparse(left)}), {ast.unparse(right)}"
            return f"{OPERATORS[type(operator)]}({operands}, out=out)"
        case ast.Call():
            return f"{formula.removesuffix(')')}, out=out)"
        case _:
            return f"copy({formula}, out=out)"


# ---- onefold ----


class Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
        ("private_", ctypes.c_uint64),
    )


class Binding(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("array", Array))


class Report(ctypes.Structure):
    _fields_ = (("gpu", ctypes.c_int), ("exact_tier", ctypes.c_bool), ("compiled", ctypes.c_bool))


def view_of(tensor: torch.Tensor) -> Array:
    types = {torch.int64: 4, torch.float32: 9, torch.float64: 10, torch.float16: 11}
    shape = tuple(tensor.shape)
    return Array(tensor.data_ptr(), types[tensor.dtype], 0, len(shape), shape, tensor.stride())


class Onefold:
    """A context on the GPU."""

    def __init__(self, path: str, queued: bool = False) -> None:
        self.library = ctypes.CDLL(path)
        self.library.of_error.restype = ctypes.c_char_p
        self.library.of_last_call.restype = Report
        self.context = ctypes.c_void_p()
        self.must(self.library.of_open(ctypes.byref(self.context), b"cuda"))
        self.stream = torch.cuda.Stream() if queued else None
        if self.stream is not None:
            handle = ctypes.c_void_p(self.stream.cuda_stream)
            self.must(self.library.of_set_stream(self.context, handle))

    def must(self, status: int) -> None:
        if status:
            raise RuntimeError(self.library.of_error().decode())

    def report(self) -> Report:
        report: Report = self.library.of_last_call(self.context)
        return report

    def __call__(self, case: Case, out: torch.Tensor) -> Call:
        formula, views = bind_slices(case.formula, case.arrays())
        bindings = (Binding * len(views))(
            *(Binding(name.encode(), view_of(view)) for name, view in views.items())
        )
        arguments = (self.context, view_of(out), formula.encode(), bindings, len(views))

        def call() -> torch.Tensor:
            self.must(self.library.of_eval(*arguments))
            if self.stream is not None:
                self.must(self.library.of_sync(self.context))
            return out

        return call


# ---- Peers ----

TORCH_FUNCTIONS: Namespace = {
    **{name: getattr(torch, name) for name in (*ELEMENTWISE, "addcmul", "addmv", "softmax")},
    "argmax": lambda x, axis, **rest: torch.argmax(x, axis, **rest),
    "copy": lambda x, out: out.copy_(x),
    "max": lambda x, axis=(), keepdims=False, **rest: torch.amax(x, axis, keepdims, **rest),
    "mean": lambda x, axis=None, **rest: torch.mean(x, dim=axis, **rest),
    "norm": torch.linalg.vector_norm,
    "std": lambda x, axis=None, **rest: torch.std(x, dim=axis, correction=0, **rest),
    "sum": lambda x, axis=None, keepdims=False, **rest: torch.sum(x, axis, keepdims, **rest),
    "var": lambda x, axis=None, **rest: torch.var(x, dim=axis, correction=0, **rest),
}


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
    return awaited(function_of(with_output(formula), views, functions), views, wait)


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

    def copy(x: Any, out: Any) -> Any:
        cupy.copyto(out, x)
        return out

    def allocating(reduction: Any) -> Any:
        """Given out=, CuPy's CUB reductions would compute elsewhere and then copy."""
        return lambda x, out=None, **rest: reduction(x, **rest)

    functions = {
        **{name: getattr(cupy, "power" if name == "pow" else name) for name in ELEMENTWISE},
        **{name: allocating(getattr(cupy, name)) for name in REDUCTIONS},
        "copy": copy,
        "norm": allocating(cupy.linalg.norm),
    }
    arrays = {name: cupy.from_dlpack(x) for name, x in {**case.arrays(), "out": out}.items()}
    formula = case.shortcuts.get("CuPy", case.formula)
    return eager(formula, arrays, functions, cupy.cuda.get_current_stream().synchronize)


def prepare_jax(case: Case, _out: torch.Tensor) -> Call:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_enable_compilation_cache", False)
    jax.config.update("jax_default_matmul_precision", "highest")
    functions = {name: getattr(jax.numpy, name) for name in (*ELEMENTWISE, *REDUCTIONS)}
    functions["norm"] = jax.numpy.linalg.norm
    arrays = {name: jax.numpy.from_dlpack(x) for name, x in case.arrays().items()}
    compiled = jax.jit(function_of(case.formula, arrays, functions))
    arguments = tuple(arrays.values())
    return lambda: compiled(*arguments).block_until_ready()


PEERS: Mapping[str, Contender] = {
    "PyTorch": prepare_pytorch,
    "torch.compile": prepare_compiled,
    "CuPy": prepare_cupy,
    "JAX": prepare_jax,
}
