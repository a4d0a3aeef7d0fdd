"""Sampling nodes that place their samples elsewhere than training did, or may."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.spec.constants import number
from preproc_guard.targets.onnx.grouping import Cause, Hit
from preproc_guard.targets.onnx.resizes import GRIDS_FROM_OPSET, HALF_PIXEL, ResizedAxis, ResizeNode
from preproc_guard.targets.onnx.samplers import ROI_GRIDS_FROM_OPSET, SamplerNode
from preproc_guard.targets.onnx.values import dims_words

_NO_SHIFT = 1e-3
_SETTINGS = {
    "half_pixel": "F.interpolate(..., align_corners=False)",
    "align_corners": "F.interpolate(..., align_corners=True)",
    "asymmetric": "tf.compat.v1.image.resize_bilinear(..., align_corners=False)",
}
_ONE_TARGET = Cause(
    "model.resize-scales",
    "error",
    "A Resize must have either scales or sizes.",
    "one of the two, with the other left empty",
    "ONNX forbids both and neither, and onnxruntime refuses the node.",
    "Keep the one that training used, and set the other input's name to ''.",
)
_TRUNCATED = Cause(
    "model.resize-scales",
    "warning",
    "A Resize's scales do not give a whole size, so its output is truncated.",
    "scales that give whole sizes, or sizes",
    "It is right if training passed the same scale_factor. Code that passed size=, or a back end that works "
    "the scale out from the shapes, samples elsewhere or gives another size.",
    "F.interpolate(x, size=(height, width), ...)  # in training too",
)
_OLD_OPSET = Cause(
    "model.resize-grid",
    "warning",
    "A linear resize from PyTorch was exported at an opset that has only the asymmetric grid.",
    "half_pixel or align_corners, the grids that PyTorch has",
    "The shift is against half-pixel, PyTorch's default. State what training used with --expect-grid.",
    "torch.onnx.export(..., opset_version=17)",
)
_OLD_ROI = Cause(
    "model.roi-align",
    "warning",
    "Before opset 16, RoiAlign cannot express aligned=True.",
    "the alignment that training used",
    "It is right for aligned=False, or if the graph moves the boxes itself. torchvision exports aligned=True "
    "as this same node.",
    "torch.onnx.export(..., opset_version=16)",
)
_DEFAULT_ROI = Cause(
    "model.roi-align",
    "warning",
    "A RoiAlign relies on a default that changed at opset 16.",
    "a stated coordinate_transformation_mode",
    "It now equals aligned=True. If the model was raised from an older opset, it equalled aligned=False.",
    "Set coordinate_transformation_mode: half_pixel for aligned=True, output_half_pixel for aligned=False.",
)


@dataclass(frozen=True)
class GridShift:
    feature: float
    """In pixels of the node's input."""
    image: float | None
    """In pixels of the model's input, if the feature map spans it."""

    def __str__(self) -> str:
        image = "" if self.image is None else f", {self.image:.2f} input pixels"
        return f"up to {self.feature:.3f} feature pixels{image}"


@dataclass(frozen=True)
class GridAudit:
    opset: int
    is_from_pytorch: bool
    image_size: tuple[int | None, int | None]
    """Height and width."""
    expected: str | None
    """By its ONNX name."""

    def hits(self, sampler: SamplerNode) -> Iterator[Hit]:
        if sampler.resize:
            yield from self._target(sampler.resize)
            yield from self._grid(sampler.resize)
        elif sampler.step.op == "RoiAlign":
            yield from self._alignment(sampler)

    def shift(self, resize: ResizeNode) -> GridShift | None:
        """Of a linear node from the expected grid, or else from half-pixel."""
        if resize.mode != "linear" or resize.shape is None:
            return None
        return self._between(resize, resize.axes, self.expected or "half_pixel")

    def _target(self, resize: ResizeNode) -> Iterator[Hit]:
        if len(resize.given) != 1:
            yield Hit(_ONE_TARGET, resize.step, " and ".join(resize.given) or "neither")
        elif resize.given == ("scales",) and (cut := [axis for axis in resize.axes if axis.is_truncated]):
            sums = dict.fromkeys(
                f"{axis.before} * {number(axis.scale or 0)} gives {axis.after}" for axis in cut
            )
            sized = [
                ResizedAxis(a.index, a.before, a.after, (a.after or 0) / (a.before or 1)) for a in resize.axes
            ]
            drift = self._between(resize, sized, resize.grid)
            moved = f": {drift} from size=" if drift and drift.feature > _NO_SHIFT else ""
            yield Hit(_TRUNCATED, resize.step, ", ".join(sums) + moved)

    def _grid(self, resize: ResizeNode) -> Iterator[Hit]:
        if resize.mode != "linear":
            return
        shift = self.shift(resize)
        family = "half_pixel" if resize.grid in HALF_PIXEL else resize.grid
        if shift.feature <= _NO_SHIFT if shift else family == self.expected:
            return
        if self.expected:
            cause = self._departure(self.expected, resize)
        elif self.opset < GRIDS_FROM_OPSET and self.is_from_pytorch:
            cause = _OLD_OPSET
        else:
            return
        first = resize.step.inputs[0]
        shapes = f"{dims_words(first.shape if first else None)} to {dims_words(resize.shape)}"
        observed = f"{resize.grid}, {shapes}: {shift or 'the shift depends on sizes that are not known'}"
        yield Hit(cause, resize.step, observed, (shift.image or shift.feature) if shift else 0.0)

    def _departure(self, expected: str, resize: ResizeNode) -> Cause:
        evidence = "Each shift is the furthest that a sample moves along one axis."
        if resize.shrinks:
            evidence += " The node shrinks, and --expect-grid speaks only for upsampling."
        fix = f"Export from {_SETTINGS[expected]}, or set coordinate_transformation_mode to {expected}."
        if self.opset < GRIDS_FROM_OPSET:
            fix = f"Export at opset 11 to 19: opset {self.opset} has only the asymmetric grid."
        return Cause(
            "model.resize-grid",
            "warning" if resize.shrinks else "error",
            "A linear resize samples on another grid than training used.",
            f"{expected}, as in {_SETTINGS[expected]}",
            evidence,
            fix,
        )

    def _between(
        self, resize: ResizeNode, others: Sequence[ResizedAxis], other_grid: str
    ) -> GridShift | None:
        in_features, in_image = [0.0], [0.0]
        is_channels_last = [axis.index for axis in resize.axes] == [1, 2]
        spans = dict(zip((1, 2) if is_channels_last else (2, 3), self.image_size, strict=True))
        for axis, other in zip(resize.axes, others, strict=True):
            own, wanted = axis.positions(resize.grid), other.positions(other_grid)
            if own is None or wanted is None:
                return None
            in_features.append(float(np.abs(own - wanted).max()))
            if (span := spans.get(axis.index)) and axis.before and len(resize.shape or ()) == 4:
                in_image.append(in_features[-1] * span / axis.before)
        return GridShift(max(in_features), max(in_image) if len(in_image) == len(in_features) else None)

    def _alignment(self, sampler: SamplerNode) -> Iterator[Hit]:
        if sampler.step.attribute("coordinate_transformation_mode") is None:
            scale = float(sampler.settings["spatial_scale"])
            shift = GridShift(0.5, 0.5 / scale if scale > 0 else None)
            grid = sampler.settings["coordinate_transformation_mode"]
            cause = _OLD_ROI if self.opset < ROI_GRIDS_FROM_OPSET else _DEFAULT_ROI
            yield Hit(cause, sampler.step, f"{grid}: {shift} from the other alignment", shift.image or 0.0)
