"""onefold's C interface, through ctypes."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from typing import Any


class Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
        ("private_", ctypes.c_uint64),
    )


class Binding(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("array", Array))


class Report(ctypes.Structure):
    _fields_ = (("gpu", ctypes.c_int), ("exact_tier", ctypes.c_bool), ("compiled", ctypes.c_bool))


class Context:
    def __init__(self, path: str, device: str, stream: int = 0) -> None:
        self.library = ctypes.CDLL(path)
        self.library.of_error.restype = self.library.of_type_name.restype = ctypes.c_char_p
        self.library.of_last_call.restype = Report
        self.types = {self.library.of_type_name(number): number for number in range(32)}
        self.handle, self.queued = ctypes.c_void_p(), stream != 0
        self.must(self.library.of_open(ctypes.byref(self.handle), device.encode()))
        if self.queued:
            self.must(self.library.of_set_stream(self.handle, ctypes.c_void_p(stream)))

    def must(self, status: int) -> None:
        if status:
            raise RuntimeError(self.library.of_error().decode())

    def report(self) -> Report:
        report: Report = self.library.of_last_call(self.handle)
        return report

    def view(self, address: int, dtype: str, shape: Sequence[int], strides: Sequence[int]) -> Array:
        return Array(address, self.types[dtype.encode()], 0, len(shape), (*shape,), (*strides,))

    def call(self, name: str, *arguments: Any) -> Callable[[], None]:
        """The call waits for its result."""
        function, given = getattr(self.library, name), (self.handle, *arguments)

        def call() -> None:
            self.must(function(*given))
            if self.queued:
                self.must(self.library.of_sync(self.handle))

        return call

    def evaluation(
        self, out: Array, formula: str, views: Mapping[str, Array]
    ) -> Callable[[], None]:
        bindings = [Binding(name.encode(), view) for name, view in views.items()]
        listed = (Binding * len(views))(*bindings)
        return self.call("of_eval", out, formula.encode(), listed, len(views))
