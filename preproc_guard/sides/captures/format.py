"""The capture file: a version line, a line of JSON, the buffer, and a CRC-32 of all three.

Each input of each frame is one `.rkcap` file, which appears whole or not at all. It is only parsed, never
executed. A file that is cut short, too long or changed is an error.

    line 1        `PREPROC-GUARD-CAPTURE 1`. The number is the format's version.
    line 2        A JSON object. The two lines take at most 8,192 bytes.
    buffer        `bytes` bytes
    last 4 bytes  zlib's CRC-32 of everything before, little-endian

The JSON's keys:

    name, model_file     The image's and the model's file names, percent-encoded, or empty
    run, time_ns, frame  An id of the process, the time since 1970, and the model's count of frames from 0
    model                The model's id: its CRC-32 and length
    call, result         `rknn_inputs_set` or `rknn_set_io_mem`, and what it returned (0 if it never did)
    bytes                How many bytes could be read
    declared             The application's type, fmt, pass_through, size, offset, w_stride and h_stride
    input                The runtime's index, name, dims, type, fmt, w_stride, zp, scale_bits (the
                         float32's bits), native_fmt and native_w_stride

Types and formats are lower-case words, such as `uint8` and `nhwc`, or `other`. Up to 32 inputs of a model
are recorded, with up to 128 MiB each. A bad address gives a short capture, and a full disk one warning.
"""

import io
import re
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from preproc_guard.arrays import CHANNEL_COUNTS, Array, Shape
from preproc_guard.errors import SideError

SUFFIX = ".rkcap"
MAGIC = b"PREPROC-GUARD-CAPTURE "
_VERSION = 1
_LONGEST_HEADER = 8192
_MOST_BYTES = 128 * 2**20
_CRC_BYTES = 4

TensorType = Literal["float32", "float16", "int8", "uint8", "int16", "uint16", "int32", "int64", "other"]
TensorFormat = Literal["nhwc", "nchw", "nc1hwc2", "other"]
_Unsigned = Annotated[int, Field(ge=0, lt=2**32)]
_Signed = Annotated[int, Field(ge=-(2**31), lt=2**31)]
_Text = Annotated[str, AfterValidator(unquote)]


class CaptureError(SideError):
    """Completes the sentence "The capture ..."."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)


class Declared(_Record):
    """What the application says of its buffer."""

    type: TensorType
    fmt: TensorFormat
    pass_through: bool
    size: _Unsigned
    offset: _Signed
    w_stride: _Unsigned
    h_stride: _Unsigned


class ModelInput(_Record):
    """What the runtime says of the input."""

    index: _Unsigned
    name: _Text
    dims: Annotated[tuple[_Unsigned, ...], Field(max_length=16)]
    type: TensorType
    fmt: TensorFormat
    w_stride: _Unsigned
    zp: _Signed
    scale_bits: _Unsigned
    native_fmt: TensorFormat
    native_w_stride: _Unsigned

    @property
    def scale(self) -> float:
        return float(struct.unpack("<f", struct.pack("<I", self.scale_bits))[0])

    @property
    def image_shape(self) -> Shape | None:
        """None for an input that takes no image."""
        if len(self.dims) != 4 or 0 in self.dims:
            return None
        shape = Shape.of_batch(self.dims, self.fmt == "nchw")
        return shape if shape.channels in CHANNEL_COUNTS else None


class Header(_Record):
    name: _Text
    run: Annotated[str, Field(pattern=r"^[0-9-]+$")]
    time_ns: Annotated[int, Field(ge=0)]
    frame: Annotated[int, Field(ge=0)]
    model: Annotated[str, Field(pattern=r"^[0-9a-f]{8}-[0-9]{1,20}$")]
    model_file: _Text
    call: Literal["rknn_inputs_set", "rknn_set_io_mem"]
    result: _Signed
    bytes: Annotated[int, Field(ge=0, le=_MOST_BYTES)]
    declared: Declared
    input: ModelInput

    @property
    def is_zero_copy(self) -> bool:
        return self.call == "rknn_set_io_mem"

    @property
    def model_copy_name(self) -> str:
        return f"model-{self.model}.rknn"

    @property
    def model_name(self) -> str:
        return self.model_file or self.model_copy_name


@dataclass(frozen=True, eq=False)
class Capture:
    file: Path
    header: Header
    data: Array
    """uint8."""


def load_capture(file: Path, content: bytes | None = None) -> Capture:
    try:
        with file.open("rb") if content is None else io.BytesIO(content) as stream:
            return parse_capture(stream.read(_LONGEST_HEADER + _MOST_BYTES + _CRC_BYTES + 1), file)
    except OSError as error:
        raise SideError(f"The capture {file} cannot be read: {error.strerror or error}.") from error
    except CaptureError as error:
        raise SideError(f"The capture {file} {error}.") from error


def parse_capture(content: bytes, file: Path) -> Capture:
    lines = re.match(re.escape(MAGIC) + rb"(\d{1,9})\n([^\n]*\n)?", content[:_LONGEST_HEADER])
    if lines is None:
        is_cut = (MAGIC + b"%d" % _VERSION).startswith(content)
        raise CaptureError("is cut short" if is_cut else "does not start as a capture does")
    if int(lines[1]) != _VERSION:
        raise CaptureError(
            f"has format version {int(lines[1])}, and this preproc-guard reads version {_VERSION}. "
            "Build the library again from `preproc-guard preload`"
        )
    if lines[2] is None:
        raise CaptureError("is cut short" if len(content) < _LONGEST_HEADER else "has a header with no end")
    try:
        header = Header.model_validate_json(lines[2])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "JSON"
        raise CaptureError(f"has a damaged header ({place}: {first['msg']})") from None
    end = lines.end() + header.bytes
    if len(content) != end + _CRC_BYTES:
        what = "is cut short" if len(content) < end + _CRC_BYTES else "is too long"
        raise CaptureError(f"{what}: its header promises {end + _CRC_BYTES:,} bytes. Copy it again")
    if zlib.crc32(memoryview(content)[:end]) != int.from_bytes(content[end:], "little"):
        raise CaptureError("is damaged: its checksum is wrong. Copy it again")
    # Copied, so that wider types can be viewed at their own alignment.
    return Capture(file, header, np.frombuffer(content[lines.end() : end], np.uint8))
