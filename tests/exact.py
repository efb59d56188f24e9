"""References in exact fractions, and comparison by bits."""

from fractions import Fraction

import numpy as np

FLOATS = ["float16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = [*FLOATS, *INTEGERS, "bool"]


def fractions(x):
    return np.array([Fraction(v) for v in x.ravel().tolist()], object).reshape(x.shape)


def nearest(value, dtype):
    facts = np.finfo(dtype)
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, facts.minexp) - facts.nmant)
    rounded = round(size / unit) * unit
    magnitude = float(rounded) if rounded < 2**facts.maxexp else np.inf
    return -magnitude if value < 0 else magnitude


def rounded(values, dtype):
    values = np.asarray(values, object)
    return np.array([nearest(v, dtype) for v in values.flat], dtype).reshape(values.shape)


def assert_same(got, wanted):
    """NumPy's NaNs vary, and onefold has one."""
    got, wanted = np.asarray(got), np.array(wanted)
    if wanted.dtype.kind == "f":
        wanted[np.isnan(wanted)] = np.nan
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes(), f"{got!r} is not {wanted!r}"
