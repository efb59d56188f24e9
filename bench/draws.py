"""Draws the sweep's cases at random, and makes their arrays."""

import math
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Shape = tuple[int, ...]

MOST_BYTES = 2**33  # of a case's inputs
DEVICES = {"gpu": 2, "cpu": 1, "one-core": 1}
FLOATS = {"float32": 9, "float64": 6, "float16": 2}
INTEGERS = {"int32": 3, "int64": 3, "int16": 1, "int8": 1, "uint8": 1}
LAYOUTS = {"rows": 12, "columns": 4, "padded": 2, "every other": 1, "reversed": 1}
VALUES = {
    **{"normal": 10, "uniform": 4, "whole": 2, "sparse": 2, "sorted": 1, "wide": 2},
    **{"with NaN": 1, "cancelling": 1},
}
FAMILIES = {
    **{"elementwise": 5, "reduction": 8, "product": 3, "cumsum": 2, "scatter": 2, "cast": 1},
    "normalisation": 2,
}
# In these, each {} is another expression. Integers take the first of each pair.
OPERATIONS = (
    ("({} + {})", "({} * {})", "maximum({}, {})", "minimum({}, {})", "where(a > b, {}, {})"),
    (
        *("({} + {})", "({} - {})", "({} * {})", "({} * 2.5)", "({}**2)", "abs({})", "floor({})"),
        *("({} / (abs({}) + 1))", "sqrt(abs({}))", "exp(-abs({}))", "log(abs({}) + 1)"),
        *("sin({})", "cos({})", "tanh({})"),
    ),
)
REDUCTIONS = (
    (
        *["sum({}{axis})"] * 5,
        *("mean({}{axis})", "max({}{axis})", "min({}{axis})", "argmax({}{axis})"),
        *("argmin({}{axis})", "sum({} > 0{axis})", "any({} > 4{axis})", "all({} < 4{axis})"),
    ),
    ("mean({}{axis})", "var({}{axis})", "std({}{axis})", "norm({}{axis})", "nansum({}{axis})"),
)
# With PyTorch's own function for each, if it has one.
SHIFTED = "a - max(a{axis}{keep})"
NORMALISATIONS = {
    f"exp({SHIFTED}) / sum(exp({SHIFTED}){{axis}}{{keep}})": "softmax(a{axis})",
    f"{SHIFTED} - log(sum(exp({SHIFTED}){{axis}}{{keep}}))": "log_softmax(a{axis})",
    f"log(sum(exp({SHIFTED}){{axis}})) + max(a{{axis}})": "logsumexp(a{axis})",
    "(a - mean(a{axis}{keep})) / (std(a{axis}{keep}) + 1)": "",
    "a / (norm(a{axis}{keep}) + 1)": "",
    "a - mean(a{axis}{keep})": "",
    "max(a{axis}) - min(a{axis})": "",
    "sum(a * b{axis}) / (norm(a{axis}) * norm(b{axis}) + 1)": "",
}


@dataclass(frozen=True)
class Operand:
    shape: Shape
    layout: str
    offset: int  # elements past an aligned address


@dataclass(frozen=True)
class Draw:
    number: int
    device: str
    interface: str
    dtype: str
    values: str
    formula: str  # "scatter" adds `a` into `bins` by `index`
    operands: Mapping[str, Operand]
    shortcuts: tuple[str, ...] = field(default=())

    @property
    def input_bytes(self) -> int:
        elements = sum(math.prod(each.shape) for each in self.operands.values())
        return elements * int(np.dtype(self.dtype).itemsize)

    def describe_operands(self) -> str:
        return "; ".join(
            f"{name} {'x'.join(map(str, each.shape))}"
            + ("" if each.layout == "rows" else f" {each.layout}")
            + (f" +{each.offset}" if each.offset else "")
            for name, each in self.operands.items()
        )


class Drawer(random.Random):
    def pick(self, weights: Mapping[str, int]) -> str:
        return self.choices(list(weights), list(weights.values()))[0]

    def length(self, power: float) -> int:
        return 1 << round(power) if self.random() < 0.4 else round(math.exp2(power))

    def shape(self, power: float, rank: int) -> Shape:
        cuts = [0, *sorted(self.uniform(0, power) for _ in range(rank - 1)), power]
        return tuple(self.length(cuts[axis + 1] - cuts[axis]) for axis in range(rank))

    def expression(self, depth: int, is_float: bool) -> str:
        if depth == 0:
            return self.choice("aaabbc")
        form = self.choice(OPERATIONS[is_float and self.random() < 0.8])
        depths = [depth - 1, self.randrange(depth)]
        return form.format(*(self.expression(each, is_float) for each in depths))

    def formula(self, family: str, shape: Shape, is_float: bool) -> tuple[str, ...]:
        """Any texts after the first are PyTorch's."""
        along = f", axis={self.randrange(len(shape))}"
        match family:
            case "elementwise":
                return (self.expression(self.randint(1, 2 + is_float), is_float),)
            case "reduction":
                form = self.choice(REDUCTIONS[is_float and self.random() < 0.3])
                terms = self.expression(self.choice((0, 0, 0, 1, 1, 2)), is_float)
                return (form.format(terms, axis=along if self.random() < 0.7 else ""),)
            case "product":
                return ("a @ b" if len(shape) == 1 else self.choice(("a @ x", "y @ a")),)
            case "cumsum":
                return (f"cumsum(a{along})",)
            case "cast":
                return (f"{self.choice(tuple(FLOATS) if is_float else ('int64', 'float32'))}(a)",)
            case "normalisation":
                texts = self.choice(tuple(NORMALISATIONS.items()))
                return tuple(x.format(axis=along, keep=", keepdims=True") for x in texts if x)
            case _:
                return ("scatter",)

    def operands(self, formula: str, shape: Shape) -> dict[str, Operand]:
        if formula == "scatter":
            bins = self.length(self.uniform(0, math.log2(shape[0])))
            shapes = {"a": shape, "index": shape[:1], "bins": (bins, *shape[1:])}
            return {name: Operand(each, "rows", 0) for name, each in shapes.items()}
        names = sorted(set(re.findall(r"\b[abcxy]\b", formula)))
        shapes = dict.fromkeys("abc", shape) | {"x": shape[-1:], "y": shape[:1]}
        if len(names) > 1 and len(shape) > 1 and "@" not in formula and self.random() < 0.4:
            shapes[names[-1]] = tuple(self.choice((1, length)) for length in shape)
        layout, found = self.pick(LAYOUTS), {}
        for name in names:
            offset = self.randint(1, 7) if self.random() < 0.2 else 0
            own = layout if self.random() < 0.8 else self.pick(LAYOUTS)
            is_plain = len(shapes[name]) == 1 and own in ("columns", "padded")
            found[name] = Operand(shapes[name], "rows" if is_plain else own, offset)
        return found

    def case(self, number: int, largest: int) -> Draw:
        device, family = self.pick(DEVICES), self.pick(FAMILIES)
        is_float = family == "normalisation" or self.random() < 0.8
        dtype = self.pick(FLOATS if is_float else INTEGERS)
        if family == "scatter" and dtype not in ("float32", "float64", "int64"):
            dtype = "float32" if is_float else "int64"  # narrow bins would overflow
        power = min(self.triangular(0, 30, 30 if device == "gpu" else 24), largest)
        ranks = (1, 2, 2, 2) if family == "product" else (1, 1, 2, 2, 2, 3, 4)
        shape = self.shape(power, self.choice((1, 1, 1, 2) if family == "scatter" else ranks))
        formula, *shortcuts = self.formula(family, shape, is_float)
        operands = self.operands(formula, shape)
        values = self.pick(VALUES) if is_float else self.choice(("whole", "whole", "sparse"))
        interface = self.choice(("C", "Python"))
        is_filed = family != "scatter" and all(x.layout == "rows" for x in operands.values())
        if device != "gpu" and is_filed and power < 27 and self.random() < 0.1:
            interface = "command"
        drawn = Draw(number, device, interface, dtype, values, formula, operands, (*shortcuts,))
        return drawn if drawn.input_bytes <= MOST_BYTES else self.case(number, largest)


def draw(seed: int, number: int, largest: int) -> Draw:
    return Drawer(f"{seed} {number}").case(number, largest)


# ---- Arrays, for NumPy or CuPy ----


def numbers(library: Any, case: Draw, seed: int, count: int) -> Any:
    generator = library.random.default_rng(seed)
    # A host's generator is too slow for more, so its values repeat.
    fresh = min(count, 5_000_011) if library is np else count
    is_float = case.dtype.startswith("float")
    x = generator.standard_normal(fresh, "float64" if case.dtype == "float64" else "float32")
    if not is_float:  # so that no product of four overflows
        most = {"int8": 3, "uint8": 3, "int16": 12, "int32": 200, "int64": 1000}[case.dtype]
        x = (abs(x) if case.dtype == "uint8" else x) * (most / 3)
        x = x.clip(-most, most).round()
    match case.values:
        case "uniform":
            x = generator.random(fresh, x.dtype)
        case "whole" if is_float:
            x = (x * 4).round()
        case "sparse":
            x *= generator.random(fresh, "float32") < 0.1
        case "sorted":
            return (library.arange(count, dtype="float64") / count).astype(case.dtype)
        case "wide" | "cancelling":
            x *= library.exp2(-40 * generator.random(fresh, "float32"))
        case "with NaN":
            x[generator.integers(0, fresh, 1 + fresh // 100_000)] = math.nan
    x = x.astype(case.dtype, copy=False)
    x = x if fresh == count else np.resize(x, count)
    if case.values == "cancelling":
        x[count - count // 2 :] = -x[: count // 2]
    return x


def make_arrays(library: Any, case: Draw) -> dict[str, Any]:
    arrays = {}
    for seed, (name, operand) in enumerate(case.operands.items()):
        *outer, inner = shape = operand.shape
        room = {"padded": inner + 3, "every other": 2 * inner}.get(operand.layout, inner)
        count = math.prod(outer) * room
        if name == "index":  # every other case is skewed, as words' frequencies are
            place = library.random.default_rng(seed).random(count)
            bins = case.operands["bins"].shape[0]
            arrays[name] = (bins**place - 1 if case.number % 2 else bins * place).astype("int64")
            continue
        x = library.empty(count + operand.offset, case.dtype)[operand.offset :]
        x[:] = numbers(library, case, seed, count)
        x = x.reshape(shape[::-1]).T if operand.layout == "columns" else x.reshape(*outer, room)
        steps = {"padded": slice(inner), "every other": slice(0, None, 2)}
        steps["reversed"] = slice(None, None, -1)
        arrays[name] = x[..., steps.get(operand.layout, slice(None))]
    return arrays
