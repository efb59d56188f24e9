"""GPU arrays from a producer that belongs to no framework."""

import ctypes

import numpy as np
import pytest

import onefold
from exact import assert_same
from producer import Producer

pytestmark = pytest.mark.gpu


@pytest.fixture
def on_gpu():
    if "unusable" in onefold.info():
        pytest.skip(onefold.info())
    driver, context, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not driver.cuCtxSetCurrent(context)
    assert not driver.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(48))
    x = Producer(memory.value, (2, 3), device_type=2)
    yield onefold.evaluate("x", x=np.arange(6.0).reshape(2, 3), out=x)
    assert not driver.cuMemFree_v2(memory)


def test_results_stay_on_the_gpu(on_gpu):
    result = onefold.matvec(on_gpu, np.ones(3))
    assert (result.__dlpack_device__(), result.shape, result.dtype) == ((2, 0), (2,), "float64")
    assert_same(onefold.evaluate("x", x=result, out=np.empty(2)), [3.0, 12.0])
    assert (result.tolist(), onefold.sum(result)) == ([3, 12], 15)
    with pytest.raises(TypeError, match="GPU memory"):
        memoryview(result)


def test_the_producer_is_asked_to_order_the_default_stream(on_gpu):
    assert onefold.sum(on_gpu, out=np.empty(())) == 15
    assert (on_gpu.streams, on_gpu.deletions) == ([1, 1], 2)


def test_errors_arrive_with_the_call(on_gpu):
    with pytest.raises(ZeroDivisionError):
        onefold.evaluate("1 // int64(x)", x=on_gpu)
    with pytest.raises(TypeError, match="stack the arrays"):
        onefold.sum([on_gpu])
