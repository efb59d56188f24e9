"""Times the Python package on host arrays, beside NumPy, numexpr and xsum.

Prints Markdown tables, and fails if one of onefold's results is wrong. Each thread count gets a
process of its own, since onefold reads ONEFOLD_THREADS once.
"""

import argparse
import functools
import math
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import numexpr
import numpy as np
import xsum

import onefold
from tables import figure, print_header, print_row, verdict
from turns import Names, microseconds

THREADS = int(os.environ.get("ONEFOLD_THREADS", "0"))
TYPES = (np.float32, np.float64)
MODULES: Names = {"np": np, "numexpr": numexpr, "onefold": onefold}
RANDOM = np.random.default_rng(1)


def normal(shape: int | tuple[int, ...], dtype: Any = np.float64) -> Any:
    return RANDOM.standard_normal(shape, dtype)


@functools.cache
def describe_cpu() -> str:
    """In another process, since asking starts CUDA."""
    program = "import onefold; print(onefold.info())"
    return subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[1]


def header(caption: str, *peers: str) -> None:
    print_header(
        f"{describe_cpu()}. {caption} "
        "Microseconds a call; ratio = fastest peer's time / onefold's.",
        *("onefold", *peers, "Ratio", "Goal"),
    )


def race(label: str, statements: Sequence[str], arrays: Names, goal: float) -> None:
    """An empty statement stands for a peer that cannot do the work."""
    able = [statement for statement in statements if statement]
    found = dict(zip(able, microseconds([(each, arrays | MODULES) for each in able]), strict=True))
    report(label, [found.get(each, math.nan) for each in statements], goal)


def report(label: str, times: Sequence[float], goal: float) -> None:
    ratio = float(np.nanmin(times[1:])) / times[0]
    cells = (figure(time, 2 if times[0] < 10 else 0) for time in times)
    print_row(label, *cells, figure(ratio, 2), verdict(f"{goal:g}", ratio >= goal))


def check(ours: Any, theirs: Any, terms: int = 1) -> None:
    tolerance = 100 * np.finfo(np.result_type(theirs, np.float32)).eps
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=10 * tolerance * terms**0.5)


def with_xsum(kind: Any, a: Any) -> float:
    total = kind()
    xsum.xsum_add(total, a)
    return float(xsum.xsum_round(total))


def exact() -> None:
    """xsum is a C library, so it is let off what the same calls take on one element."""
    if THREADS > 1:
        return
    header("Exact float64 sums; only onefold's times include Python.", "xsum, small", "xsum, large")
    kinds = (xsum.xsum_small_accumulator, xsum.xsum_large_accumulator)
    for hard in (False, True):
        for power in (3, 4, 5, 7):
            a = normal(10**power)
            if hard:
                a = np.ldexp(a, RANDOM.integers(-300, 300, a.shape))
                a[a.size // 2 :] = -RANDOM.permutation(a[: a.size // 2])
            assert onefold.sum(a) == with_xsum(kinds[1], a)
            tasks = [(kinds[0], a), (kinds[1], a), (kinds[0], a[:1])]
            peers = [("f(kind, a)", {"f": with_xsum, "kind": kind, "a": x}) for kind, x in tasks]
            ours, small, large, calls = microseconds(
                [("onefold.sum(a)", MODULES | {"a": a}), *peers]
            )
            label = f"{'cancelling ' if hard else ''}sum, 10^{power}"
            report(label, [ours, small - calls, large - calls], 0.7 if hard else 2.5)


def sums() -> None:
    header("Sums.", "`np.sum(a)`", "`a.sum()`")
    for dtype in TYPES:
        for power in (1, 2, 3, 4, 5, 6, 7, 8):
            a = normal(10**power, dtype)
            check(onefold.sum(a), a.sum(), a.size)
            statements = ["onefold.sum(a)", "np.sum(a)", "a.sum()"]
            race(f"sum, {a.dtype}, 10^{power}", statements, {"a": a}, 2)


def formula(text: str, in_numpy: str, arrays: Names, size: str, goal: float) -> None:
    given = ", ".join(f"{name}={name}" for name in arrays)
    ours = f"onefold.evaluate({text!r}, {given})"
    in_numexpr = f"numexpr.evaluate({text!r}, dict({given}))"
    names = arrays | MODULES
    first = next(iter(arrays.values()))
    check(eval(ours, names), eval(in_numpy, names), first.size)
    try:
        eval(in_numexpr, names)
    except (TypeError, ValueError, AttributeError, KeyError, NotImplementedError, SystemError):
        in_numexpr = ""
    race(f"`{text}`, {first.dtype}, {size}", [ours, in_numpy, in_numexpr], arrays, goal)


def fused() -> None:
    header("Formulas, into new arrays.", "NumPy", "numexpr")
    for dtype in TYPES:
        for power in (5, 6, 7):
            a, b, c, d = (normal(10**power, dtype) for _ in range(4))
            formula("sum((a - b)**2)", "((a - b)**2).sum()", {"a": a, "b": b}, f"10^{power}", 2)
            formula("a*b + c*d", "a*b + c*d", {"a": a, "b": b, "c": c, "d": d}, f"10^{power}", 2)


def accumulation() -> None:
    header("Scatter-adds and prefix sums of 10^7 values, into new arrays.", "NumPy")
    for dtype in TYPES:
        a = normal(10**7, dtype)
        for bins in (16, 4096, 10**6):
            arrays = {"a": a, "index": RANDOM.integers(0, bins, a.size), "bins": bins}
            ours = "onefold.scatter_add(np.zeros(bins, a.dtype), index, a)"
            theirs = "np.bincount(index, a, bins)"
            check(
                eval(ours, arrays | MODULES), eval(theirs, arrays | MODULES).astype(dtype), a.size
            )
            race(f"scatter-add, {a.dtype}, {bins} bins", [ours, theirs], arrays, 1)
        for shape, axis in (((10**7,), 0), ((2500, 4000), 0), ((10**6, 10), 1)):
            A, size = a.reshape(shape), " x ".join(map(str, shape))
            check(onefold.cumsum(A, axis), A.cumsum(axis, np.float64).astype(dtype), a.size)
            statements = [f"onefold.cumsum(A, {axis})", f"np.cumsum(A, {axis})"]
            race(f"cumsum, {a.dtype}, {size}, axis {axis}", statements, {"A": A}, 1)


def others() -> None:
    header("Other work, into new arrays.", "NumPy", "numexpr")
    a, b = normal(10**6), normal(10**6)
    for power in (1, 4, 6):
        arrays = {"a": a[: 10**power], "b": b[: 10**power]}
        race(f"`add(a, b)`, float64, 10^{power}", ["onefold.add(a, b)", "a + b", ""], arrays, 1)
    for dtype in TYPES:
        for name in ("exp", "log", "sin", "tanh"):
            formula(f"{name}(a)", f"np.{name}(a)", {"a": abs(a).astype(dtype)}, "10^6", 1)
    formula("a**b", "a**b", {"a": abs(a), "b": b}, "10^6", 1)
    formula("where(a > b, a, 2*b)", "np.where(a > b, a, 2*b)", {"a": a, "b": b}, "10^6", 1)
    formula("float16(a)", "a.astype(np.float16)", {"a": a.astype(np.float32)}, "10^6", 1)
    formula("max(a)", "a.max()", {"a": a}, "10^6", 1)
    formula("argmax(a)", "a.argmax()", {"a": a}, "10^6", 1)
    for dtype in (np.int32, np.int64):
        i, j = ((1000 * x).astype(dtype) for x in (a, b))
        formula("i*j + i", "i*j + i", {"i": i, "j": j}, "10^6", 1)
        formula("sum(i)", "i.sum()", {"i": i}, "10^6", 1)
    i, j = ((10 * x).astype(np.int8) for x in (a, b))
    formula("i + j", "i + j", {"i": i, "j": j}, "10^6", 1)
    formula("max(i)", "i.max()", {"i": i}, "10^6", 1)
    for shape in ((3000, 3000), (3 * 10**6, 3)):
        A, B, size = normal(shape), normal(shape[::-1]), " x ".join(map(str, shape))
        formula("A + B.T", "A + B.T", {"A": A, "B": B}, size, 1)
        formula("A - x", "A - x", {"A": A, "x": A[0].copy()}, size, 1)
        for name, axis in (("sum", 0), ("sum", 1), ("var", 0), ("argmax", 0), ("argmax", 1)):
            formula(f"{name}(A, axis={axis})", f"A.{name}({axis})", {"A": A}, size, 1)


def main() -> None:
    groups = {group.__name__: group for group in (exact, sums, fused, accumulation, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(groups)}; all by default")
    named = parser.parse_args().groups
    chosen = [name for name in groups if name in named or not named]
    if THREADS:
        numexpr.set_num_threads(THREADS)
        for name in chosen:
            groups[name]()
        return
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        settings = os.environ | {"ONEFOLD_THREADS": str(threads)}
        subprocess.run([sys.executable, *sys.orig_argv[1:]], env=settings, check=True)


if __name__ == "__main__":
    main()
