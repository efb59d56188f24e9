"""A DLPack producer with no library behind it, for what real ones seldom send."""

import ctypes as c

Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        *((name, c.c_int32) for name in ("device_type", "device", "rank")),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        *((name, c.POINTER(c.c_int64)) for name in ("shape", "strides")),
        ("byte_offset", c.c_uint64),
    )


class Versioned(c.Structure):
    _fields_ = (
        *((name, c.c_uint32) for name in ("major", "minor")),
        ("owner", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    )


new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
NAME = b"dltensor_versioned"


class Producer:
    """Row-major float64, unless the fields say otherwise."""

    def __init__(self, address, shape, major=1, flags=0, **fields):
        self.deletions, self.streams = 0, []
        lengths = (c.c_int64 * len(shape))(*shape)
        fields = {"device_type": 1, "code": 2, "bits": 64, "lanes": 1} | fields
        tensor = Tensor(data=address, rank=len(shape), shape=lengths, **fields)
        self.managed = Versioned(major, 0, None, Deleter(self.delete), flags, tensor)

    def delete(self, _address):
        self.deletions += 1

    def __dlpack_device__(self):
        return self.managed.tensor.device_type, self.managed.tensor.device

    def __dlpack__(self, stream=None, max_version=None):
        self.streams.append(stream)
        self.capsule = new_capsule(c.addressof(self.managed), NAME, None)
        return self.capsule
