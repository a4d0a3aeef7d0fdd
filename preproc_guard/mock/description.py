"""The bytes that tell the mock runtime of a model. `native/mock/description.h` reads them."""

import math
import struct
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.tensors import OutputTensor, span_of_values
from preproc_guard.mock.models import MockModel, Tensors
from preproc_guard.spec.platforms import Chip, chip
from preproc_guard.worker.reactions import Delivery

_HEADER = struct.Struct("<6I32s1024s")
_ATTR = struct.Struct("<II16I256sIIiiib3xifIIB3xI")
_WRITING = struct.Struct("<3IfiiiI")
# In the order of the runtime's own numbers.
_TYPES = ("float32", "float16", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "bool")
_NCHW, _NHWC, _NC1HWC2, _UNDEFINED = range(4)
_AFFINE, _AS_ASKED = 2, -1
_INT16_STEPS = 65535
# As the toolkit lays out an input: its rows hold a multiple of this many pixels, or of a group's channels.
_LEAST_ROW_MULTIPLE = 8
_Quantizer = tuple[float, int]


def describe(
    model: MockModel, platform: str, values: Sequence[Array] = (), delivery: Delivery | None = None
) -> bytes:
    """With `values`, these are the outputs, in their own shapes."""
    soc = chip(platform)
    shapes = [_holding(each, values, delivery) for each in model.shapes] if values else model.shapes
    counts = len(shapes[0].inputs), len(shapes[0].outputs), len(shapes)
    flags = soc.is_zero_copy_only, soc.npu_cores > 1, bool(values)
    parts = [_HEADER.pack(*counts, *flags, platform.encode()[:31], model.custom_string.encode()[:1023])]
    for tensors in shapes:
        parts += [_input(index, each, soc) for index, each in enumerate(tensors.inputs)]
        starts = np.cumsum([0, *(math.prod(each.shape) for each in tensors.outputs)])
        parts += [_output(at, each, soc, starts[at], delivery) for at, each in enumerate(tensors.outputs)]
    return b"".join([*parts, *(np.ascontiguousarray(each, "<f4").tobytes() for each in values)])


def as_received(model: MockModel, values: Sequence[Array], in_steps: Collection[int]) -> list[Array]:
    """What is left of the values, where the outputs at these indices are handed over quantised."""
    received = list(values)
    for index, tensor in enumerate(_holding(model.shapes[0], values, None).outputs):
        if index in in_steps and tensor.quantizer:
            received[index] = np.floor(values[index] / tensor.quantizer[0] + 0.5) * tensor.quantizer[0]
    return received


def _holding(tensors: Tensors, values: Sequence[Array], delivery: Delivery | None) -> Tensors:
    """An output keeps its calibrated range, unless the values would be cut off by it."""
    own, outputs = tensors.outputs, []
    for index, array in enumerate(values):
        tensor = own[index] if len(own) == len(values) else replace(own[0], name=f"output{index}", span=None)
        if delivery != "steps":
            ends = (*(span_of_values(array) or ()), *(tensor.span or (0.0, 1.0)))
            step = (tensor.quantizer or (0, 0))[0]
            if not tensor.span or max(tensor.span[0] - min(ends), max(ends) - tensor.span[1]) > step:
                tensor = replace(tensor, span=(min(ends), max(ends)))
        outputs.append(replace(tensor, shape=array.shape))
    return replace(tensors, outputs=tuple(outputs))


def _type_of(tensor: OutputTensor) -> str:
    """The NPU's floats have 16 bits."""
    return tensor.type if tensor.type in _TYPES[1:] and tensor.type else "float16"


def _quantizer(tensor: OutputTensor) -> _Quantizer:
    if tensor.type == "int16" and tensor.span:
        return 2 * max(map(abs, tensor.span)) / _INT16_STEPS or 1.0, 0
    return tensor.quantizer or (1.0, 0)


def _attr(
    index: int,
    tensor: OutputTensor,
    dims: Sequence[int],
    fmt: int,
    stride: int = 0,
    told: _Quantizer | None = None,
) -> bytes:
    kind, (scale, zero_point) = _type_of(tensor), told or _quantizer(tensor)
    count, width = math.prod(dims), np.dtype(kind).itemsize
    padded = count // dims[2] * stride if stride else count
    shape = len(dims), *dims, *[0] * (16 - len(dims))
    fields = count, count * width, fmt, _TYPES.index(kind), _AFFINE, 0, zero_point, scale
    return _ATTR.pack(index, *shape, tensor.name.encode()[:255], *fields, stride, padded * width, 0, 0)


def _group(tensor: OutputTensor, soc: Chip) -> int:
    return max(soc.group_bytes // np.dtype(_type_of(tensor)).itemsize, 1)


def _input(index: int, tensor: OutputTensor, soc: Chip) -> bytes:
    attr = _attr(index, tensor, tensor.shape, _UNDEFINED)
    if len(tensor.shape) == 4:
        width, multiple = tensor.shape[2], max(_group(tensor, soc), _LEAST_ROW_MULTIPLE)
        attr = _attr(index, tensor, tensor.shape, _NHWC, width + -width % multiple)
    return attr * 3 + bytes(_WRITING.size)


def _output(index: int, tensor: OutputTensor, soc: Chip, start: int, delivery: Delivery | None) -> bytes:
    # The attr keeps its type, or a program that looks at it would take another branch.
    shape, told = (
        tensor.shape,
        _quantizer(replace(tensor, type=delivery) if "int8" in (delivery or "") else tensor),
    )
    views, planes = [(shape, _UNDEFINED)] * 3, (1, 1, math.prod(shape))
    if len(shape) == 4:
        (batch, channels, height, width), group = shape, _group(tensor, soc)
        count = math.ceil(channels / group / soc.group_multiple) * soc.group_multiple
        grouped = (batch, count, height, width, group)
        views = [(shape, _NCHW), (grouped, _NC1HWC2), ((batch, height, width, channels), _NHWC)]
        planes = (batch, channels, height * width)
    constants = (1.0, 0) if delivery == "steps" else told
    kind = _TYPES.index(delivery) if delivery in _TYPES and delivery else _AS_ASKED
    writing = _WRITING.pack(*planes, *constants, kind, _NCHW if delivery == "planes" else _AS_ASKED, start)
    return b"".join([*(_attr(index, tensor, *view, told=told) for view in views), writing])
