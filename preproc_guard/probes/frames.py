"""Probes as camera frames."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.pixels.yuv import decode_frame, encode_frame
from preproc_guard.probes.patterns import PER_SIZE, SOLIDS, TINT, TINTS, draw
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.spec.camera import Camera
from preproc_guard.worker.images import InputImage

FRAME_PATTERNS = (*SOLIDS, *TINTS, TINT, *PER_SIZE)


def size_of(camera: Camera) -> SourceSize:
    return SourceSize(camera.size.width, camera.size.height)


@dataclass(frozen=True)
class FrameProbe(Probe):
    """A probe as it comes out of a camera's frame, so that a side that takes images sees the same pixels."""

    camera: Camera

    @cached_property
    def frame(self) -> Array:
        return encode_frame(draw(self.pattern, *self.size), self.camera)

    @cached_property
    def _drawn(self) -> Array:
        return decode_frame(self.frame.reshape(-1), self.camera)


@dataclass(frozen=True)
class CameraBuffer(InputImage):
    """A probe's frame, in a buffer of the size that the `declared` camera gives."""

    probe: FrameProbe
    declared: Camera

    @property
    def name(self) -> str:
        # A folder of dumps must not answer for a frame that its program never saw.
        return self.probe.name if self.probe.camera == self.declared else f"{self.probe.name}-rewritten"

    @property
    def is_frame(self) -> bool:
        return True

    def buffer(self) -> Array:
        rows, pitch = self.declared.buffer_shape
        content = self.probe.frame.reshape(-1)
        buffer = np.zeros(max(rows, -(-self.probe.camera.least_bytes // pitch)) * pitch, np.uint8)
        buffer[: len(content)] = content[: len(buffer)]
        return buffer.reshape(-1, pitch)

    def path(self) -> Path:
        file = self.probe.folder / f"{self.name}.{self.declared.format}"
        self.buffer().tofile(file)
        return file

    def pixels(self) -> Array:
        return self.probe.pixels()
