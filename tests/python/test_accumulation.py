"""cumsum, scatter_add and Accumulator, against exact fractions."""

import copy
import functools
import multiprocessing
import operator
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import onefold
from exact import FLOATS, assert_same, fractions, rounded
from onefold import Accumulator


@st.composite
def floats(draw, shapes):
    dtype = np.dtype(draw(st.sampled_from(FLOATS)))
    finite = arrays.from_dtype(dtype, allow_nan=False, allow_infinity=False)
    return draw(arrays.arrays(dtype, shapes, elements=finite)) + dtype.type(0)


@given(floats(arrays.array_shapes(max_dims=3, max_side=5)), st.data())
def test_every_prefix_is_rounded_once(x, data):
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    assert_same(onefold.cumsum(x, axis), rounded(np.cumsum(fractions(x), axis), x.dtype))


def test_cumsum_takes_what_numpy_does():
    assert onefold.cumsum([[1, 2], [3, 4]]) == [1, 3, 6, 10]
    assert_same(onefold.cumsum(np.int8([100, 100])), np.int64([100, 200]))
    assert_same(onefold.cumsum(np.float32(2), dtype=float), [2.0])
    assert_same(onefold.cumsum(np.empty((0, 3)), 1), np.empty((0, 3)))
    x = np.ones((2, 2))
    assert onefold.cumsum(x, axis=0, out=x) is x
    assert x.tolist() == [[1, 1], [2, 2]]


@given(floats(st.tuples(st.integers(4, 12), st.integers(1, 3))), st.data())
def test_every_bin_is_rounded_once(x, data):
    bins, values = x[:3].copy(), x[3:]
    index = data.draw(arrays.arrays(np.uint8, len(values), elements=st.integers(0, 2)))
    wanted = fractions(bins)
    np.add.at(wanted, index, fractions(values))
    assert onefold.scatter_add(bins, index, values) is bins
    assert_same(bins, rounded(wanted, x.dtype))


def test_scatter_add_counts_and_refuses():
    counts = np.zeros(3, np.int32)
    onefold.scatter_add(counts, [[2, 2], [0, 2]], 1)
    onefold.scatter_add(counts, [[]], ())
    onefold.scatter_add(counts, range(0), 1)
    for huge in (2**63, [0, -(10**400)], [np.uint64(2**63)], np.uint64([2**63])):
        with pytest.raises(IndexError, match="bins"):
            onefold.scatter_add(counts, huge, 1)
    with pytest.raises(IndexError, match="3 bins at position 1"):
        onefold.scatter_add(counts, [0, -1], 1)
    with pytest.raises(TypeError, match="bins is int32"):
        onefold.scatter_add(counts, [0], 0.5)
    for unfit in ([0, 0], None):
        with pytest.raises(TypeError, match="bins is of type"):
            onefold.scatter_add(unfit, [0], 1)
    assert counts.tolist() == [1, 0, 3]


@given(floats(st.integers(0, 20)), st.integers(0, 20))
def test_accumulators_add_exactly(x, cut):
    head, tail = Accumulator(x[:cut]), Accumulator()
    tail.add(x[cut:])
    whole = pickle.loads(pickle.dumps(tail + head))
    assert bytes(whole) == bytes(Accumulator(x))
    assert bytes(head) == bytes(Accumulator(x[:cut]))
    for dtype in FLOATS:
        assert whole.result(dtype) == rounded(fractions(x).sum(), dtype)


def test_accumulators_take_numbers_arrays_and_formulas():
    total = first = sum(Accumulator(x) for x in (1e30, [1, 2], -1e30))
    kept = copy.copy(total)
    total += np.ones(2)
    total.evaluate("dot(a, a)", a=[2**40])
    total.evaluate("-2.0**80")
    assert total is first
    assert (float(np.ones(2) + total), total.result(int), kept.result()) == (7.0, 5, 3.0)
    assert repr(kept) == "<onefold.Accumulator near 3.0>"
    with pytest.raises(TypeError, match="str"):
        total += "1"
    with pytest.raises(TypeError, match="no out="):
        total.evaluate("1", dtype=int)
    with pytest.raises(OverflowError):
        (total + 300).result("uint8")
    with pytest.raises(ValueError, match="damaged"):
        Accumulator.from_bytes(bytes(total)[:-1])
    assert total.result() == 5


def test_a_stored_pickle_loads():
    stored = bytes.fromhex(
        "8004955e000000000000008c086275696c74696e73948c07676574617474729493948c076f6e65666f6c"
        "64948c0b416363756d756c61746f729493948c0a66726f6d5f6279746573948694529443144f46414301"
        "98430200000040010000008f699a3b94859452942e"
    )
    assert pickle.loads(stored).result() == -1.25


def test_processes_and_threads_reduce_with_it():
    x = np.random.default_rng(1).standard_normal(10**6)
    parts = np.array_split(x, 40)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        total = functools.reduce(operator.add, pool.map(Accumulator, parts))
    shared = Accumulator()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(shared.add, parts))
    assert total.result() == shared.result() == onefold.sum(x)
