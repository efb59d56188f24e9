"""Each mistake raises its exception, with a sentence that helps."""

import numpy as np
import pytest

import onefold
from onefold import add, dot, evaluate, matvec, mean, sum

x = np.arange(3.0)
masked = np.ma.masked_array(x, [0, 1, 0])
looped = []
looped.append(looped)


@pytest.mark.parametrize(
    ("call", "exception", "words"),
    [
        (lambda: add(x, [1, 2]), ValueError, r"^a has shape \(3\) and b has shape \(2\)[^\n]*$"),
        (lambda: sum(x, axis=1), ValueError, "no axis 1"),
        (lambda: sum(x, axis=(0, -1)), ValueError, "twice"),
        (lambda: sum(x, axis=10**30), ValueError, "too large"),
        (lambda: sum(x, axis=(0,) * 99), ValueError, "99 axes"),
        (lambda: sum(x, axis="0) + (1"), TypeError, "integer"),
        (lambda: sum(x, True), TypeError, "axis is True"),
        (lambda: sum(x, [0]), TypeError, "a tuple"),
        (lambda: sum(np.ones((1,) * 9)), ValueError, "limit is 8"),
        (lambda: sum(x, dtype=int), TypeError, "result is float64"),
        (lambda: sum(x, dtype=complex), TypeError, "onefold has int8"),
        (lambda: sum(x, dtype=">f8"), TypeError, "dtype is"),
        (lambda: add(x, x, dtype="bfloat16"), TypeError, "NumPy has no bfloat16"),
        (lambda: dot(np.eye(2), np.eye(2)), ValueError, "two matrices"),
        (lambda: matvec(x, x), ValueError, "a matrix and a vector"),
        (lambda: matvec(np.ones((2, 1)), np.ones((2, 3))), ValueError, "1 columns"),
        (lambda: add(np.int8([100]), 100), OverflowError, "int8.*dtype="),
        (lambda: sum([2**62] * 2), OverflowError, "int64"),
        (lambda: add(x, 2**63), OverflowError, "^b has.*as a float"),
        (lambda: sum([2**63]), OverflowError, "int64"),
        (lambda: sum([np.uint64(2**63)]), OverflowError, "^a has.*int64"),
        (lambda: onefold.Accumulator(np.uint64([2**63])), OverflowError, "before the call$"),
        (lambda: sum([10**400, 0.5]), OverflowError, "too large"),
        (lambda: evaluate("1 // n", n=[1, 0]), ZeroDivisionError, "divided by zero"),
        (lambda: evaluate("1 + sqr(x)", x=x), ValueError, r'"sqrt"\?\n  1 \+ sqr\(x\)\n      \^'),
        (lambda: evaluate("a + b", a=x), ValueError, 'no array is named "b"'),
        (lambda: evaluate("x\0 + 1", x=x), ValueError, "null"),
        (lambda: evaluate("x \N{MINUS SIGN} 1", x=x), ValueError, "ASCII"),
        (lambda: evaluate("sum(x)", x=x, axis=0), TypeError, "in the formula"),
        (lambda: evaluate("1", **{f"x{i}": 1 for i in range(65)}), ValueError, "limit is 64"),
        (lambda: add(np.broadcast_to(x[0], (2**50,)), 1), MemoryError, "allocate"),
        (lambda: add(x, x, out=np.broadcast_to(x, 3)), ValueError, "out is read-only"),
        (lambda: add(x, x, out=bytes(24)), ValueError, "out is read-only"),
        (lambda: add(x, x, out=[0, 0, 0]), TypeError, "writable array"),
        (lambda: sum(x, out=np.float64(0)), ValueError, "read-only"),
        (lambda: sum(x, out=0.0), TypeError, "writable array"),
        (lambda: add(x, x, out=np.empty(4)), ValueError, "output has shape"),
        (lambda: add(x, x, out=np.empty(3, ">f8")), ValueError, "byte-swapped"),
        (lambda: add(x, x, out=masked), TypeError, "out is a masked array"),
        (lambda: mean(masked), TypeError, "a is a masked array"),
        (lambda: mean([masked]), TypeError, "masked array"),
        (lambda: mean(list(masked)), TypeError, "masked array"),
        (lambda: sum([[1, 2], [3]]), ValueError, "ragged"),
        (lambda: sum([[1], 2]), ValueError, "ragged"),
        (lambda: sum([1, [2]]), ValueError, "ragged"),
        (lambda: sum([[], [1]]), ValueError, "ragged"),
        (lambda: sum([[], [[]]]), ValueError, "ragged"),
        (lambda: sum([x, x[1:]]), ValueError, "ragged"),
        (lambda: sum([x, 1]), ValueError, "ragged"),
        (lambda: sum(looped), ValueError, "8 deep"),
        (lambda: sum([1, None]), TypeError, r"a\[i\] is of type NoneType"),
        (lambda: sum("12"), TypeError, "of type str"),
        (lambda: sum(1j), TypeError, "of type complex"),
        (lambda: sum(v for v in x), TypeError, "of type generator"),
        (lambda: sum(np.datetime64("2020")), TypeError, "datetime64"),
        (lambda: sum(np.timedelta64(1, "s")), TypeError, "timedelta64"),
        (lambda: sum(np.bytes_(b"12")), TypeError, "bytes_"),
        (lambda: add(x), TypeError, "add needs 2"),
        (lambda: add(x, x, x, float), TypeError, "at most 3"),
        (lambda: add(x, x, **{"": x}), TypeError, "no parameter"),
        (lambda: sum(x, dim=0), TypeError, "no parameter dim"),
        (lambda: sum(x, 0, axis=0), TypeError, "axis twice"),
        (lambda: evaluate("a", x), TypeError, "by name"),
    ],
)
def test_mistakes(call, exception, words):
    with pytest.raises(exception, match=words):
        call()


@pytest.mark.parametrize("dtype", [complex, np.longdouble, object, "M8[s]", "U1", "S8", "f4,f4"])
def test_other_elements(dtype):
    with pytest.raises(TypeError, match="takes bool, integers"):
        sum(np.zeros(2, dtype))


def test_an_error_spares_an_overwritten_input():
    n = np.array([5, 0])
    with pytest.raises(ZeroDivisionError):
        onefold.evaluate("10 // n", n=n, out=n)
    assert n.tolist() == [5, 0]
