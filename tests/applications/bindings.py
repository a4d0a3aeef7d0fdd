"""The mocks' structs and functions for ctypes, by the documented layout and not by our own header."""

import ctypes as c
from functools import cache

from preproc_guard.mock.sdk import write_sdk


def _struct(name, /, **fields):
    return type(name, (c.Structure,), {"_fields_": list(fields.items())})


def _ints(names):
    return dict.fromkeys(names.split(), c.c_int)


Attr = _struct(
    "Attr",
    **_ints("index n_dims"),
    dims=c.c_uint32 * 16,
    name=c.c_char * 256,
    **_ints("n_elems size fmt type qnt_type"),
    fl=c.c_int8,
    zp=c.c_int,
    scale=c.c_float,
    **_ints("w_stride size_with_stride"),
    pass_through=c.c_uint8,
    h_stride=c.c_int,
)
Buffer = _struct(
    "Buffer",
    address=c.c_void_p,
    physical=c.c_void_p,
    **_ints("fd width height wstride hstride format color_space_mode"),
    rest=c.c_int * 13,
)
Rect = _struct("Rect", **_ints("x y width height"))


@cache
def library(root, name, platform="rk3588"):
    write_sdk(root / f"sdk-{platform}", None, platform, overwrite=False)
    return c.CDLL(str(root / f"sdk-{platform}" / "lib" / name))


class Model:
    def __init__(self, root, path):
        self.runtime, self.context = library(root, "librknnrt.so"), c.c_uint64()
        assert self.runtime.rknn_init(c.byref(self.context), bytes(path), 0, 0, None) == 0

    def attr(self, command, index=0):
        attr = Attr(index)
        assert self.runtime.rknn_query(self.context, command, c.byref(attr), c.sizeof(attr)) == 0
        return attr

    def dims(self, command, index=0):
        attr = self.attr(command, index)
        return tuple(attr.dims[: attr.n_dims])
