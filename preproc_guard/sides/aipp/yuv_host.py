"""A host that gives YUV 4:2:0: how it encodes colours, and the fine colour that the format drops.

The host gives height * 3 / 2 rows, or the same bytes flat. Its matrix, range and chroma order are measured
with solid colours. To keep the loss of fine colour apart from faults, each coloured image also passes
through the host as three grey ones. Dumps cannot be asked again, so the spec's own picture stands in where
it has the dump's luma. With no spec, or another picture, the loss shows as `unexplained`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.pixels.yuv import encode_frame
from preproc_guard.probes.frames import CameraBuffer, FrameProbe
from preproc_guard.probes.patterns import HOLDOUT, PRIMARIES, SOLIDS
from preproc_guard.probes.probe import Probe
from preproc_guard.sides.aipp.own_host import SpecPixels
from preproc_guard.sides.base import Output, Side
from preproc_guard.spec.model import Spec
from preproc_guard.targets.aipp.config import Op
from preproc_guard.targets.aipp.decoding import (
    Encoding,
    Packing,
    decoding_faults,
    measure_packing,
    output_color,
)
from preproc_guard.targets.aipp.feeding import feed
from preproc_guard.targets.aipp.fields import YUV, FieldValue
from preproc_guard.targets.aipp.stage import gives_gray, unpack_yuv
from preproc_guard.worker.images import InputImage, encode_png

_SWATCHES = ("grey40", "grey215", *PRIMARIES)
_COLORED = (HOLDOUT, *PRIMARIES)
_REACH = np.ones((7, 7), np.uint8)
"""The pixels that a chroma sample may have been made from."""
_ROUNDING = 2.0
_UNKNOWN = NotChecked(
    Topic.COLOR, "AIPP's matrix on its own: how the host encodes its frames could not be measured."
)
_RESTORED = NotChecked(
    Topic.COLOR, "What YUV 4:2:0 does to fine colour: that loss is left out of the findings and the figures."
)
_KEPT = NotChecked(
    Topic.COLOR, "Whether a difference in fine colour is only the loss that YUV 4:2:0 always brings."
)


class YuvHost:
    def __init__(
        self, host: Side, op: Op, example: InputImage, spec: Spec | None, channels: int | None
    ) -> None:
        """`example` is something that the host answers."""
        self._host, self._spec, self._op = host, spec, op.changed({"input_format": YUV})
        self._is_gray = gives_gray(self._op, channels)
        self._packing = self._measure(example)
        self.findings: list[Finding] = []
        self.gaps: list[NotChecked] = []
        self.fixed: dict[str, FieldValue] = {}
        """The fields that undo the findings."""
        if self._packing is None:
            self.gaps.append(_UNKNOWN)
            return
        if self._packing.is_planar:
            self.findings.append(_planar_fault(op))
        encoding, wanted = self._packing.encoding, spec.color if spec else None
        if op.format != YUV:
            # A config that was never meant for frames has no matrix to judge.
            self.fixed = encoding.fields(wanted or ("gray" if self._is_gray else "rgb"))
        elif self._can_judge_matrix(spec):
            origin = f"The host's frames of solid colours are {encoding}."
            if faults := list(decoding_faults(op, encoding, wanted, origin)):
                self.findings += faults
                self.fixed = encoding.fields(output_color(op, encoding, wanted))

    def unpack(self, source: InputImage, frame: Array) -> Array:
        """HxWx3. Colour is at full resolution where the host can be asked for it."""
        image = unpack_yuv(frame, is_planar=bool(self._packing and self._packing.is_planar))
        probe = source.probe if isinstance(source, CameraBuffer) else source
        if self._is_gray or (isinstance(probe, Probe) and probe.pattern not in _COLORED):
            return image
        restored = self._restore(source, image)
        if (gap := _KEPT if restored is None else _RESTORED) not in self.gaps:
            self.gaps.append(gap)
        return image if restored is None else restored

    def _can_judge_matrix(self, spec: Spec | None) -> bool:
        if not self._is_gray:
            # Without a spec, the model may have been trained on YUV.
            return bool(self._op["csc_switch"] or spec)
        # A grey model's range may be stretched by the mean and factor instead.
        mean, factor = self._op.constants(1)
        return spec is not None and bool(
            abs(mean[0] - spec.mean_values[0]) < 1 and abs(factor[0] * spec.std_values[0] - 1) < 0.01
        )

    def _measure(self, example: InputImage) -> Packing | None:
        solids: list[InputImage]
        if isinstance(example, CameraBuffer):
            framed = replace(example.probe, camera=example.declared)
            solids = [CameraBuffer(replace(framed, pattern=name), example.declared) for name in _SWATCHES]
        elif isinstance(example, Probe):
            solids = [replace(example, pattern=name) for name in _SWATCHES]
        else:
            return None
        frames = self._frames(solids)
        colors = np.array([SOLIDS[name] for name in _SWATCHES], float)
        return measure_packing(colors, frames) if frames else None

    def _frames(self, images: Sequence[InputImage]) -> list[Array] | None:
        results = self._host.run(images)
        fed = [feed(self._op, each.array, None) if isinstance(each, Output) else None for each in results]
        frames = [each.image for each in fed if each and each.op.format == YUV]
        return frames if len(frames) == len(images) and len({each.shape for each in frames}) == 1 else None

    def _restore(self, source: InputImage, image: Array) -> Array | None:
        if self._packing is None:
            return None
        encoding = self._packing.encoding
        rgb = self._channel_by_channel(source, encoding)
        rgb = self._by_the_spec(source) if rgb is None else rgb
        if rgb is None or rgb.shape != image.shape:
            return None
        full = encoding.encode(rgb[..., ::-1] if self._packing.swaps_red_and_blue else rgb).astype(np.float32)
        if np.abs(full - image)[..., 0].mean() > _ROUNDING:
            return None
        if np.abs(full - image).max() <= _ROUNDING:
            return image
        # What halving cannot have caused stays in the picture, for the diagnosis to find.
        low, high = cv2.erode(full, _REACH), cv2.dilate(full, _REACH)
        low[..., 0] = high[..., 0] = full[..., 0]
        excess = image - np.clip(image, low, high)
        allowed = _ROUNDING + _chroma_grain(source) * (high - low > _ROUNDING)
        return np.asarray(full + np.where(np.abs(excess) > allowed, excess, 0))

    def _channel_by_channel(self, source: InputImage, encoding: Encoding) -> Array | None:
        """Luma keeps every pixel, so R, G and B each pass through the host as a grey image."""
        with TemporaryDirectory(prefix="preproc-guard-") as folder:
            frames = self._frames([_plane_of(source, channel, Path(folder)) for channel in range(3)])
        return encoding.levels(np.dstack(frames)[: len(frames[0]) * 2 // 3]) if frames else None

    def _by_the_spec(self, source: InputImage) -> Array | None:
        """For dumps, which cannot be asked again. It counts only if it has the host's own luma."""
        if self._spec is None:
            return None
        (result,) = SpecPixels(self._spec).run([source.probe if isinstance(source, CameraBuffer) else source])
        if not isinstance(result, Output):
            return None
        return result.array[0, :, :, :: -1 if self._spec.color == "bgr" else 1]


def _chroma_grain(source: InputImage) -> float:
    """A host that shrinks a frame's planes apart samples its chroma elsewhere than its luma."""
    if not isinstance(source, CameraBuffer):
        return 0.0
    camera = source.probe.camera
    plane = source.probe.frame[camera.padded.height :][: camera.size.height // 2, : camera.size.width]
    steps = np.abs(plane[:, 2:].astype(np.int16) - plane[:, :-2])
    return float(np.quantile(steps, 0.95)) if steps.size else 0.0


@dataclass(frozen=True)
class _Plane(InputImage):
    """One channel of an image, as a grey image."""

    whole: InputImage
    channel: int
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.whole.name}-channel{self.channel}"

    def path(self) -> Path:
        file = self.folder / f"{self.name}.png"
        file.write_bytes(encode_png(self.pixels()))
        return file

    def pixels(self) -> Array:
        return np.array(self.whole.pixels()[:, :, [self.channel] * 3], order="C")


@dataclass(frozen=True)
class _FramePlane(FrameProbe):
    plane: _Plane

    @property
    def name(self) -> str:
        return self.plane.name

    @cached_property
    def frame(self) -> Array:
        return encode_frame(self.plane.pixels(), self.camera)


def _plane_of(source: InputImage, channel: int, folder: Path) -> InputImage:
    plane = _Plane(source, channel, folder)
    if not isinstance(source, CameraBuffer):
        return plane
    probe = source.probe
    return CameraBuffer(_FramePlane(probe.pattern, probe.size, folder, probe.camera, plane), source.declared)


def _planar_fault(op: Op) -> Finding:
    return op.finding(
        "color-space.chroma-order",
        ["input_format"],
        f"Deployment writes U and V as separate planes, but {YUV} interleaves them.",
        "semi-planar, as NV12",
        "planar, as I420",
        "For a solid colour, the chroma's first half holds one value, and its second half another.",
        "frame[h:] = frame[h:].reshape(2, -1).T.reshape(-1, w)  # after cv2.COLOR_BGR2YUV_I420",
    )
