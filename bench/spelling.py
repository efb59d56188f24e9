"""Formula text, as the peers' Python."""

import ast
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

Namespace = Mapping[str, Any]

OPERATORS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
}
ELEMENTWISE = (
    *OPERATORS.values(),
    *("abs", "cos", "exp", "floor", "log", "maximum", "minimum", "sin", "sqrt", "tanh", "where"),
)
REDUCTIONS = (
    *("all", "any", "argmax", "argmin", "cumsum", "max", "mean", "min", "nansum", "std", "sum"),
    "var",
)
CASTS = ("float16", "float32", "float64", "int32", "int64")


def function_of(formula: str, names: Iterable[str], functions: Namespace) -> Any:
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
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            operands = f"({ast.unparse(left)}), {ast.unparse(right)}"
            return f"{OPERATORS[type(operator)]}({operands}, out=out)"
        case ast.Call(ast.Name(name), [operand]) if name in CASTS:
            return f"copy({ast.unparse(operand)}, out=out)"
        case ast.Call():
            return f"{formula.removesuffix(')')}, out=out)"
        case _:
            return f"copy({formula}, out=out)"


def without_repeats(formula: str) -> str:
    """Names what is written twice, as the user of an eager library would."""
    tree = ast.parse(formula, mode="eval")
    uses = Counter(ast.dump(x) for x in ast.walk(tree) if isinstance(x, ast.Call | ast.BinOp))
    names: dict[str, ast.Name] = {}

    class Namer(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            key = ast.dump(node)
            if key in names:
                return names[key]
            node = self.generic_visit(node)
            if uses[key] < 2:
                return node
            names[key] = ast.Name(f"shared{len(names)}")
            return ast.NamedExpr(names[key], node)

    return ast.unparse(Namer().visit(tree))


def functions_of(library: Any) -> dict[str, Any]:
    """The functions of formulas, from NumPy or a library that is spelt like it."""

    def copy(x: Any, out: Any) -> Any:
        library.copyto(out, x, casting="unsafe")
        return out

    def cast(name: str) -> Any:
        return lambda x: x.astype(name, order="C") if hasattr(x, "flags") else x.astype(name)

    names = (*ELEMENTWISE, *REDUCTIONS)
    return {
        **{name: getattr(library, "power" if name == "pow" else name) for name in names},
        **{name: cast(name) for name in CASTS},
        "copy": copy,
        "norm": library.linalg.norm,
    }


def torch_functions() -> dict[str, Any]:
    import torch

    def cast(name: str) -> Any:
        return lambda x: x.to(
            getattr(torch, name), memory_format=torch.contiguous_format, copy=True
        )

    def over_axis(function: Any, **fixed: Any) -> Any:
        return lambda x, axis=None, keepdims=False, **rest: function(
            x, dim=axis, keepdim=keepdims, **fixed, **rest
        )

    own = ("addcmul", "addmv", "layer_norm", "log_softmax", "logsumexp", "softmax")
    return {
        **{name: getattr(torch, name) for name in (*ELEMENTWISE, *own)},
        **{name: over_axis(getattr(torch, name)) for name in REDUCTIONS},
        **{name: over_axis(getattr(torch, name), correction=0) for name in ("std", "var")},
        **{name: cast(name) for name in CASTS},
        "copy": lambda x, out: out.copy_(x),
        "cumsum": lambda x, axis, **rest: torch.cumsum(x, axis, **rest),
        "max": lambda x, axis=(), keepdims=False, **rest: torch.amax(x, axis, keepdims, **rest),
        "min": lambda x, axis=(), keepdims=False, **rest: torch.amin(x, axis, keepdims, **rest),
        "norm": over_axis(torch.linalg.vector_norm),
    }


def start_jax() -> Any:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_enable_compilation_cache", False)
    jax.config.update("jax_default_matmul_precision", "highest")
    return jax
