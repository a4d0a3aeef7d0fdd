"""Probes: a pattern at a source size, drawn and written only when a side asks."""

import io
import os
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from preproc_guard.arrays import Array
from preproc_guard.probes.patterns import EXIF, draw
from preproc_guard.worker.images import InputImage, encode_png


class SourceSize(NamedTuple):
    width: int
    height: int

    @classmethod
    def of(cls, image: Array) -> "SourceSize":
        return cls(image.shape[1], image.shape[0])

    def rotated(self) -> "SourceSize":
        return SourceSize(self.height, self.width)

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


BASE_SIZE = SourceSize(333, 500)
# Awkward sizes expose kernels and rounding rules that whole ratios hide.
STANDARD_SIZES = (
    BASE_SIZE,
    SourceSize(1829, 1031),
    SourceSize(709, 1013),
    SourceSize(1242, 375),
    SourceSize(299, 299),
    SourceSize(848, 592),  # Both sides are multiples of 16, which sends vendor demos down another path.
    SourceSize(600, 32),  # Wider than a text recogniser's input.
    SourceSize(101, 59),
)
# A time in the past, which any write replaces.
_UNTOUCHED = int(time.time()) - 2


@dataclass(frozen=True)
class Probe(InputImage):
    pattern: str
    size: SourceSize
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.pattern}-{self.size}"

    @property
    def has_tags(self) -> bool:
        return self.pattern == EXIF

    def path(self) -> Path:
        suffix, encode = (".jpg", rotated_jpeg) if self.pattern == EXIF else (".png", encode_png)
        file = self.folder / (self.name + suffix)
        if not file.exists() or file.stat().st_mtime != _UNTOUCHED:
            file.unlink(missing_ok=True)
            file.write_bytes(encode(self.pixels()))
            os.utime(file, (_UNTOUCHED, _UNTOUCHED))
        return file

    @property
    def mends_its_file(self) -> bool:
        return True

    def pixels(self) -> Array:
        return self._drawn

    @cached_property
    def _drawn(self) -> Array:
        return draw(self.pattern, *self.size)


_ORIENTATION_TAG = 0x0112
_TURN_CLOCKWISE = 6


def rotated_jpeg(rgb: Array) -> bytes:
    """A JPEG tagged as a phone tags a photo taken upright."""
    exif = Image.Exif()
    exif[_ORIENTATION_TAG] = _TURN_CLOCKWISE
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=95, exif=exif)
    return file.getvalue()
