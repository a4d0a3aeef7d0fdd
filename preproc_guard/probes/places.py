"""A probe whose every pixel says where it lies: red climbs along x, and green along y."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from preproc_guard.arrays import Array
from preproc_guard.probes.patterns import ramp
from preproc_guard.probes.probe import Probe, SourceSize

BLUE = 201
"""Tells the picture from any usual pad, and RGB from BGR."""


@dataclass(frozen=True)
class PlacesProbe(Probe):
    @classmethod
    def at(cls, size: SourceSize, folder: Path) -> "PlacesProbe":
        return cls("places", size, folder)

    @cached_property
    def _drawn(self) -> Array:
        pixels = np.full((self.size.height, self.size.width, 3), BLUE, np.uint8)
        pixels[..., 0], pixels[..., 1] = ramp(self.size.width), ramp(self.size.height)[:, None]
        return pixels


class PlacesJpeg(PlacesProbe):
    """For a program that reads nothing else. Its ramps are so gentle that they come through."""

    def path(self) -> Path:
        file = self.folder / f"{self.name}.jpg"
        if not file.exists():
            Image.fromarray(self.pixels()).save(file, quality=100, subsampling=0)
        return file
