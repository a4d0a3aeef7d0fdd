"""`color-space` and `stride`: a side that takes a camera's frames for another kind."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from preproc_guard.compare.differences import Difference, FrameDifference, FramePart
from preproc_guard.compare.pair import Pair
from preproc_guard.identify.yuv import FrameReading
from preproc_guard.pixels.yuv import decode_frame
from preproc_guard.probes.frames import CameraBuffer, FrameProbe, size_of
from preproc_guard.probes.patterns import HOLDOUT

_CODES: dict[FramePart, str] = {
    "format": "color-space.chroma-order",
    "matrix": "color-space.matrix",
    "range": "color-space.range",
    "rows": "stride.frame-rows",
    "chroma": "stride.chroma-plane",
}


def find_frame_faults(pair: Pair, reading: FrameReading) -> Iterator[Difference]:
    ours, theirs = reading.declared, reading.taken_for
    stride: FramePart = "rows" if ours.padded.width != theirs.padded.width else "chroma"
    scene = FrameProbe(HOLDOUT, size_of(ours), Path(), ours)
    for part, code in _CODES.items():
        name = "stride" if part == stride else part
        if getattr(ours, name, None) != getattr(theirs, name, None):
            alone = ours.model_copy(update={name: getattr(theirs, name)})
            frame = np.resize(CameraBuffer(scene, ours).buffer(), max(alone.least_bytes, ours.least_bytes))
            errors = decode_frame(frame, alone)[::3, ::3].astype(np.float32) - scene.pixels()[::3, ::3]
            yield FrameDifference(
                code, pair.stats_over_all(errors), declared=ours, taken_for=theirs, part=part
            )
