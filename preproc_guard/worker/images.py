"""An image to feed a side, and its files. Only numpy is used, since a board may have no image library."""

from __future__ import annotations

import os
import shutil
import struct
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .errors import NoAnswerError

_UP_FILTER = 2
_PIXELS_PER_METRE = 3780  # 96 dpi, as Pillow writes it.


class InputImage(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """The stem of its file."""

    @abstractmethod
    def path(self) -> Path:
        """A file that holds it."""

    @abstractmethod
    def pixels(self) -> Any:
        """uint8 RGB, height x width x 3. Shared, so copy before lending."""

    @property
    def has_tags(self) -> bool:
        """Whether its file may say more than its pixels do."""
        return False

    @property
    def is_frame(self) -> bool:
        return False

    @property
    def mends_its_file(self) -> bool:
        """Whether `path` notices a change to the file, and writes it again."""
        return False

    def buffer(self) -> Any:
        """A camera frame's rows of bytes."""
        raise NoAnswerError("it takes camera frames")


def lend(image: InputImage, folder: Path, name: str | None = None) -> Path:
    """A copy that the user's code is free to change. Its folder keeps its name, which may be a class's."""
    source = Path(os.path.abspath(image.path()))
    # OpenCV crashes on a name that is not Unicode.
    copy = folder / (name or f"{source.parent.name or '.'}/{source.name}".encode(errors="replace").decode())
    copy.parent.mkdir(exist_ok=True)
    copy.unlink(missing_ok=True)
    if image.mends_its_file:
        with suppress(OSError):
            os.link(source, copy)
            return copy
    try:
        return Path(shutil.copyfile(source, copy))
    except (FileNotFoundError, PermissionError) as error:
        raise NoAnswerError(f"Cannot read the image {source}: {error.strerror}.") from error


def encode_png(rgb: Any, level: int = 0) -> bytes:
    """Compressed, each row is its difference from the one above, which in a probe is nearly constant.

    The libraries' encoders search for a filter even at level 0, which is ten times slower.
    """
    height, width, _ = rgb.shape
    flat = rgb.reshape(height, -1)
    rows = np.empty((height, 1 + 3 * width), np.uint8)
    rows[:, 0], rows[:, 1:] = _UP_FILTER if level else 0, flat
    if level:
        rows[1:, 1:] -= flat[:-1]
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, data in ((b"IHDR", header), (b"IDAT", zlib.compress(rows.data, level)), (b"IEND", b"")):
        crc = zlib.crc32(data, zlib.crc32(kind))
        parts += [struct.pack(">I", len(data)), kind, data, struct.pack(">I", crc)]
    return b"".join(parts)


def other_order(pixels: Any) -> Any:
    """A copy with red and blue exchanged. numpy is slower at copying a reversed view."""
    return np.stack([pixels[..., channel] for channel in (2, 1, 0)], axis=-1)


def _ppm(rgb: Any) -> bytes:
    return b"P6\n%d %d\n255\n" % (rgb.shape[1], rgb.shape[0]) + bytes(rgb.tobytes())


def _bmp(rgb: Any) -> bytes:
    height, width, _ = rgb.shape
    rows = np.pad(rgb[::-1, :, ::-1].reshape(height, -1), ((0, 0), (0, -3 * width % 4)), mode="constant")
    picture = struct.pack("<IiiHHIIii8x", 40, width, height, 1, 24, 0, rows.size, *[_PIXELS_PER_METRE] * 2)
    return struct.pack("<2sI4xI", b"BM", 54 + rows.size, 54) + picture + bytes(rows.tobytes())


PLAIN_FORMATS: dict[str, Callable[[Any], bytes]] = {
    "ppm": _ppm,
    "bmp": _bmp,
    "rgb": lambda rgb: rgb.tobytes(),
    "bgr": lambda rgb: other_order(rgb).tobytes(),
}
"""For programs with no decoder, by the file's suffix."""
