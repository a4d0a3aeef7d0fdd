"""Carrying out what was recovered for one source size, so that it can be compared with what the side did."""

from dataclasses import dataclass

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.measure.grids import Shift
from preproc_guard.pixels.kernels import Taps, taps_at
from preproc_guard.pixels.orientation import orient
from preproc_guard.pixels.render import render_plan
from preproc_guard.pixels.resize import resize_by_taps
from preproc_guard.spec.geometry import AxisPlan, Plan
from preproc_guard.spec.model import Orientation
from preproc_guard.spec.resamplers import ResamplerName


@dataclass(frozen=True, eq=False)
class Recipe:
    mix: Array
    orientation: Orientation
    plan: Plan
    resampler: ResamplerName
    shifts: tuple[Shift, Shift] | None
    pad: tuple[float, ...]

    def replay(self, rgb: Array) -> Array:
        """Grey levels, float32, height x width x channels."""
        image = np.ascontiguousarray(orient(rgb, self.orientation))
        if self.mix.shape != (3, 3) or (self.mix != np.eye(3)).any():
            image = cv2.transform(image, self.mix).reshape(*image.shape[:2], -1)
        if self.shifts is None:
            return render_plan(image, self.plan, self.resampler, self.pad).astype(np.float32)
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
