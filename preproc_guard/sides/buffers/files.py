"""Telling what kind of file a dump is, by its content, and loading it.

- `.npy` has its own type and shape. A flat array is shaped as raw bytes are. Pickles are never loaded.
- PNG, BMP, PPM, PGM and TIFF are NHWC, with the file's red as the first channel. JPEG is refused, since it
  changes pixels.
- Text holds decimal or `0x` numbers between spaces, commas, semicolons or brackets. `#` starts a comment.
  A header and an index column are skipped, and decimal commas work between semicolons. The count must fit
  the model, unless `--dump-size` is given.
- Raw bytes are in this machine's byte order. Their type, channels and row length come from their content
  and the model's shape. Unused bytes at the end are no fault, but packed rows in a buffer that is sized
  for padded ones are. A picture of another size is a `geometry` error if the probes come out whole at that
  size. A training side's bytes are read in whichever layout they show.

A file may have up to 256 MiB.
"""

import io
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image, UnidentifiedImageError

from preproc_guard.arrays import Array
from preproc_guard.errors import SideError
from preproc_guard.sides.buffers.text_dumps import read_numbers
from preproc_guard.sides.captures.format import MAGIC, Capture, load_capture
from preproc_guard.text import decode_text
from preproc_guard.worker.programs import MAX_DUMP_BYTES, TOO_LARGE

_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".log")
_PRINTABLE = bytes(range(32, 127)) + b"\t\r\n"
_LOSSLESS_IMAGE = re.compile(rb"\x89PNG\r\n|II\*\0|MM\0\*|P[2356]\s+(#.*\s+)*\d+\s+\d+\s+(#.*\s+)*\d+\s")
_IMAGE_MODES = ("L", "RGB", "RGBA", "F")

DumpKind = Literal["array", "image", "values", "text", "bytes"]


@dataclass(frozen=True)
class Dump:
    kind: DumpKind
    """An array or an image has a shape. Values have only a type, and text and bytes have neither."""
    data: Array
    capture: Capture | None = None
    """For bytes that were recorded with their declaration."""


class UnreadableError(SideError):
    """Completes the sentence "The dump ..."."""


def load_dump(path: Path) -> Dump:
    return read_dump(_read(path), path)


def read_dump(content: bytes, path: Path = Path("output")) -> Dump:
    if not content:
        raise UnreadableError("is empty")
    if content.startswith(MAGIC):
        capture = load_capture(path, content)
        return Dump("bytes", capture.data, capture)
    if content.startswith(b"\x93NUMPY"):
        array = _npy(content)
        is_flat = sum(side > 1 for side in array.shape) <= 1
        return Dump("values", array.ravel()) if is_flat else Dump("array", array)
    if _LOSSLESS_IMAGE.match(content[:1024]) or content[:6] == b"BM" + len(content).to_bytes(4, "little"):
        return Dump("image", _image(content))
    if content.startswith(b"\xff\xd8\xff") and content.endswith(b"\xff\xd9"):
        raise UnreadableError("is a JPEG, whose compression changes the pixels. Write raw bytes, .npy or PNG")
    if content.startswith(b"PK\x03\x04"):
        raise UnreadableError("is an archive, as .npz and .pt are. Save the one array with numpy.save")
    if path.suffix.lower() in _TEXT_SUFFIXES or _looks_like_numbers(content):
        return Dump("text", _numbers(content))
    return Dump("bytes", np.frombuffer(content, np.uint8))


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableError("is not a file")
        if path.stat().st_size > MAX_DUMP_BYTES:
            raise UnreadableError(TOO_LARGE)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror or error}") from error


def _npy(content: bytes) -> Array:
    """The header is read first, so that a damaged one allocates nothing."""
    file = io.BytesIO(content)
    npy: Any = np.lib.format  # Not annotated in every numpy.
    try:
        major, _ = npy.read_magic(file)
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, _, dtype = read(file)
    except Exception as error:  # numpy's parser raises many types on damaged text.
        raise UnreadableError("is a .npy file with a damaged header") from error
    if dtype.kind not in "uifb":
        raise UnreadableError(f"holds values of type {dtype}, not numbers. Pickled objects are never loaded")
    if min(shape, default=0) < 1:
        raise UnreadableError(f"holds an array of shape {shape}, which is no image")
    if math.prod(shape) * dtype.itemsize > len(content) - file.tell():
        raise UnreadableError(f"is cut short: it does not hold the {dtype} array of {shape} that it declares")
    array: Array = np.load(io.BytesIO(content), allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)


def _image(content: bytes) -> Array:
    """Height x width x channels, as stored."""
    try:
        with Image.open(io.BytesIO(content)) as image:
            if image.width * image.height > MAX_DUMP_BYTES // 4:
                raise ValueError(f"it {TOO_LARGE} when decoded")
            if image.mode not in (*_IMAGE_MODES, "P"):
                raise ValueError(f"its mode is {image.mode}, and 8-bit grey, RGB or RGBA is needed")
            pixels = np.asarray(image.convert("RGB") if image.mode == "P" else image)
            return pixels.reshape(image.height, image.width, -1)
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        reason = "it is damaged" if isinstance(error, UnidentifiedImageError) else error
        raise UnreadableError(f"is an image that cannot be read: {reason}") from error


def _looks_like_numbers(content: bytes) -> bool:
    """The pixels of a flat colour can be printable too, but they repeat with no separator."""
    if content[:256].translate(None, _PRINTABLE) or content.translate(None, _PRINTABLE):
        return False
    return re.search(rb"\d", content) is not None and re.search(rb"[\s,;]", content) is not None


def _numbers(content: bytes) -> Array:
    try:
        return read_numbers(decode_text(content))
    except ValueError as error:
        raise UnreadableError(f"is text {error}") from None
