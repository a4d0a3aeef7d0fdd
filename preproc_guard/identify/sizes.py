"""What one source size showed, and the geometry, resampler and pad that were recovered from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.large_arrays import on_disk, release
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.measure.sampling import Resampling, SizeTrial
from preproc_guard.identify.measure.traces import AxisTrace, BorderKind, Trace
from preproc_guard.identify.replay import Recipe
from preproc_guard.pixels.orientation import inverse, orient
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import Plan
from preproc_guard.spec.model import Orientation
from preproc_guard.spec.resamplers import RESAMPLERS, Resampler
from preproc_guard.worker.images import InputImage


@dataclass(frozen=True, eq=False)
class Holdout:
    """An image that no fit has seen, and the side's output for it."""

    image: InputImage
    host: Array


@dataclass(frozen=True, eq=False)
class SizeResult:
    """What one source size showed."""

    size: SourceSize
    trace: Trace | None
    holdouts: tuple[Holdout, ...]
    """The scene first, then any of the user's photos."""
    samples: Mapping[str, Array]
    """A sparse sample of each output, to compare a second run with."""
    _trials: dict[bool, SizeTrial] = field(default_factory=dict)

    def trial(self, rotated_last: bool) -> SizeTrial:
        assert self.trace
        if rotated_last not in self._trials:
            self._trials[rotated_last] = SizeTrial(*self.trace.upright(rotated_last))
        return self._trials[rotated_last]


@dataclass(frozen=True, eq=False)
class RecoveredSize:
    """Everything here is in the upright frame: before any rotation that followed the resize."""

    result: SizeResult
    transform: PixelTransform
    orientation: Orientation
    rotated_last: bool
    x: AxisTrace
    y: AxisTrace
    sampling: Resampling
    pad: tuple[float, ...] | None = None
    """In grey levels, by output channel. None where there is no pad, or it has no one value."""
    pad_share: float = 0.0

    @property
    def plan(self) -> Plan:
        return self.sampling.plan

    @property
    def source(self) -> SourceSize:
        return self.result.size

    @property
    def scene(self) -> Holdout:
        release()
        return self.result.holdouts[0]

    @property
    def resampler(self) -> Resampler:
        return RESAMPLERS[self.sampling.resamplers[0]]

    @property
    def is_unknown(self) -> bool:
        """No known resampler gives its pixels, so `resampler` is only the nearest one."""
        return self.sampling.certainty == "unknown"

    @property
    def is_narrow(self) -> bool:
        """It shows so few pixels of the source, or in so few of its own, that many plans fit."""
        shown = (len(axis.picture) * min(axis.line.step, 1) for axis in (self.x, self.y))
        return min(shown) < 3 * tolerances.ENOUGH_SAMPLES

    @property
    def upright_size(self) -> SourceSize:
        return SourceSize(self.x.source, self.y.source)

    @property
    def border(self) -> BorderKind | None:
        """What fills the border, if it depends on the image."""
        return next((axis.border for axis in (self.x, self.y) if axis.border_follows_image), None)

    @property
    def border_share(self) -> float:
        return self.pad_share or float(1 - self.picture_mask().mean())

    @cached_property
    def recipe(self) -> Recipe:
        pad = np.clip(np.round(self.pad or [0] * len(self.transform.mix), 2), 0, 255)
        before = "none" if self.rotated_last else self.orientation
        sampling = self.sampling
        return Recipe(
            self.transform.mix, before, self.plan, sampling.resamplers[0], sampling.shifts, tuple(pad)
        )

    @property
    def scene_replay(self) -> Array:
        release()
        return self._scene_replay

    @cached_property
    def _scene_replay(self) -> Array:
        return on_disk(self.recipe.replay(self.scene.image.pixels()))

    def upright(self, output: Array) -> Array:
        return orient(output, inverse(self.orientation)) if self.rotated_last else output

    def as_output(self, upright: Array) -> Array:
        return orient(upright, self.orientation) if self.rotated_last else upright

    def levels(self, holdout: Holdout) -> Array:
        return self.transform.image_levels(self.upright(holdout.host))

    def picture_mask(self, inset: int = 0) -> Array:
        mask = np.zeros((self.y.size, self.x.size), bool)
        x, y = self.x.picture, self.y.picture
        mask[max(y.start + inset, 0) : y.stop - inset, max(x.start + inset, 0) : x.stop - inset] = True
        return mask
