"""Carrying out what was recovered for one source size. The proof, `init` and `impact` all replay here."""

from dataclasses import dataclass

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.measure.grids import Shift
from preproc_guard.identify.measure.pixel_transform import CHANNEL_NAMES, MIXES
from preproc_guard.pixels.color import to_gray
from preproc_guard.pixels.kernels import Taps, taps_at
from preproc_guard.pixels.orientation import axes_of, orient
from preproc_guard.pixels.render import render_plan
from preproc_guard.pixels.resize import resize_by_taps
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan, Plan, plan_geometry, resampler_for
from preproc_guard.spec.model import Orientation, Spec
from preproc_guard.spec.resamplers import ResamplerName


@dataclass(frozen=True, eq=False)
class Recipe:
    mix: Array
    orientation: Orientation
    plan: Plan
    resampler: ResamplerName
    shifts: tuple[Shift, Shift] | None
    pad: tuple[float, ...]
    round_pixels: bool = False
    grays_like: ResamplerName | None = None
    """Whose library makes the grey, where that is known. They round it differently."""

    @classmethod
    def of_spec(cls, spec: Spec, source: SourceSize, plan: Plan | None = None) -> "Recipe":
        resize = spec.resize
        plan = plan or plan_geometry(
            resize, spec.size, *(source.rotated() if axes_of(spec.orientation)[0] else source)
        )
        resampler = resampler_for(resize, plan) or resize.interpolation or "pillow-nearest"
        mix = np.array([MIXES[name] for name in CHANNEL_NAMES[spec.color]])
        grays_like = (resize.interpolation or "pillow-nearest") if spec.color == "gray" else None
        return cls(
            mix, spec.orientation, plan, resampler, None, spec.pad_values, resize.round_pixels, grays_like
        )

    def replay(self, rgb: Array) -> Array:
        """Grey levels, float32, height x width x channels."""
        image = np.ascontiguousarray(orient(rgb, self.orientation))
        if self.grays_like:
            image = to_gray(image, "rgb", self.grays_like)
        elif self.mix.shape != (3, 3) or (self.mix != np.eye(3)).any():
            image = cv2.transform(image, self.mix).reshape(*image.shape[:2], -1)
        if self.shifts is None:
            levels = render_plan(image, self.plan, self.resampler, self.pad, round_pixels=self.round_pixels)
            return levels.astype(np.float32)
        x, y = self.plan.x, self.plan.y
        levels = np.empty((y.size, x.size, len(self.mix)), np.float32)
        levels[:] = self.pad
        picture = levels[y.covered.start : y.covered.stop, x.covered.start : x.covered.stop]
        picture[:] = resize_by_taps(image, self._taps(x, self.shifts[0]), self._taps(y, self.shifts[1]))
        return levels

    def _taps(self, plan: AxisPlan, shift: Shift) -> Taps:
        line = shift.line(plan)
        positions = np.clip(line.at(np.array(plan.covered)), -0.5, plan.source - 0.5)
        return taps_at(self.resampler, plan.source, positions, line.step)
