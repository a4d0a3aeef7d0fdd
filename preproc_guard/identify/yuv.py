"""Checking a side that takes camera frames.

Its idea of the frame is found first. The probes are then written as it reads them, so that its other faults
show on a clean picture.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from preproc_guard.errors import SideError
from preproc_guard.findings.finding import Finding
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.measure.arrangement import find_arrangement, rearrange, roughness
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.measure.decoding import find_decoding
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.pixels.yuv import decode_frame
from preproc_guard.probes.frames import FRAME_PATTERNS, CameraBuffer, FrameProbe, size_of
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.probe import BASE_SIZE, Probe
from preproc_guard.sides.base import Failure, Side
from preproc_guard.sides.frames import FrameSide
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.fields import Size

_SMOOTH = 0.25
"""The most that a ramp's neighbours differ, for its spread, after a side that understood it."""
_MATRICES = {"bt601": "BT.601", "bt709": "BT.709"}
_RGA_FORMATS = {"nv12": "YCbCr_420_SP", "nv21": "YCrCb_420_SP"}


@dataclass(frozen=True)
class FrameReading:
    declared: Camera
    taken_for: Camera
    can_rewrite: bool
    """Whether the side answers frames other than the standard ones, which dumps cannot."""
    colors_fit: bool
    """Whether some known decoding gives its colours."""
    chroma_was_placed: bool

    def checked(self) -> Iterator[str]:
        if self.colors_fit:
            yield "the frame's matrix, range and chroma order"

    def gaps(self) -> Iterator[str]:
        yield f"Sources other than the spec's {size_of(self.declared)} frames."
        if not self.colors_fit:
            yield "The frame's matrix, range and chroma order: no known decoding gives deployment's colours."
        if not self.chroma_was_placed:
            yield "Where the chroma plane is read from: too little colour reaches the model."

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
    if mess(of_image) < _SMOOTH:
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


def study_frames(subject: ProbedSide, camera: Camera, folder: Path) -> FrameReading:
    def probes(patterns: tuple[str, ...], written_as: Camera) -> list[FrameProbe]:
        return [FrameProbe(pattern, size_of(camera), folder, written_as) for pattern in patterns]

    def ramp_roughness(written_as: Camera) -> float:
        (result,) = subject.run(probes(("ramp-x",), written_as))
        return roughness(result.image) if isinstance(result, Buffer) else np.inf

    # Rows read at another pitch shear the ramp, and nothing else can be measured until that is undone.
    width, rows = camera.size.width, {camera.padded.height, camera.size.height}
    pitches = {width + -width % alignment for alignment in (2, 16, 64)} - {camera.padded.width}
    others = [_with_stride(camera, height, pitch) for pitch in sorted(pitches) for height in sorted(rows)]
    written_as = min([camera, *others], key=lambda each: ramp_roughness(each) * (1 if each is camera else 2))
    buffers = subject.run_all(probes(FRAME_PATTERNS, written_as))
    smooth = [buffers[name].image for name in ("ramp-x", "ramp-y", "red")]
    steps = find_arrangement(smooth, buffers[HOLDOUT].image, subject.model)
    found = find_decoding({name: rearrange(each.image, steps) for name, each in buffers.items()}, written_as)
    taken_for, chroma_was_placed = found or (written_as, False)
    if taken_for.padded == camera.padded:
        taken_for = taken_for.model_copy(update={"stride": camera.stride})
    can_rewrite = taken_for == camera or bool(np.isfinite(ramp_roughness(taken_for)))
    return FrameReading(camera, taken_for, can_rewrite, found is not None, chroma_was_placed)


def _with_stride(camera: Camera, height: int, width: int) -> Camera:
    return camera.model_copy(update={"stride": Size(height=height, width=width)})


def frame_findings(reading: FrameReading, subject: ProbedSide, tolerance: float) -> Iterator[Finding]:
    ours, theirs = reading.declared, reading.taken_for
    scene = FrameProbe(HOLDOUT, size_of(ours), Path(), ours)

    def finding(code: str, field: str, summary: str, words: list[str], evidence: str, fix: str) -> Finding:
        alone = ours.model_copy(update={field: getattr(theirs, field)})
        frame = np.resize(CameraBuffer(scene, ours).buffer(), max(alone.least_bytes, ours.least_bytes))
        errors = decode_frame(frame, alone)[::3, ::3].astype(np.float32) - scene.pixels()[::3, ::3]
        size = DiffStats.of(errors, tolerance).over(int(np.prod(subject.model or errors.shape)))
        return Finding(
            code=code,
            severity="error" if size.is_error else "warning",
            summary=f"Deployment {summary}.",
            expected=words[0],
            observed=words[1],
            evidence=evidence,
            fix=fix,
            side=subject.name,
            size=size.figure(),
            location=subject.side.info.location,
        )

    colors = "Of the eight ways to decode a frame, that one gives its values for the solid colours."
    if ours.format != theirs.format:
        words = [ours.format.upper(), theirs.format.upper()]
        in_rga = _RGA_FORMATS[ours.format]
        fix = f"Decode as {words[0]}: cv2.COLOR_YUV2RGB_{words[0]}, or RK_FORMAT_{in_rga} in RGA."
        summary = f"reads {words[0]} frames as {words[1]}, which swaps U and V"
        yield finding("color-space.chroma-order", "format", summary, words, colors, fix)
    mode = f"IM_YUV_TO_RGB_{ours.matrix.upper()}_{'LIMIT' if ours.range == 'limited' else 'FULL'}"
    fix = (
        f"Decode as {_MATRICES[ours.matrix]}, {ours.range} range ({mode} in RGA, where librga has it). "
        "cv2.cvtColor always takes BT.601, limited range; `prepare` follows the spec."
    )
    if ours.matrix != theirs.matrix:
        words = [_MATRICES[ours.matrix], _MATRICES[theirs.matrix]]
        summary = f"decodes {words[0]} frames with the {words[1]} matrix"
        yield finding("color-space.matrix", "matrix", summary, words, colors, fix)
    if ours.range != theirs.range:
        words = [f"{ours.range} range", f"{theirs.range} range"]
        summary = f"decodes frames of {words[0]} as {words[1]}"
        yield finding("color-space.range", "range", summary, words, colors, fix)
    start = f"chroma = frame + {ours.padded.width} * {ours.padded.height}"
    if ours.padded.width != theirs.padded.width:
        words = [f"rows {camera.padded.width} bytes apart" for camera in (ours, theirs)]
        evidence = f"The ramp is sheared, and comes out whole when the frame has {words[1]}."
        fix = f"Step {ours.padded.width} bytes from row to row in both planes, with {start}."
        summary = f"reads the frame's {words[1]}, but they lie {ours.padded.width} apart"
        yield finding("stride.frame-rows", "stride", summary, words, evidence, fix)
    elif ours.padded.height != theirs.padded.height:
        words = [f"chroma from row {camera.padded.height}" for camera in (ours, theirs)]
        lag = 2 * (ours.padded.height - theirs.padded.height)
        evidence = (
            f"The colours lie {abs(lag)} source rows {'below' if lag > 0 else 'above'} their brightness."
        )
        summary = f"reads the {words[1]}, but that plane starts at row {ours.padded.height}"
        fix = f"{start};  /* the vertical stride, not the height */"
        yield finding("stride.chroma-plane", "stride", summary, words, evidence, fix)
