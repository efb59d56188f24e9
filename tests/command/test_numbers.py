"""Reading and printing floats, against Python and NumPy."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from exact import assert_same


def samples(dtype, count):
    """Random bits, ordinary values, and all around the powers of two and ten."""
    random, facts = np.random.default_rng(1), np.finfo(dtype)
    with np.errstate(all="ignore"):
        twos = 2.0 ** np.arange(facts.minexp - facts.nmant, facts.maxexp)
        edges = np.concatenate([twos, [float(f"1e{k}") for k in range(-324, 309)]]).astype(dtype)
        parts = [
            np.frombuffer(random.bytes(count * facts.bits // 8), dtype),
            random.standard_normal(count).astype(dtype),
            (random.integers(10**6, size=count) / 1000).astype(dtype),
            *(np.nextafter(edges, facts.dtype.type(goal)) for goal in (0, np.inf)),
        ]
    return np.concatenate([*parts, edges])


def test_doubles_print_as_in_python(onefold):
    x = samples("float64", 50_000)
    np.save("x.npy", x)
    assert onefold("x", "x=x.npy").split() == [repr(value) for value in x.tolist()]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_short_floats_have_numpys_digits(onefold, dtype):
    every_half = np.arange(2**16, dtype="u2").view("f2")
    x = every_half if dtype == "float16" else samples(dtype, 20_000)
    np.save("x.npy", x)
    wanted = [repr(float(np.format_float_scientific(value))) for value in x]
    assert onefold("x", "x=x.npy").split() == wanted


def test_bfloat16_reads_back(onefold):
    x = (np.arange(0x7F81, dtype="u4") << 16).view("f4")
    np.save("x.npy", x)
    text = onefold("x", "x=x.npy", "--dtype", "bfloat16")
    assert "\n0.1\n" in text
    onefold("bfloat16(x)", "x=-", "--dtype", "float32", "-o", "back.npy", input=text)
    assert_same(np.load("back.npy"), x)


def test_reading_rounds_correctly(onefold):
    x = samples("float64", 10_000)
    x = x[np.isfinite(x)]
    texts = [form % value for form in ("%r", "%.18e", "%.25g", "%.6E") for value in x.tolist()]
    with localcontext(prec=800):
        for value in x[::5]:
            tie = (Decimal(value) + Decimal(np.nextafter(value, 0))) / 2
            texts += [f"{tie:e}", f"{tie:.18e}", f"{tie:.19e}", f"{tie:.40e}"]
    texts += ["1e400", "-1e-400", "1e" + "9" * 30, "0e999", "0." + "0" * 999 + "1e1000", "00.5"]
    onefold("x", "x=-", "-o", "x.npy", input="\n".join(texts))
    assert_same(np.load("x.npy"), [float(text) for text in texts])
