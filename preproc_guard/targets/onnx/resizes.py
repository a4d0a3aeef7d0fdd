"""A Resize or Upsample node under its opset's rules: what it is set to, and where it samples.

Upsample (opsets 7 to 9) and Resize at opset 10 always use the asymmetric grid. Their nearest mode rounds
down, but Resize rounds up when it shrinks, as in onnxruntime. From opset 11 the defaults are `half_pixel`
and `round_prefer_floor`.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.targets.onnx.values import GraphDims, Step, Value

GRIDS_FROM_OPSET = 11
HALF_PIXEL = ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")
_MODES = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "cubic": "cubic"}
_LONGEST_AXIS = 1 << 20
Origin = Literal["constant", "shape", "data"]


@dataclass(frozen=True)
class ResizedAxis:
    index: int
    before: int | None
    after: int | None
    scale: float | None
    """The one that places the samples. With `scales` it may differ from after / before."""

    @property
    def is_truncated(self) -> bool:
        if self.before is None or self.after is None or self.scale is None:
            return False
        return abs(self.before * self.scale - self.after) > 1e-3

    def positions(self, grid: str) -> Array | None:
        """Where each output pixel samples the input, in input pixels. None where that is not known."""
        before, after, scale = self.before, self.after, self.scale
        if before == 1:
            return np.zeros(after or 1)
        if not before or not after or not scale:
            return None
        pixels = np.arange(after, dtype=np.float64)
        centred = (pixels + 0.5) / scale - 0.5
        positions = {
            "half_pixel": centred,
            "pytorch_half_pixel": centred * (after > 1),
            "half_pixel_symmetric": centred + before / 2 * (1 - after / (scale * before)),
            "tf_half_pixel_for_nn": centred + 0.5,
            "align_corners": pixels * (before - 1) / max(after - 1, 1),
            "asymmetric": pixels / scale,
        }.get(grid)
        return None if positions is None else np.clip(positions, 0, before - 1)


@dataclass(frozen=True)
class ResizeNode:
    step: Step
    mode: str
    grid: str
    nearest_mode: str
    cubic_coeff_a: float
    antialias: bool
    exclude_outside: bool
    given: tuple[str, ...]
    """Which of "scales" and "sizes" it has. Exactly one is valid."""
    origin: Origin
    shape: GraphDims | None
    """Of its output."""
    axes: tuple[ResizedAxis, ...]
    """Those that it resizes, or may."""

    @property
    def shrinks(self) -> bool:
        return any(axis.scale is not None and axis.scale < 1 for axis in self.axes)


def resized_shape(step: Step, opset: int) -> GraphDims | None:
    return read_resize(step, opset).shape


def read_resize(step: Step, opset: int) -> ResizeNode:
    """Raises ValueError for settings that no runtime accepts."""
    has_grids = step.op == "Resize" and opset >= GRIDS_FROM_OPSET
    scales, sizes = (step.input(2), step.input(3)) if has_grids else (step.input(1), None)
    if (listed := step.attribute("scales")) is not None:
        scales = Value(None, varies=False, compute=lambda: np.array(listed, np.float32))
    if (mode := step.attribute("mode", "nearest")) not in _MODES:
        raise ValueError(f"there is no mode {mode}")
    target = sizes or scales
    every_axis = _axes(step, target.content if target else None, by_size=sizes is not None)
    axes = tuple(axis for axis in every_axis or () if axis.scale != 1)
    # Before opset 11 the rounding is unspecified. This is onnxruntime's.
    old_rounding = "ceil" if any(axis.scale and axis.scale < 1 for axis in axes) else "floor"
    return ResizeNode(
        step=step,
        mode=_MODES[mode],
        grid=step.attribute("coordinate_transformation_mode", "half_pixel" if has_grids else "asymmetric"),
        nearest_mode=step.attribute("nearest_mode", "round_prefer_floor" if has_grids else old_rounding),
        cubic_coeff_a=step.attribute("cubic_coeff_a", -0.75),
        antialias=bool(step.attribute("antialias", 0)),
        exclude_outside=bool(step.attribute("exclude_outside", 0)),
        given=tuple(name for name, value in (("scales", scales), ("sizes", sizes)) if value),
        origin="data"
        if target and target.varies
        else "shape"
        if target and target.from_shape
        else "constant",
        shape=None if every_axis is None else tuple(axis.after for axis in every_axis),
        axes=axes,
    )


def _axes(step: Step, numbers: Array | None, *, by_size: bool) -> list[ResizedAxis] | None:
    source, named = step.inputs[0] and step.inputs[0].shape, step.attribute("axes")
    if source is None and numbers is not None and named is None:
        source = (None,) * numbers.size
    if not source:
        return None
    if named and not all(-len(source) <= index < len(source) for index in named):
        raise ValueError(f"its axes {named} do not fit {len(source)} dimensions")
    indices = [index % len(source) for index in named] if named else list(range(len(source)))
    axes = [ResizedAxis(index, length, length, 1.0) for index, length in enumerate(source)]
    if numbers is None:
        # Batch and channels are taken to stay, as they do in every framework's own resize.
        for index in indices if named else indices[2:]:
            axes[index] = ResizedAxis(index, source[index], None, None)
        return axes
    if numbers.shape != (len(indices),) or not (np.isfinite(numbers) & (numbers > 0)).all():
        raise ValueError(f"it needs {len(indices)} positive scales or sizes, not {numbers.tolist()}")
    if numbers.dtype != (np.int64 if by_size else np.float32):
        raise ValueError(f"its {'sizes' if by_size else 'scales'} cannot be {numbers.dtype}")
    pairs = [(index, source[index], number) for index, number in zip(indices, numbers.tolist(), strict=True)]
    policy = step.attribute("keep_aspect_ratio_policy", "stretch")
    ratios = [size / before for _, before, size in pairs if before]
    for index, before, number in pairs:
        if not by_size:
            after = before and int(np.float32(before) * np.float32(number))
            axes[index] = ResizedAxis(index, before, after, number)
        elif policy == "stretch":
            axes[index] = ResizedAxis(index, before, int(number), number / before if before else None)
        elif before and len(ratios) == len(pairs):
            scale = min(ratios) if policy == "not_larger" else max(ratios)
            axes[index] = ResizedAxis(index, before, math.floor(scale * before + 0.5), scale)
        else:
            axes[index] = ResizedAxis(index, before, None, None)
    if any((axis.after or 0) > _LONGEST_AXIS for axis in axes):
        raise ValueError(f"it would give a shape of {[axis.after for axis in axes]}")
    return axes
