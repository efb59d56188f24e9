"""Array arithmetic on NVIDIA GPUs and CPUs: correctly rounded, with the same bits everywhere.

The functions take NumPy, PyTorch, CuPy and JAX arrays, any other DLPack or buffer array, lists and
numbers. They work where the data lies, and return the inputs' kind of array on the inputs' device.

>>> import onefold
>>> onefold.sum([1e30, 1.0, -1e30])
1.0
>>> onefold.evaluate("sqrt(sum((a - b)**2))", a=[4, 6], b=[1, 2])
5.0
"""

from onefold import _kinds, _native, _nvrtc
from onefold._native import (
    Accumulator,
    Array,
    __version__,
    add,
    cumsum,
    divide,
    dot,
    evaluate,
    info,
    matvec,
    mean,
    multiply,
    scatter_add,
    subtract,
    sum,
)

__all__ = [
    "Accumulator",
    "Array",
    "__version__",
    "add",
    "cumsum",
    "divide",
    "dot",
    "evaluate",
    "info",
    "matvec",
    "mean",
    "multiply",
    "scatter_add",
    "subtract",
    "sum",
]

_native.set_lookups(_kinds.kind_of, _kinds.type_of)
_nvrtc.add_wheels()
