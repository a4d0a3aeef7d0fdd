"""Choosing the whole-pixel plan and the resampler that turn a photo into its output."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure import grids
from preproc_guard.identify.photos_only.registration import AxisPlacing, Placing
from preproc_guard.pixels.kernels import Taps, taps
from preproc_guard.spec.geometry import AxisPlan, Plan
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName

_SAMPLES = 56
_PLANS_PER_AXIS = 3


@dataclass(frozen=True)
class Choice:
    plan: Plan
    resampler: ResamplerName
    rivals: frozenset[ResamplerName] = frozenset()
    """Every resampler that this photo cannot tell from it. Empty if none reproduces the output."""


def choose_resampling(photo: Array, output: Array, placing: Placing, hint: Choice | None) -> Choice:
    """Both are the same colour's plane. The hint stands unless something fits clearly better."""
    trial = _Trial(photo, output, placing)
    misfits = {}
    for placement in grids.PLACEMENTS:
        names = [name for name, each in RESAMPLERS.items() if grids.placement_of(each) == placement]
        plans = product(_plans(placing.x, placing.y, placement), _plans(placing.y, placing.x, placement))
        for (x, y), name in product(plans, names):
            misfits[Plan(x, y), name] = trial.misfit(Plan(x, y), name)
    if hint and _frames(hint.plan) == (placing.x.source, placing.x.size, placing.y.source, placing.y.size):
        misfits.update({(hint.plan, name): trial.misfit(hint.plan, name) for name in RESAMPLERS})
    else:
        hint = None
    least = min(misfits.values(), default=np.inf)
    # Under another decoder none reproduces it, but the true one still fits best.
    if least > tolerances.DECODER_MEAN:
        x = grids.nearest_plan(placing.x, hint.plan.x if hint else None)
        y = grids.nearest_plan(placing.y, hint.plan.y if hint else None)
        return Choice(Plan(x, y), hint.resampler if hint else "opencv-linear")
    fitting = [key for key, misfit in misfits.items() if misfit <= 1.1 * least + 0.03]

    def strangeness(key: tuple[Plan, ResamplerName]) -> tuple[bool, ...]:
        plan, name = key
        unlike = (plan != hint.plan, name != hint.resampler) if hint else ()
        return (*unlike, plan.fits_first, RESAMPLERS[name].grid != "half-pixel")

    plan, name = min(fitting, key=strangeness)
    return Choice(plan, name, frozenset(name for _, name in fitting if least <= tolerances.PHOTO_REPRODUCED))


def _frames(plan: Plan) -> tuple[int, ...]:
    return plan.x.source, plan.x.size, plan.y.source, plan.y.size


def _plans(axis: AxisPlacing, other: AxisPlacing, placement: grids.Placement) -> list[AxisPlan]:
    plans = dict.fromkeys(grids.plans_near(axis, placement, grids.whole_scale(other, placement)))
    near = [plan for plan in plans if grids.departure(axis, plan, placement) <= axis.error + 0.6]
    near.sort(key=lambda plan: grids.departure(axis, plan, placement))
    by_order = ([each for each in near if each.fits_first == first] for first in (False, True))
    return [plan for alike in by_order for plan in alike[:_PLANS_PER_AXIS]]


class _Trial:
    """Replays only a grid of sample pixels, well inside the picture."""

    def __init__(self, photo: Array, output: Array, placing: Placing) -> None:
        self._photo = photo
        self._rows, self._columns = _inner_samples(placing.y), _inner_samples(placing.x)
        self._wanted = output[np.ix_(self._rows, self._columns)].astype(np.float64)
        self._down: dict[tuple[AxisPlan, Taps], Array | None] = {}
        self._misfits: dict[tuple[Plan, Taps, Taps], float] = {}

    def misfit(self, plan: Plan, name: ResamplerName) -> float:
        """Root mean square in grey levels, after the best gain and offset."""
        x, y = (
            taps(name, axis.span, axis.resized, other_axis_enlarges=name == "opencv-area" and other.scale > 1)
            for axis, other in ((plan.x, plan.y), (plan.y, plan.x))
        )
        if (plan, x, y) not in self._misfits:
            if (plan.y, y) not in self._down:
                self._down[plan.y, y] = _resample(self._photo, plan.y, y, self._rows)
            lines = self._down[plan.y, y]
            replayed = None if lines is None else _resample(lines.T, plan.x, x, self._columns)
            self._misfits[plan, x, y] = np.inf if replayed is None else self._scatter(replayed.T)
        return self._misfits[plan, x, y]

    def _scatter(self, replayed: Array) -> float:
        usable = np.isfinite(self._wanted) & (replayed > 3) & (replayed < 252)
        if usable.sum() < 30:
            return np.inf
        ours, theirs = (values[usable] - values[usable].mean() for values in (replayed, self._wanted))
        gain = ours @ theirs / (ours @ ours + 1e-12)
        return float(np.std(theirs / gain - ours)) if gain else np.inf


def _inner_samples(axis: AxisPlacing) -> Array:
    picture = axis.picture
    margin = min(3 + int(3 / axis.line.step), len(picture) // 4)
    places = np.linspace(picture.start + margin, picture.stop - 1 - margin, _SAMPLES)
    return np.array(sorted(set(map(int, places))))


def _resample(plane: Array, plan: AxisPlan, weights: Taps, pixels: Array) -> Array | None:
    """Those rows of the output."""
    rows = pixels - plan.offset
    if rows[0] < 0 or rows[-1] >= plan.resized:
        return None
    indices = np.clip(weights.indices[rows] + plan.start, 0, plan.source - 1)
    return np.asarray(np.einsum("ikw,ik->iw", plane[indices], weights.weights[rows].astype(np.float32)))
