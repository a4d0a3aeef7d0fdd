"""A scaler that reads the source's rows at another pitch than they have, which shears the picture.

Such an output shows no geometry of its own, so the reference's is replayed on the misread source.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import RecoveredSize, SizeResult
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan, Plan

_ALIGNMENTS = (4, 8, 16, 32, 64)
"""Of a row, in pixels or in bytes."""


def find_misread_rows(side: Recovered, reference: Recovered) -> dict[SourceSize, tuple[float, float]]:
    found = {}
    for source, result in side.results.items() if side.transform and side.has_gain else ():
        own, known = side.sizes.get(source), reference.sizes.get(source)
        is_open = (own is None or own.sampling.certainty != "exact") and _is_sheared(side, result)
        if is_open and known and (pitches := _pitches(side, result, known)):
            found[source] = pitches
    return found


def _is_sheared(side: Recovered, result: SizeResult) -> bool:
    """An upright ramp's rows are all alike."""
    assert side.transform
    if "ramp-x" not in result.samples:  # It is left out only where a known resampler fits.
        return False
    ramp = side.transform.levels(result.samples["ramp-x"][:, :, 0], 0)
    steps = np.abs(np.diff(np.nan_to_num(ramp), axis=0)) > tolerances.RAMP_STRAY
    return int(steps.any(axis=1).sum()) > 2  # The picture's own top and bottom are two.


def _pitches(side: Recovered, result: SizeResult, known: RecoveredSize) -> tuple[float, float] | None:
    assert side.transform
    scene = result.holdouts[0]
    if scene.host.shape[:2] != known.scene_replay.shape[:2] or known.orientation != "none":
        return None
    levels, inside = side.transform.image_levels(scene.host), known.picture_mask(inset=2)
    # The last rows may be read from beyond the source.
    inside[known.y.picture.stop - len(known.y.picture) // 3 :] = False
    exact = [size for size in side.sizes.values() if size.sampling.certainty == "exact"]
    resamplers = dict.fromkeys(
        [*(size.recipe.resampler for size in exact), known.recipe.resampler, "opencv-linear"]
    )
    for lie, read, pixels, plan in _misreadings(scene.image.pixels(), known.plan):
        for resampler in resamplers if inside.any() else ():
            recipe = replace(
                known.recipe,
                mix=side.transform.mix,
                plan=plan,
                resampler=resampler,
                shifts=None,
                pad=(0,) * len(side.transform.mix),
            )
            if np.abs(recipe.replay(pixels) - levels)[inside].mean() <= tolerances.SOURCE_ROWS_FIT:
                return lie / 3, read / 3
    return None


def _misreadings(source: Array, plan: Plan) -> Iterator[tuple[int, int, Array, Plan]]:
    """The bytes that rows lie apart and are read apart, what the scaler then sees, and its plan for that."""
    height, width, _ = source.shape
    row = 3 * width

    def seen(memory: Array, start: int, pitch: int, size: tuple[int, int]) -> Array:
        rows = np.resize(memory.ravel()[start:], (size[1], pitch))
        return np.ascontiguousarray(rows[:, : 3 * size[0]]).reshape(size[1], size[0], 3)

    # A crop that is only a view of the source, handed on as if it were packed.
    for (left, across), (top, down) in product(_windows(plan.x), _windows(plan.y)):
        if across < width:
            whole = Plan(
                *(AxisPlan(n, 0, n, a.size, 0, a.size) for n, a in ((across, plan.x), (down, plan.y)))
            )
            yield row, 3 * across, seen(source, top * row + 3 * left, 3 * across, (across, down)), whole
    aligned = {row + -row % step for step in _ALIGNMENTS} | {
        3 * (width + -width % step) for step in _ALIGNMENTS
    }
    for pitch in sorted(aligned - {row}):
        yield row, pitch, seen(source, 0, pitch, (width, height)), plan
        padded = np.pad(source.reshape(height, row), ((0, 0), (0, pitch - row)))
        yield pitch, row, seen(padded, 0, row, (width, height)), plan


def _windows(axis: AxisPlan) -> list[tuple[int, int]]:
    """The starts and lengths that rounding can make of the part of the source that is kept."""
    start, length = max(-axis.origin / axis.scale, 0), min(axis.size / axis.scale, axis.source)
    lengths = {math.floor(length + 1e-6), math.ceil(length - 1e-6)}
    starts = {math.floor(start + 1e-6), math.ceil(start - 1e-6)}
    return sorted(
        {(at, n) for n in lengths for at in {*starts, (axis.source - n) // 2} if at + n <= axis.source}
    )
