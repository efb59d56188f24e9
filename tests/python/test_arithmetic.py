"""Elementwise work against NumPy, bit for bit, and sums against exact fractions."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import onefold
from exact import FLOATS, INTEGERS, TYPES, assert_same, fractions, rounded

SHAPES = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
OPERATORS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
NAMES = st.sampled_from([*OPERATORS, "divide"])


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@st.composite
def arrays(draw, types, shape=None, finite=False):
    """In any layout. A uint64 above INT64_MAX is an error of its own."""
    dtype = np.dtype(draw(st.sampled_from(types)))
    shape = draw(SHAPES) if shape is None else shape
    limits = {"max_value": 2**63 - 1} if dtype == np.uint64 else {}
    limits |= {"allow_nan": False, "allow_infinity": False} if finite else {}
    x = draw(npst.arrays(dtype, shape, elements=limits, fill=st.nothing()))
    if not x.ndim:
        return draw(st.sampled_from([x, x[()]]))
    spread = np.repeat(x[..., ::-1], 2, -1)[..., ::-2]
    return draw(st.sampled_from([x, np.asfortranarray(x), spread]))


@st.composite
def pairs(draw, first, second, **options):
    shapes = draw(npst.mutually_broadcastable_shapes(num_shapes=2, max_dims=3)).input_shapes
    return draw(arrays(first, shapes[0], **options)), draw(arrays(second, shapes[1], **options))


@st.composite
def with_axes(draw, arrays):
    x = draw(arrays)
    single = st.integers(-x.ndim, x.ndim - 1) if x.ndim else st.nothing()
    axis = draw(st.none() | single | npst.valid_tuple_axes(x.ndim))
    return x, {"axis": axis, "keepdims": draw(st.booleans())}


def assert_integers(call, wanted, dtype):
    wanted = np.asarray(wanted, object)
    if all(np.iinfo(dtype).min <= v <= min(np.iinfo(dtype).max, 2**63 - 1) for v in wanted.flat):
        assert_same(call(), wanted.astype(dtype))
    else:
        with pytest.raises(OverflowError):
            call()


def assert_rounded(got, exact, dtype):
    """Fractions have no -0, which the C tests cover."""
    assert got.dtype == dtype
    assert_same(got + 0, rounded(exact, dtype) + 0)


@given(NAMES, pairs(FLOATS, TYPES), st.booleans())
def test_floats(name, pair, swap):
    a, b = pair[::-1] if swap else pair
    got, wanted = getattr(onefold, name)(a, b), getattr(np, name)(a, b)
    assert type(got) is type(wanted)
    assert_same(got, wanted)


@given(NAMES, arrays(FLOATS[1:]), st.floats() | st.integers(-(2**53), 2**53) | st.booleans())
def test_python_numbers_are_weak(name, a, number):
    assert_same(getattr(onefold, name)(a, number), getattr(np, name)(a, number))
    assert_same(getattr(onefold, name)(number, a), getattr(np, name)(number, a))


@given(NAMES, pairs(TYPES, TYPES), st.sampled_from(FLOATS))
def test_a_float_dtype_converts_the_inputs(name, pair, dtype):
    assert_same(getattr(onefold, name)(*pair, dtype=dtype), getattr(np, name)(*pair, dtype=dtype))


@given(NAMES, pairs(FLOATS[1:], FLOATS), st.sampled_from([None, *FLOATS]), st.sampled_from(FLOATS))
def test_out_and_dtype(name, pair, dtype, outs_type):
    got, wanted = (np.empty(np.broadcast(*pair).shape, outs_type) for _ in range(2))
    assert getattr(onefold, name)(*pair, got, dtype=dtype) is got
    assert_same(got, getattr(np, name)(*pair, wanted, dtype=dtype))


@given(pairs([*INTEGERS, "bool"], INTEGERS))
def test_integers_divide_as_floats(pair):
    assert_same(onefold.divide(*pair), np.divide(*pair))


@given(st.sampled_from(list(OPERATORS)), pairs(INTEGERS, INTEGERS))
def test_integers_are_exact_or_refused(name, pair):
    dtype = np.result_type(*pair)
    wanted = OPERATORS[name](*(np.asarray(x).astype(object) for x in pair))
    call = getattr(onefold, name)
    assert_integers(lambda: call(*pair), wanted, np.int64 if dtype.kind == "f" else dtype)


@given(
    st.sampled_from(
        [
            "a*b + a/b - 1.5",
            "sqrt(abs(a)) * -b",
            "where(a < b, floor(a), ceil(b))",
            "(a >= b) & ~isnan(a) | isfinite(b)",
            "a // b + a % b",
            "(a - b)**2",
        ]
    ),
    pairs(FLOATS[1:], FLOATS[1:]),
)
def test_formulas(formula, pair):
    names = dict(zip("ab", map(np.asarray, pair), strict=True))
    assert_same(onefold.evaluate(formula, **names), eval(formula, vars(np).copy(), names))


@given(with_axes(arrays(FLOATS, finite=True)), st.sampled_from([None, *FLOATS]))
def test_float_sums(case, dtype):
    x, axes = case
    got = onefold.sum(x, dtype=dtype, **axes)
    assert type(got) is type(np.sum(x, dtype=dtype, **axes))
    assert_rounded(got, np.sum(fractions(x), **axes), dtype or x.dtype)


@given(with_axes(arrays([*INTEGERS, "bool"])))
def test_integer_sums(case):
    x, axes = case
    assert_integers(lambda: onefold.sum(x, **axes), np.sum(fractions(x), **axes), np.int64)


@given(with_axes(arrays(TYPES, finite=True).filter(np.size)))
def test_means(case):
    x, axes = case
    totals = np.asarray(np.sum(fractions(x), **axes))
    dtype = x.dtype if x.dtype.kind == "f" else np.float64
    assert_rounded(onefold.mean(x, **axes), totals / (x.size // totals.size), dtype)


@given(st.data(), st.integers(0, 4), st.integers(0, 9))
def test_products(data, rows, columns):
    A, x, y = (
        data.draw(arrays(FLOATS, shape, finite=True))
        for shape in ((rows, columns), (columns,), (columns,))
    )
    dtype = np.result_type(A, x)
    for got in (onefold.matvec(A, x), onefold.dot(A, x), onefold.dot(x, A.T)):
        assert_rounded(got, (fractions(A) * fractions(x)).sum(1), dtype)
    assert_rounded(onefold.dot(x, y), (fractions(x) * fractions(y)).sum(), np.result_type(x, y))
    assert_rounded(onefold.dot(A, A, axis=0), (fractions(A) ** 2).sum(0), A.dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_long_sums_that_cancel(dtype):
    random = np.random.default_rng(1)
    half = (random.standard_normal(100_000) * 2.0 ** random.integers(0, 60, 100_000)).astype(dtype)
    x = random.permutation(np.concatenate([half, -half, np.array([3], dtype)]))
    assert onefold.sum(x) == 3


def test_stacks_and_scalars():
    A, x = np.arange(24).reshape(2, 3, 4), np.arange(8).reshape(2, 4)
    assert_same(onefold.matvec(A, x), np.matvec(A, x))
    assert_same(onefold.matvec(A[0], x), np.matvec(A[0], x))
    assert_same(onefold.matvec(A, x[0]), np.matvec(A, x[0]))
    assert_same(onefold.dot(2.5, A), np.dot(2.5, A))
    assert_same(onefold.dot(np.int8([100]), np.int8(100)), [10_000])
    assert_same(onefold.dot(A, A, axis=None, keepdims=True), [[[np.vdot(A, A)]]])
    assert_same(onefold.dot(x[1], x[1], keepdims=True), [126])


def test_where_the_contract_differs_from_numpy():
    assert_same(onefold.dot(np.uint8([200, 100]), np.uint8([1, 1])), np.int64(300))
    assert_same(onefold.add(np.int8([100]), np.int8([100]), dtype=np.int16), np.int16([200]))
    assert_same(onefold.sum([1, 2**-24, 2**-80], dtype="float32"), 1 + 2**-23)
    assert_same(onefold.evaluate("a / 5", a=np.float32(31), dtype=float), 6.199999809265137)


def test_overlap():
    A = np.array([[0, 1], [2, 3]])
    onefold.add(A, A.T, out=A)
    assert_same(A, [[0, 3], [3, 6]])
