"""Checks the sweep's results against NumPy's or CuPy's."""

import math
from typing import Any

import numpy as np

from draws import Draw
from spelling import functions_of
from turns import Names

TOLERANCES = {"float16": 2e-3, "float32": 1e-4}


def share_of(truths: Any) -> float:
    """CuPy's `any`, `all` and `mean` of a large array take seconds."""
    return int(truths.sum()) / int(truths.size)


def reference(library: Any, case: Draw, arrays: Names, dtype: str, result: Any) -> tuple[Any, Any]:
    """Gives what to compare, and what with. Near ties can move an extreme's place, but not its
    value."""
    wide = {name: x if name == "index" else x.astype(dtype) for name, x in arrays.items()}
    if case.formula == "scatter":
        library.add.at(wide["bins"], wide["index"], wide["a"])
        return result, wide["bins"]
    functions = functions_of(library) | wide
    if not case.formula.startswith("arg"):
        return result, library.asarray(eval(case.formula, functions))

    def at_result(x: Any, axis: int | None = None) -> Any:
        if axis is None:
            return x.ravel()[result]
        return library.take_along_axis(x, library.expand_dims(result, axis), axis).squeeze(axis)

    found = eval(case.formula, functions | {"argmin": at_result, "argmax": at_result})
    return library.asarray(found), library.asarray(eval(case.formula[3:], functions))


def agreement(library: Any, case: Draw, arrays: Names, dtype: str, result: Any) -> Any:
    got, wanted = reference(library, case, arrays, dtype, result)
    tolerance = max(TOLERANCES.get(name, 1e-10) for name in (case.dtype, result.dtype.name))
    sizes = library.nan_to_num(abs(wanted.astype("float64")), posinf=0)
    terms = max(math.prod(x.shape) for x in arrays.values()) / wanted.size
    least = float(np.finfo(got.dtype).smallest_subnormal) if got.dtype.kind == "f" else 0
    slack = tolerance * (sizes + sizes.mean()) + 1e-14 * terms + least
    same = (got == wanted.astype(got.dtype)) | (library.isnan(got) & library.isnan(wanted))
    return same | (abs(got.astype("float64") - wanted) <= slack)


def is_right(library: Any, case: Draw, arrays: Names, result: Any) -> bool:
    """Each element must be near the formula's value in float64, or in the float32 that onefold
    computes it in. A last bit can move `floor` or a comparison by a whole step, so a few need
    not be."""
    agrees = agreement(library, case, arrays, "float64", result)
    if case.dtype in TOLERANCES and share_of(agrees) < 1:
        agrees |= agreement(library, case, arrays, "float32", result)
    has_steps = any(word in case.formula for word in ("floor", ">", "<"))
    return share_of(agrees) >= (0.999 if has_steps and "float" in case.dtype else 1)
