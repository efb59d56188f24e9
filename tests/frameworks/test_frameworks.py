"""PyTorch, CuPy and JAX, where they are installed."""

import os

import numpy as np
import pytest

import onefold
from exact import TYPES, assert_same

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
pytestmark = pytest.mark.filterwarnings("default")
gpu = pytest.mark.gpu
DEVICES = ["cpu", pytest.param("cuda", marks=gpu)]


def load(name, device):
    if device == "cuda" and "unusable" in onefold.info():
        pytest.skip("no usable GPU")
    return pytest.importorskip(name)


@pytest.fixture(params=DEVICES)
def torch(request):
    torch = load("torch", request.param)
    with torch.device(request.param):
        yield torch


@pytest.fixture(params=DEVICES)
def jax(request):
    jax = load("jax", request.param)
    with jax.default_device(jax.devices(request.param)[0]):
        yield jax


@pytest.fixture(
    params=[
        *((name, "cpu") for name in ("torch", "jax")),
        *(pytest.param((name, "cuda"), marks=gpu) for name in ("torch", "cupy", "jax")),
    ],
    ids="-".join,
)
def convert(request):
    """From NumPy to a framework."""
    name, device = request.param
    library = load(name, device)
    if name == "jax":
        with library.enable_x64(True):
            yield lambda x: library.device_put(x, library.devices(device)[0])
    else:
        yield library.asarray if name == "cupy" else lambda x: library.tensor(x, device=device)


def to_numpy(x):
    return x.cpu().numpy() if hasattr(x, "cpu") else x.get() if hasattr(x, "get") else np.asarray(x)


def assert_like(result, x, wanted):
    assert type(result) is type(x)
    assert result.__dlpack_device__() == x.__dlpack_device__()
    assert_same(to_numpy(result), wanted)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(convert, dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    assert_like(onefold.evaluate("x.T", x=convert(x)), convert(x), x.T)


@pytest.mark.parametrize(
    "call",
    [
        lambda A, x: onefold.divide(A, x),
        lambda A, x: onefold.add(np.ones(257, np.float32), A),
        lambda A, x: onefold.multiply(A[:0], 2),
        lambda A, x: onefold.sum(A),
        lambda A, x: onefold.sum(A[1:, 3::2].T, axis=1, keepdims=True, dtype="float64"),
        lambda A, x: onefold.mean(x, dtype=x.dtype),
        lambda A, x: onefold.matvec(A, x),
        lambda A, x: onefold.dot(x, list(range(257))),
        lambda A, x: onefold.evaluate("sum(exp(A - k*x) > 1, axis=0)", A=A, x=x, k=0.5),
    ],
)
def test_the_same_bits_as_from_numpy(convert, call):
    A = np.random.default_rng(1).standard_normal((100, 257), np.float32)
    assert_like(call(convert(A), convert(A[0])), convert(A), call(A, A[0]))


def test_results_are_separate_arrays(convert):
    x = convert(np.ones(4))
    results = [(onefold.add(x, k), onefold.evaluate("k*sum(x)", x=x, k=k)) for k in range(3)]
    assert [(float(a[0]), float(b)) for a, b in results] == [(1, 0), (2, 4), (3, 8)]


def test_a_result_on_the_host(convert):
    assert onefold.sum(convert(np.float32([2**30, 1, -(2**30)])), out=np.empty(())) == 1


def test_errors(convert):
    with pytest.raises(OverflowError):
        onefold.multiply(convert(np.int32([2**30])), 4)
    with pytest.raises(TypeError, match="real floats"):
        onefold.sum(convert(np.complex64([1])))


def test_torch_outputs(torch):
    x = torch.arange(4.0, dtype=torch.bfloat16).reshape(2, 2)
    assert onefold.add(x, x.T, out=x) is x
    assert x.tolist() == [[0, 3], [3, 6]]
    assert onefold.sum(x).dtype == torch.bfloat16
    with pytest.raises(ValueError, match="overlaps itself"):
        onefold.add(x, 1, out=x[0].expand(2, 2))
    with torch.inference_mode():
        assert onefold.add(x, 1, out=torch.empty(2, 2)).sum() == 16


def test_torch_gradients(torch):
    weight, x = torch.nn.Parameter(torch.ones(2)), torch.ones(2)
    for call in (lambda: onefold.sum(weight), lambda: onefold.add(x, x, out=weight)):
        with pytest.raises(ValueError, match="requires gradients"):
            call()
    assert onefold.sum(weight.detach()) == 2
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(ValueError, match="requires gradients"):
        onefold.sum(forward.make_dual(x, x))
    loss = (weight * x).sum()
    onefold.add(x, 1, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_torchs_tracer():
    torch = load("torch", "cpu")
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no jit.trace")
    with pytest.raises(TypeError, match="trace"):
        torch.jit.trace(lambda y: onefold.add(y, 1), torch.ones(2))


def test_torch_oddities(torch):
    assert onefold.sum(torch.tensor([1j, 2j]).conj().imag) == -3
    x = torch.ones(2)
    for odd in (x.to_sparse(), torch.masked.masked_tensor(x, x > 1), x.to("meta")):
        with pytest.raises((TypeError, ValueError)):
            onefold.sum(odd)


def test_flushing_to_zero_changes_nothing():
    torch, x = load("torch", "cpu"), np.float32([1e-40, 1e-40])
    torch.set_flush_denormal(True)
    try:
        totals = onefold.sum(x), onefold.sum(list(x), dtype="float32")
    finally:
        torch.set_flush_denormal(False)
    assert totals == (x.sum(), x.sum())


def test_jax_arrays_never_change(jax):
    x = jax.numpy.ones(2)
    with pytest.raises(ValueError, match="read-only"):
        onefold.add(x, 1, out=x)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda y: onefold.sum(y))(x)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda y: y + onefold.sum(x))(1.0)
    x.delete()
    with pytest.raises(ValueError, match="deleted"):
        onefold.sum(x)


def test_jax_without_64_bits(jax):
    x = jax.numpy.array([2**30, 2**30], "int32")
    assert_like(onefold.sum(x[:1]), x, np.int32(2**30))
    with pytest.raises(OverflowError, match="int32"):
        onefold.sum(x)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        onefold.sum(x, dtype="int64")


# ---- Streams. Each call is made once before, so that compiling does not hide a race. ----


@gpu
def test_torchs_stream():
    torch = load("torch", "cuda")
    x = torch.zeros(1024, device="cuda")
    assert onefold.sum(x.fill_(0)) == 0
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in (1, 2):
            torch.cuda._sleep(10**8)
            assert onefold.sum(x.fill_(value)) == 1024 * value


@gpu
@pytest.mark.parametrize("per_thread", [False, True])
def test_cupys_stream(per_thread):
    cupy = load("cupy", "cuda")
    late = "for (long start = clock64(); clock64() - start < 100000000;) {} x = value"
    fill_late = cupy.ElementwiseKernel("float32 value", "float32 x", late)
    x = cupy.zeros(1024, "float32")
    assert onefold.sum(x) == 0
    with cupy.cuda.Stream.ptds if per_thread else cupy.cuda.Stream(non_blocking=True):
        for value in (1, 2):
            assert onefold.sum(fill_late(value, x)) == 1024 * value


@gpu
def test_jaxs_stream():
    jax = load("jax", "cuda")
    count = jax.jit(lambda x: jax.lax.fori_loop(0, 200, lambda _, y: y + 1, x))
    for value in range(3):
        x = count(jax.numpy.full(2**24, value, "float32"))
        assert onefold.mean(x, out=np.empty(())) == value + 200


@gpu
def test_frameworks_mix():
    torch, cupy, jax = (load(name, "cuda") for name in ("torch", "cupy", "jax"))
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        managed = cupy.ones(3)
    arrays = {
        "a": torch.ones(3).pin_memory(),
        "b": managed[::-1],
        "c": torch.ones(3, device="cuda"),
        "d": jax.numpy.ones(3),
    }
    assert_like(onefold.evaluate("a + b + c + d", **arrays), cupy.ones(1), np.full(3, 4.0))


def test_accumulation(convert):
    x = convert(np.float32([2**30, 1, -(2**30)]))
    assert onefold.cumsum(x).tolist() == [2**30, 2**30, 1]
    assert (onefold.Accumulator(x) + x).result() == 2
    index = convert(np.int32([1, 1, 1]))
    assert onefold.scatter_add(np.zeros(2), index, x).tolist() == [0, 1]


def test_an_embedding_gradient(torch):
    weights, rows = torch.zeros(1000, 64), torch.randint(1000, (4, 50))
    gradient = torch.randint(-99, 99, (4, 50, 64)).float()
    wanted = weights.index_add(0, rows.flatten(), gradient.flatten(0, 1))
    assert torch.equal(onefold.scatter_add(weights, rows, gradient), wanted)
