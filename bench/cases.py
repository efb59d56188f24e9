"""The formulas that formulas.py times, and the random data that they run on."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch

Shape = tuple[int, ...]

LONG = (2**28,)
SQUARE = (2**14, 2**14)
ODD = (16383, 16385)
Z_SCORE = "(X - mean(X, axis=0)) / std(X, axis=0)"
EXPONENTIALS = "exp(A - max(A, axis=1, keepdims=True))"


@dataclass(frozen=True)
class Case:
    formula: str  # in onefold's language, with Python's slices
    shapes: Mapping[str, Shape]
    dtype: str = "float32"
    name: str = ""
    positive: bool = False
    queued: bool = False
    shortcuts: Mapping[str, str] = field(default_factory=dict)  # a peer's own, faster spelling

    @property
    def label(self) -> str:
        shape = next(iter(self.shapes.values()))
        size = " x ".join(map(length_text, shape))
        work = self.name or f"`{self.formula}`"
        return f"{work}, {self.dtype}, {size}{', queued' if self.queued else ''}"

    def arrays(self) -> dict[str, torch.Tensor]:
        return {
            name: random_vector(seed, self.dtype, self.positive)[: math.prod(shape)].view(shape)
            for seed, (name, shape) in enumerate(self.shapes.items())
        }


def length_text(length: int) -> str:
    is_power = length >= 1024 and length.bit_count() == 1
    return f"2^{length.bit_length() - 1}" if is_power else str(length)


@functools.cache
def random_vector(seed: int, dtype: str, positive: bool) -> torch.Tensor:
    torch.manual_seed(seed)
    vector = torch.empty(LONG, dtype=getattr(torch, dtype), device="cuda")
    return vector.uniform_(0.25, 4) if positive else vector.normal_()


def each(names: str, shape: Shape) -> dict[str, Shape]:
    return dict.fromkeys(names.split(), shape)


def affine(length: int) -> Case:
    shapes = {"A": (length, length), "x": (length,), "b": (length,)}
    return Case("A @ x + b", shapes, shortcuts={"PyTorch": "addmv(b, A, x)"})


DISTANCE = [
    Case("sum((a - b)**2)", each("a b", LONG)),
    Case("sum((a[1:] - b[1:])**2)", each("a b", LONG)),
]

AXES = [
    Case(f"sum(A, axis={axis})", {"A": shape})
    for shape in [
        (2, 2**27),
        (4, 2**26),
        (101, 2657775),
        (2**10, 2**18),
        SQUARE,
        ODD,
        (2**22, 64),
        (38347921, 7),
        (2**26, 4),
        (2**27, 2),
    ]
    for axis in (0, 1)
]

WARM_UP = Case("sum(a*a + a)", {"a": (2**20,)})

FIRST = [
    Case("a*b + c*d", each("a b c d", (2**20,))),
    Case("sum((a - b)**2)", each("a b", (2**20,))),
    affine(2**10),
    Case("exp(-a*a/2)", {"a": (2**20,)}),
    Case(Z_SCORE, {"X": (2**10, 2**10)}, name="z-score"),
    Case("sum(abs(a - b))", each("a b", (2**20,)), queued=True),
]

MEMORY = [
    Case("sum((a - b)**2)", each("a b", LONG)),
    Case("a*b + c*d", each("a b c d", LONG)),
    Case(Z_SCORE, {"X": SQUARE}, name="z-score"),
]

FUSED = [
    Case("a*b + c*d", each("a b c d", LONG), shortcuts={"PyTorch": "addcmul(a*b, c, d)"}),
    affine(2**14),
    Case(Z_SCORE, {"X": SQUARE}, name="z-score"),
    Case(
        f"{EXPONENTIALS} / sum({EXPONENTIALS}, axis=1, keepdims=True)",
        {"A": SQUARE},
        name="softmax by rows",
        shortcuts={"PyTorch": "softmax(A, 1)"},
    ),
    *(Case(f"{function}(a)", {"a": LONG}) for function in ("exp", "tanh", "sin")),
    Case("log(a)", {"a": LONG}, positive=True),
    Case("a**b", each("a b", LONG), positive=True),
    Case("max(a)", {"a": LONG}),
    *(Case(f"argmax(A, axis={axis})", {"A": SQUARE}) for axis in (0, 1)),
    *(Case(f"{reduction}(a)", {"a": LONG}) for reduction in ("mean", "var", "norm")),
    Case("sum(a > 0)", {"a": LONG}),
    Case("a + b", each("a b", LONG), "float16"),
    Case("sum(a)", {"a": LONG}, "float16"),
    Case("exp(a)", {"a": (2**27,)}, "float64"),
    Case("var(a)", {"a": (2**27,)}, "float64"),
]

LAYOUTS = [
    *(Case("A + B.T", {"A": shape, "B": shape[::-1]}) for shape in (SQUARE, ODD)),
    Case("A.T", {"A": SQUARE}),
    Case("A.T", {"A": (2**13, 2**14)}, "float64"),
    Case("A.T", {"A": SQUARE}, "float16"),
    *(Case("A.T", {"A": shape}) for shape in ((2**26, 3), (3, 2**26))),
    Case("sum(A * B.T)", each("A B", SQUARE)),
    *(Case(f"sum(A * B.T, axis={axis})", each("A B", SQUARE)) for axis in (0, 1)),
    *(Case("A + row", {"A": shape, "row": shape[1:]}) for shape in (SQUARE, ODD)),
    *(Case("A + column", {"A": shape, "column": (shape[0], 1)}) for shape in (SQUARE, ODD)),
    Case("sum(A[1:-1, 1:-1])", {"A": SQUARE}),
    Case("2 * A[1:-1, 1:-1]", {"A": SQUARE}),
    Case("x[1:] - x[:-1]", {"x": LONG}),
]
