"""The images of a bundle, read with numpy alone, since a board may have no image library."""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...worker.images import InputImage

_SIZE_AT, _DATA_AT = 16, 41


@dataclass(frozen=True)
class BundledImage(InputImage):
    file: Path
    plain: Path
    """Its stored pixels, as `encode_png` compresses them. For most probes this is `file`."""
    pitch: int | None = None
    """For a camera's frame, which `file` holds as raw bytes: how many there are in a row."""

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def has_tags(self) -> bool:
        return self.file != self.plain and not self.is_frame

    @property
    def is_frame(self) -> bool:
        return self.pitch is not None

    def path(self) -> Path:
        return self.file

    def buffer(self) -> Any:
        return np.fromfile(self.file, np.uint8).reshape(-1, self.pitch or 1)

    def pixels(self) -> Any:
        """A new uint8 RGB array."""
        content = self.plain.read_bytes()
        width, height = struct.unpack_from(">II", content, _SIZE_AT)
        rows = np.frombuffer(zlib.decompressobj().decompress(content[_DATA_AT:]), np.uint8)
        pixels = rows.reshape(height, -1)[:, 1:].copy()
        for row in range(1, height):  # Several times faster than cumsum, which walks down each column.
            pixels[row] += pixels[row - 1]
        return pixels.reshape(height, width, 3)
