"""Comparing a capture's declaration with its bytes.

A false declaration is a finding. The buffer is then read as what it really is, so that the diagnosis names
the other faults and none of this one's consequences.

Integers that are passed through, or bound as the model's own int8, are taken as quantised by the
application, and are read with the input's scale and zero point. Where the bytes do not show their type,
the declared one is believed unless the size fits only a narrower one. `--dump-dtype` states what they
hold.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.findings.finding import Finding
from preproc_guard.sides.base import Output
from preproc_guard.sides.buffers.files import UnreadableError
from preproc_guard.sides.buffers.framing import Framing, find_framing
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.buffers.texture import find_texture
from preproc_guard.sides.buffers.value_types import find_dtype
from preproc_guard.sides.captures import faults
from preproc_guard.sides.captures.format import Header
from preproc_guard.spec.model import Layout

_SHIFTED = (1.0, -128)
_LEAST_MID_TONES = 0.1
_TYPES_BY_WIDTH = {1: "uint8", 2: "float16", 4: "float32", 8: "float64"}


@dataclass(frozen=True)
class CaptureReading:
    dtype: str
    framing: Framing
    pass_through: bool
    quantisation: tuple[float, int] | None
    """The scale and zero point of values that the host has quantised itself."""
    findings: tuple[Finding, ...]
    batch: int = 1

    def output(self, data: Array) -> Output:
        values, (height, width, channels) = _view(data, self.dtype), self.framing.shape
        length = height * (self.framing.stride or width) * channels
        starts = range(0, max(min(self.batch, len(values) // length), 1) * length, length)
        array = np.concatenate([self.framing.frame(values[start:]) for start in starts])
        if self.quantisation:
            scale, zero = self.quantisation
            array = (array.astype(np.float32) - np.float32(zero)) * np.float32(scale)
        return Output(array, self.framing.layout, self.pass_through, is_final=True)


def read_captures(header: Header, samples: Sequence[Array], held: str | None = None) -> CaptureReading:
    """`samples` are different pictures under this header's declaration. `held` is their type, if stated."""
    shape, taken = _refuse_unreadable(header)
    count = shape[0] * _row_stride(header, shape, taken) * shape[2]
    held = held or _held_type(header, samples, taken, (count, math.prod(shape)))
    stride = _row_stride(header, shape, held)
    count = shape[0] * stride * shape[2]
    skips = header.declared.pass_through or _is_native_int8(header)
    findings = []
    is_shifted = (held, taken) == ("int8", "uint8") and not skips
    if is_shifted:
        findings.append(faults.shifted_as_unsigned(header))
    elif held != taken:
        is_raw = header.declared.pass_through and held == "uint8"
        findings.append(faults.raw_pass_through(header) if is_raw else faults.wrong_type(header, taken, held))
        skips = header.declared.pass_through and not is_raw
    width = np.dtype(held).itemsize
    framing = _framing(header, [_view(each, held) for each in samples], shape, stride, findings)
    if framing is None:
        if header.bytes < header.declared.size:
            raise UnreadableError(
                f"has only {header.bytes:,} of the {header.declared.size:,} bytes that were declared: "
                "the rest is not memory that the application can read"
            )
        counts_values = width > 1 and header.declared.size in (count, math.prod(shape))
        short = faults.too_small(header, header.input.dims[0] * count * width, held, counts_values)
        if findings and held != taken:
            short = findings[0].model_copy(update={"fix": f"{findings[0].fix}\n{short.fix}"})
        raise faults.PartialBufferError(short)
    if framing.shape == shape:
        needed = header.input.dims[0] * shape[0] * (framing.stride or shape[1]) * shape[2] * width
        if header.declared.size < needed:
            findings.append(faults.too_small(header, needed, held, is_counted_in_values=False))
        elif header.result and not findings:
            findings.append(faults.refused(header))
    is_quantised = skips and held == taken and "int" in taken
    if is_quantised and not 0 < header.input.scale < math.inf:
        raise UnreadableError("holds quantised values, but the runtime gives no scale for them")
    quantisation = (header.input.scale, header.input.zp) if is_quantised else None
    quantisation = _SHIFTED if is_shifted else quantisation
    return CaptureReading(held, framing, skips, quantisation, tuple(findings), header.input.dims[0])


def _refuse_unreadable(header: Header) -> tuple[Shape, str]:
    """The input's shape, and the type that the runtime takes the bytes for."""
    shape, declared = header.input.image_shape, header.declared
    if shape is None:
        raise UnreadableError(f"is of an input of {list(header.input.dims)}, which takes no image")
    if not header.bytes:
        why = "its address cannot be read" if declared.size else "its size is declared as 0"
        raise UnreadableError(f"is empty: {why}")
    if (header.input.native_fmt if declared.pass_through else declared.fmt) == "nc1hwc2":
        raise UnreadableError("is in the NPU's own NC1HWC2 layout, which cannot be checked")
    taken = header.input.type if declared.pass_through else declared.type
    if taken == "other":
        raise UnreadableError("is declared with a type that holds no image. Set the struct's type")
    return shape, taken


def _is_native_int8(header: Header) -> bool:
    """Rockchip's zero-copy demos say that int8 is the model's own type, normalised and quantised outside."""
    return header.is_zero_copy and header.declared.type == header.input.type == "int8"


def _row_stride(header: Header, shape: Shape, dtype: str) -> int:
    height, width, channels = shape
    # w_stride is read-only, so the application's counts only where it is one that the runtime gave.
    given = (header.input.w_stride, header.input.native_w_stride)
    declared = header.declared.w_stride
    stride = max(declared if declared and declared in given else given[0] or given[1], width)
    if header.is_zero_copy:
        return stride
    is_sized_for_it = header.declared.size >= height * stride * channels * np.dtype(dtype).itemsize
    return stride if header.declared.pass_through and is_sized_for_it else width


def _held_type(header: Header, samples: Sequence[Array], taken: str, counts: tuple[int, int]) -> str:
    # Whatever the type, this many bytes are picture, and not what lies beyond the buffer.
    shown = find_dtype([each[: counts[1]] for each in samples]) or find_dtype(samples)
    if shown is None:
        sizes = {header.input.dims[0] * n * width: width for n in counts for width in _TYPES_BY_WIDTH}
        width = sizes.get(header.declared.size, np.dtype(taken).itemsize)
        # Spare room is no fault, and too little is sure to be one.
        return _TYPES_BY_WIDTH[width] if width < np.dtype(taken).itemsize else taken
    if (shown, taken) == ("uint8", "int8"):
        return shown if any(each[: counts[1]].max() > 127 for each in samples) else taken
    if (shown, taken) == ("int8", "uint8"):
        # Black print on white is smooth as int8 too, but has no mid-tones.
        mid_tones = max(((each >= 32) & (each < 224)).mean() for each in samples)
        return shown if mid_tones > _LEAST_MID_TONES else taken
    return taken if f"u{shown}" == taken else shown


def _framing(
    header: Header, samples: Sequence[Array], shape: Shape, stride: int, findings: list[Finding]
) -> Framing | None:
    """None where the values are only part of a picture."""
    height, width, channels = shape
    declared = header.input.native_fmt if header.declared.pass_through else header.declared.fmt
    layout: Layout = "nchw" if declared == "nchw" and channels > 1 else "nhwc"
    texture = find_texture([each[: math.prod(shape)] for each in samples]) if len(samples[0]) else None
    pitch = texture.pitch if texture else None
    is_interleaved = pitch in (width * channels, stride * channels)
    is_planar = pitch in (width, stride) and not is_interleaved
    if layout == "nchw" and (is_interleaved or (texture and not is_planar and texture.interleaved > 1)):
        findings.append(faults.interleaved_as_planes(header))
        layout = "nhwc"
    elif layout == "nchw" and not header.declared.pass_through:
        findings.append(faults.planes_to_normalise(header))
    if stride > width and pitch == (width if is_planar else width * channels):
        findings.append(faults.packed_rows(header, width, stride))
        stride = width
    framing = Framing(shape, layout, stride if stride > width else None, texture)
    is_whole = len(samples[0]) >= height * stride * channels
    if is_whole and (is_interleaved or is_planar or texture is None):
        return framing
    if (is_interleaved or is_planar) and _is_miscounted(header, shape):
        return None
    try:
        # A picture of another size, or with padded rows, which the diagnosis names.
        found = find_framing(samples, Stated(layout=layout), shape, "deploy")
    except UnreadableError:
        return framing if is_whole else None
    return framing if is_whole and found.shape == shape else replace(found, stride=None)


def _is_miscounted(header: Header, shape: Shape) -> bool:
    """Whether the size leaves out the type's width or the channels, and so is no lower picture's."""
    pixels = shape[0] * shape[1]
    return header.declared.size in (math.prod(shape), *(pixels * width for width in _TYPES_BY_WIDTH))


def _view(data: Array, dtype: str) -> Array:
    return data[: len(data) - len(data) % np.dtype(dtype).itemsize].view(dtype)
