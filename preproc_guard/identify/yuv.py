"""The front end for a side that takes camera frames.

Its idea of the frame is found first. The probes are then written as it reads them, so that its other faults
show on a clean picture.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from preproc_guard.errors import SideError
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.arrangement import find_arrangement, rearrange, roughness
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.measure.decoding import find_decoding
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.probes.frames import FRAME_PATTERNS, FrameProbe, size_of
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.probe import BASE_SIZE, Probe
from preproc_guard.sides.base import Failure, FrameSide, Side
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.fields import Size


@dataclass(frozen=True)
class FrameReading:
    declared: Camera
    taken_for: Camera
    can_rewrite: bool
    """Whether the side answers frames other than the standard ones, which dumps cannot."""
    colors_fit: bool
    """Whether some known decoding gives its colours."""
    chroma_was_placed: bool

    @property
    def is_misread(self) -> bool:
        return self.taken_for != self.declared

    @property
    def hides_the_rest(self) -> bool:
        return self.is_misread and not self.can_rewrite


def takes_frames(side: Side, camera: Camera, folder: Path) -> bool:
    """A side may take images even where the spec names a camera, and code that reads bytes takes anything."""

    def mess(result: Buffer | Failure) -> float:
        if isinstance(result, Failure):
            return np.inf
        return roughness(result.image) / (float(np.nanstd(result.image[::4, ::4], axis=(0, 1)).mean()) + 1e-9)

    as_images, as_frames = ProbedSide("deploy", side), ProbedSide("deploy", FrameSide(side, camera))
    frame = FrameProbe("ramp-x", size_of(camera), folder, camera)
    (of_image,) = as_images.run([Probe("ramp-x", BASE_SIZE, folder)])
    if mess(of_image) < tolerances.SMOOTH_RAMP:
        return False
    (of_frame,) = as_frames.run([frame])
    if isinstance(of_image, Failure) and isinstance(of_frame, Failure):
        if isinstance(as_images.run([frame])[0], Failure):
            raise SideError(
                f"{side.info.label} takes neither the spec's {camera.format} frames nor images.\n"
                f"On a frame: {of_frame.reason}\nOn an image: {of_image.reason}"
            )
        return False
    return mess(of_frame) < 2 * mess(of_image)


def study_frames(side: Side, camera: Camera, folder: Path) -> FrameReading:
    probed = ProbedSide("deploy", side)

    def probes(patterns: tuple[str, ...], written_as: Camera) -> list[FrameProbe]:
        return [FrameProbe(pattern, size_of(camera), folder, written_as) for pattern in patterns]

    def ramp_roughness(written_as: Camera) -> float:
        (result,) = probed.run(probes(("ramp-x",), written_as))
        return roughness(result.image) if isinstance(result, Buffer) else np.inf

    # Rows read at another pitch shear the ramp, and nothing else can be measured until that is undone.
    width, rows = camera.size.width, {camera.padded.height, camera.size.height}
    pitches = {width + -width % alignment for alignment in (2, 16, 64)} - {camera.padded.width}
    others = [_with_stride(camera, height, pitch) for pitch in sorted(pitches) for height in sorted(rows)]
    written_as = min([camera, *others], key=lambda each: ramp_roughness(each) * (1 if each is camera else 2))
    buffers = probed.run_all(probes(FRAME_PATTERNS, written_as))
    smooth = [buffers[name].image for name in ("ramp-x", "ramp-y", "red")]
    steps = find_arrangement(smooth, buffers[HOLDOUT].image, side.info.model_shape)
    found = find_decoding({name: rearrange(each.image, steps) for name, each in buffers.items()}, written_as)
    taken_for, chroma_was_placed = found or (written_as, False)
    if taken_for.padded == camera.padded:
        taken_for = taken_for.model_copy(update={"stride": camera.stride})
    can_rewrite = taken_for == camera or bool(np.isfinite(ramp_roughness(taken_for)))
    return FrameReading(camera, taken_for, can_rewrite, found is not None, chroma_was_placed)


def _with_stride(camera: Camera, height: int, width: int) -> Camera:
    return camera.model_copy(update={"stride": Size(height=height, width=width)})
