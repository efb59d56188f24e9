"""What is particular to each library's arrays. Whoever has one has imported its library already."""

import array
import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from onefold import _native

Shape = tuple[int, ...]
Vet = Callable[[Any, str, bool], Any]

NUMBER, LIST, BUFFER, NUMPY, TENSOR = range(5)
DLPACK_GPUS = (2, 13)  # CUDA's device memory and managed memory
DEFAULT_STREAM = 1  # in DLPack's numbering; onefold's work goes there


class Kind(NamedTuple):
    """How to take one class of arrays, and make results like them. native/operand.h indexes it."""

    # Among the inputs on a GPU, or else among all, the highest decides the result's kind.
    precedence: int
    # (x, name, is the output) -> what to read in its place; raises if it is unfit.
    vet: Vet | None = None
    # (x, name) -> a DLPack capsule. Without this, x is a buffer, a sequence or a number.
    export: Callable[[Any, str], object] | None = None
    # DLPack's table of C functions, which is quicker than that.
    exchange: object = None
    # (x, shape, type's name) -> an array to fill. Without this, onefold fills an Array.
    empty: Callable[..., object] | None = None
    # (x, that Array) -> the result.
    adopt: Callable[[Any, _native.Array], object] | None = None
    # NumPy's, by type. With these, `empty` takes (shape, dtype).
    dtypes: tuple[object, ...] | None = None
    # By type: SCALAR_CELL as an array, whose element is a result without axes.
    scalars: tuple[object, ...] | None = None
    # Its objects are laid out as native/ndarray.c expects, and need no vetting.
    is_ndarray: bool = False
    # Its DLPack strides were divided as unsigned numbers of bytes, which spoils negative ones.
    unsigned_strides: bool = False


def refusal(reason: str) -> Kind:
    def refuse(_x: object, name: str, _is_output: bool) -> None:
        raise TypeError(f"{name} is {reason}")

    return Kind(NUMBER, refuse)


def export(x: Any, name: str) -> object:
    """The producer makes the default stream wait for its own."""
    try:
        stream = DEFAULT_STREAM if x.__dlpack_device__()[0] in DLPACK_GPUS else None
        try:
            return x.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError as error:
            if type(error) is not TypeError:
                raise
            return x.__dlpack__(stream=stream)  # for a producer older than DLPack 1
    except (AttributeError, BufferError, TypeError) as error:
        raise TypeError(f"{name} cannot be shared through DLPack: {error}") from error


def dlpack_kind(cls: type) -> Kind:
    return Kind(TENSOR, export=export, exchange=getattr(cls, "__dlpack_c_exchange_api__", None))


# ---- NumPy ----


def refuse_masked(x: object, name: str, _is_output: bool) -> object:
    if hasattr(x, "mask"):
        raise TypeError(
            f"{name} is a masked array, and onefold does not read masks; "
            f"pass {name}.filled(value) or {name}.compressed()"
        )
    return x


def convert_from_pandas(x: Any, name: str, is_output: bool) -> object:
    """pandas' own types have masks, which NumPy's arrays would lose."""
    if is_output:
        raise TypeError(f"{name} is a {type(x).__name__}, which cannot be written; pass an array")
    for dtype in x.dtypes if x.ndim > 1 else [x.dtype]:
        if not isinstance(dtype, sys.modules["numpy"].dtype):
            raise TypeError(
                f"{name} has the type {dtype}, whose values may be masked; "
                f"pass {name}.to_numpy(dtype, na_value=...)"
            )
    return x.to_numpy()


def numpy_kind(numpy: Any, vet: Vet | None) -> Kind:
    dtypes = tuple(None if name == "bfloat16" else numpy.dtype(name) for name in _native.TYPES)
    cell = _native.SCALAR_CELL
    scalars = tuple(None if each is None else numpy.frombuffer(cell, each, 1) for each in dtypes)
    return Kind(NUMPY, vet, empty=numpy.empty, dtypes=dtypes, scalars=scalars)


def numpy_scalar_kind(numpy: Any, cls: type) -> Kind:
    """The buffers of dates, strings and records pose as bytes."""
    if issubclass(cls, (numpy.number, numpy.bool_)) and cls is not numpy.timedelta64:
        return numpy_kind(numpy, None)
    return refusal(f"a {cls.__name__}; onefold takes bool, integers and floats")


# ---- PyTorch, CuPy and JAX ----


def torch_kind(torch: Any, cls: type) -> Kind:
    if hasattr(cls, "get_mask"):
        return refusal("a masked tensor, and onefold does not read masks; pass to_tensor(value)")

    forward = torch.autograd.forward_ad
    can_trace = hasattr(torch.jit, "trace")

    def has_tangent(x: object) -> bool:
        return forward.unpack_dual(x).tangent is not None

    def vet(x: Any, name: str, is_output: bool) -> object:
        if x.requires_grad or (forward._current_level >= 0 and has_tangent(x)):
            raise ValueError(
                f"{name} requires gradients, which onefold does not compute; pass {name}.detach()"
            )
        if not is_output:
            return x.resolve_neg() if x.is_neg() else x  # DLPack would lose the pending sign
        if x.is_neg():
            raise ValueError(f"{name} is a lazily negated view; pass {name}.resolve_neg()")
        torch.autograd.graph.increment_version(x)  # or a backward pass would trust its old values
        return x

    def empty(x: Any, shape: Shape, name: str) -> object:
        if can_trace and torch.jit.is_tracing():
            raise TypeError("a PyTorch trace cannot record onefold's work; call it outside")
        return x.new_empty(*shape or [()], dtype=getattr(torch, name))  # a tuple is parsed slowly

    return dlpack_kind(cls)._replace(vet=vet, empty=empty)


def cupy_kind(cupy: Any, cls: type) -> Kind:
    def empty(x: Any, shape: Shape, name: str) -> object:
        with x.device:
            return cupy.empty(shape, name)

    return dlpack_kind(cls)._replace(empty=empty, unsigned_strides=True)


def jax_kind(jax: Any, cls: type) -> Kind:
    def vet(x: Any, name: str, is_output: bool) -> object:
        if x.is_deleted():
            raise ValueError(f"{name} was deleted or donated; pass a live array")
        if is_output:
            raise ValueError(f"{name} is read-only, as all JAX arrays are; use the returned array")
        return x

    @functools.lru_cache(256)
    def allocator(shape: Shape, dtype: object, device: object) -> Any:
        create = getattr(jax.lax, "empty", jax.numpy.empty)
        place = jax.sharding.SingleDeviceSharding(device)
        return jax.jit(lambda: create(shape, dtype), out_shardings=place)

    def empty(x: Any, shape: Shape, name: str) -> object:
        """Unless JAX has 64-bit types enabled, it would silently cut such a result later."""
        return allocator(shape, jax.dtypes.canonicalize_dtype(name), *x.devices())()

    return dlpack_kind(cls)._replace(vet=vet, empty=empty)


# ---- All others ----


def adopt_by_dlpack(x: Any, result: _native.Array) -> object:
    if hasattr(x, "__array_namespace__"):
        library = x.__array_namespace__()
    else:
        library = sys.modules.get(type(x).__module__.partition(".")[0])
    adopt = getattr(library, "from_dlpack", None)
    return adopt(result) if adopt else result if result.shape else result.tolist()


def adopt_as_buffer(x: object, result: _native.Array) -> object:
    view = memoryview(result)
    if isinstance(x, array.array) and view.ndim == 1 and view.format in array.typecodes:
        copy = array.array(view.format)
        copy.frombytes(view.cast("B") if len(view) else b"")
        return copy
    return view


def library_of(cls: type, module: str, base: str) -> Any:
    library = sys.modules.get(module)
    return library if issubclass(cls, getattr(library, base, ())) else None


def kind_of(cls: type) -> Kind:
    if numpy := library_of(cls, "numpy", "ndarray"):
        if cls is not numpy.ndarray:
            return numpy_kind(numpy, refuse_masked)
        return numpy_kind(numpy, None)._replace(is_ndarray=numpy.__version__[:2] in ("1.", "2."))
    if numpy := library_of(cls, "numpy", "generic"):
        return numpy_scalar_kind(numpy, cls)
    if torch := library_of(cls, "torch", "Tensor"):
        return torch_kind(torch, cls)
    if cupy := library_of(cls, "cupy", "ndarray"):
        return cupy_kind(cupy, cls)
    if library_of(cls, "jax.core", "Tracer"):
        return refusal("being traced by JAX, and has no values; call onefold outside jit and grad")
    if jax := library_of(cls, "jax", "Array"):
        return jax_kind(jax, cls)
    if hasattr(cls, "__dlpack__"):
        return dlpack_kind(cls)._replace(adopt=adopt_by_dlpack)
    if any(library_of(cls, "pandas", base) for base in ("Series", "DataFrame", "Index")):
        return numpy_kind(sys.modules["numpy"], convert_from_pandas)
    if issubclass(cls, (int, float, list, tuple, range)):
        return Kind(NUMBER if issubclass(cls, (int, float)) else LIST)
    return Kind(BUFFER, adopt=adopt_as_buffer)


# ---- Types ----

PYTHON_TYPES = {bool: "bool", int: "int64", float: "float64"}


@functools.lru_cache(256, typed=True)
def type_of(dtype: Any) -> int:
    """The library's number for any library's spelling of a type."""
    name = PYTHON_TYPES.get(dtype) or str(dtype).removeprefix("torch.")
    if name not in _native.TYPES and "numpy" in sys.modules:
        with contextlib.suppress(TypeError, ValueError, SyntaxError):
            name = str(sys.modules["numpy"].dtype(dtype))
    if name not in _native.TYPES:
        raise TypeError(f"dtype is {dtype!r}; onefold has {', '.join(_native.TYPES)}")
    return _native.TYPES.index(name) + 1
