"""What goes in, and what comes back."""

import array
import ctypes
import enum
import gc
import sys
import tracemalloc
import types

import numpy as np
import pandas as pd
import pytest

import onefold
from exact import TYPES, assert_same
from producer import Producer


class OnlyDLPack:
    def __init__(self, x):
        self.x = x

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)


class Unversioned(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


@pytest.mark.parametrize(
    ("given", "doubled"),
    [
        (2, 4),
        (True, 2),
        (0.25, 0.5),
        (enum.IntEnum("Level", "LOW").LOW, 2),
        ([1, 2], [2, 4]),
        (((1, 2.5), (True, -0.0)), [[2.0, 5.0], [2.0, -0.0]]),
        ([True, False], [2, 0]),
        (range(3), [0, 2, 4]),
        ([1, 2**70, 0.5], [2.0, 2.0**71, 1.0]),
        ([np.float16(0.5), np.int8(3)], [1.0, 6.0]),
        ([np.arange(2), range(2)], [[0, 2], [0, 2]]),
        ([], []),
        ([[], []], [[], []]),
        (array.array("f", [1.5]), array.array("f", [3])),
        (np.float32(1.5), np.float32(3)),
    ],
)
def test_results_are_of_the_inputs_kind(given, doubled):
    assert repr(onefold.multiply(given, 2)) == repr(doubled)


def test_the_richest_kind_decides():
    assert type(onefold.add([1], np.ones(1))) is np.ndarray
    assert type(onefold.add([1], memoryview(b"a"))) is memoryview
    assert type(onefold.sum(np.ones(2, np.int8))) is np.int64
    assert onefold.evaluate("x > 1", x=[1, 2]) == [False, True]
    assert onefold.evaluate("1 + 2") == 3
    assert onefold.sum(OnlyDLPack(np.ones(2))) == 2
    assert onefold.add([0.1], 0, dtype="bfloat16") == [0.10009765625]


def test_numpy_scalars_keep_their_type():
    assert onefold.add(np.float32([1]), np.float64(1)).dtype == np.float64


@pytest.mark.parametrize("dtype", [np.float32, np.dtype("f4"), "float32", "f4", "single"])
def test_spellings_of_dtype(dtype):
    assert type(onefold.sum(np.ones(2), dtype=dtype)) is np.float32


def test_buffers():
    matrix = ((ctypes.c_long * 3) * 2)((1, 2, 3), (4, 5, 6))
    assert onefold.sum(matrix, axis=0).tolist() == [5, 7, 9]
    assert onefold.sum(b"\xff\x01") == 256
    assert onefold.sum(ctypes.c_double(2.5)) == 2.5
    assert onefold.add(memoryview(array.array("i", range(6)))[::-2], 1).tolist() == [6, 4, 2]
    assert onefold.add(b"", 1).shape == (0,)
    out = array.array("d", [0, 0])
    assert onefold.divide([1, 3], 2, out=out) is out
    assert out.tolist() == [0.5, 1.5]


@pytest.mark.parametrize("dtype", TYPES)
def test_swapped_and_unaligned_elements(dtype):
    x = (np.arange(6) % 5).reshape(2, 3).astype(dtype)
    records = np.zeros(x.shape, [("pad", "u1"), ("x", dtype)])
    records["x"] = x
    for odd in (x.astype(x.dtype.newbyteorder()), records["x"]):
        assert_same(onefold.evaluate("x", x=odd.T), x.T)


def test_pandas():
    table = pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5]})
    assert_same(onefold.sum(table, axis=0), [3.0, 2.0])
    assert_same(onefold.add(table.a, table.index), [1, 3])
    for masked in (table.astype({"a": "Int64"}), pd.Series([1, None], dtype="Int64")):
        with pytest.raises(TypeError, match="masked"):
            onefold.sum(masked)
    with pytest.raises(TypeError, match="cannot be written"):
        onefold.add(1, [1, 2], out=table.a)


def test_long_copies():
    x = np.arange(10_000.0)
    assert_same(onefold.add(x.astype(">f8"), 0), x)
    assert onefold.sum([x.astype(int), x, list(x)], axis=0) == list(3 * x)
    assert onefold.sum([np.empty((0, 3))], axis=(0, 1)) == [0, 0, 0]


def test_a_result_passes_through_any_dtype():
    out = np.empty(())
    assert onefold.sum([0.1], dtype="bfloat16", out=(out,)) is out
    assert out == 0.10009765625


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, OnlyDLPack])
def test_arrays_are_not_copied(wrap):
    x = np.ones((1000, 1000))[::-1, ::2]
    onefold.sum(wrap(x[:1]))
    tracemalloc.start()
    onefold.add(wrap(x), 1, out=wrap(x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 100
    assert (x == 2).all()


@pytest.mark.parametrize("wrap", [OnlyDLPack, Unversioned])
@pytest.mark.parametrize("dtype", TYPES)
def test_dlpack_both_ways(wrap, dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)[:, ::-1]
    result = onefold.evaluate("x", x=wrap(x))
    assert (type(result), result.shape, result.dtype) == (onefold.Array, (2, 3), dtype)
    views = [np.from_dlpack(result), np.from_dlpack(Unversioned(result)), np.asarray(result)]
    del result
    gc.collect()
    for view in views:
        assert_same(view, x)


def test_a_library_adopts_its_results():
    class Standard(OnlyDLPack):
        def __array_namespace__(self):
            return np

    assert type(onefold.add(Standard(np.ones(2)), 1)) is np.ndarray


def test_capsules_are_consumed_once():
    x = np.arange(7.0)
    producer = Producer(x.ctypes.data, (2, 3), byte_offset=8)
    assert onefold.sum(producer, axis=1).tolist() == [6, 15]
    assert "used_dltensor_versioned" in repr(producer.capsule)
    with pytest.raises(ValueError, match="shape"):
        onefold.add(producer, [1, 2])
    assert (producer.deletions, producer.streams) == (2, [None, None])


@pytest.mark.parametrize(
    ("fields", "exception", "words"),
    [
        ({"major": 2}, TypeError, "DLPack 2"),
        ({"device_type": 10}, TypeError, "device type 10"),
        ({"code": 5}, TypeError, "type 5"),
        ({"lanes": 2}, TypeError, "128 bits"),
        ({"byte_offset": 1}, ValueError, "aligned"),
        ({"flags": 1}, ValueError, "read-only"),
        ({"flags": 2}, ValueError, "read-only"),
    ],
)
def test_unfit_capsules(fields, exception, words):
    x = np.zeros(2)
    producer = Producer(x.ctypes.data, (1,), **fields)
    with pytest.raises(exception, match=words):
        onefold.add([1.0], 1, out=producer)
    assert producer.deletions == 1
    assert not x.any()


def test_only_cupys_negative_strides_are_repaired(monkeypatch):
    """CuPy divides -8 bytes by 8 as an unsigned number."""

    class CuPyArray(Producer):
        pass

    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=CuPyArray))
    x = np.arange(3.0)
    layout = {"byte_offset": 16, "strides": (ctypes.c_int64 * 1)(2**61 - 1)}
    backwards = CuPyArray(x.ctypes.data, (3,), **layout)
    assert_same(onefold.evaluate("x", x=backwards, out=np.empty(3)), x[::-1])
    with pytest.raises(ValueError, match="overflow the address range"):
        onefold.sum(Producer(x.ctypes.data, (3,), **layout))


def test_an_unversioned_output_must_be_assignable():
    class Assignable(Unversioned):
        def __setitem__(self, index, value):
            self.x[index] = value

    x = np.zeros(1)
    with pytest.raises(ValueError, match="read-only"):
        onefold.add([1], 1, out=Unversioned(x))
    onefold.add([1], 1, out=Assignable(x))
    assert x == 2


def test_nothing_leaks():
    x, row = np.ones(3), [1.0, 2.0, 3.0]

    def work():
        for a in (x, row, [x], OnlyDLPack(x), Unversioned(x), memoryview(x), x.astype(">f8")):
            onefold.sum(a, axis=(-1,), dtype="float32")
            onefold.evaluate("a * x", a=a, x=x)
            onefold.evaluate("a", a=a)
            with pytest.raises(ValueError, match="shape"):
                onefold.add(a, x, out=np.empty(2), dtype="float32")
        onefold.add(OnlyDLPack(x), 1).__dlpack__()
        gc.collect(0)

    def holdings(rounds):
        for _ in range(rounds):
            work()
        gc.collect()
        return [sys.getrefcount(x), sys.getrefcount(row)], sys.getallocatedblocks()

    references, blocks = holdings(100)
    references_after, blocks_after = holdings(300)
    assert references_after == references
    assert blocks_after - blocks < 100
