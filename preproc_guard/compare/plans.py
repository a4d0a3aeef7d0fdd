"""What another plan does to the picture."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from preproc_guard.compare.differences import AtSize
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan


def plan_effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats:
    right = expected.scene_replay
    theirs = (float(np.mean(observed.recipe.pad)),) * len(expected.recipe.pad)
    pad = expected.recipe.pad if expected.pad else theirs
    recipe = replace(expected.recipe, plan=observed.plan, pad=pad)
    wrong = recipe.replay(expected.scene.image.pixels())
    if wrong.shape != right.shape:
        wrong = cv2.resize(wrong, right.shape[1::-1]).reshape(right.shape)
    return pair.stats(wrong - right)


def source_shift(ours: AxisPlan, theirs: AxisPlan) -> float:
    """How far off a point in their picture is, when mapped back to the source as if it were in ours."""
    ends = np.clip((np.array([0, theirs.size]) - theirs.origin) / theirs.scale, 0, theirs.source)
    mapped = ((theirs.origin + ends * theirs.scale) * ours.size / theirs.size - ours.origin) / ours.scale
    return float(np.abs(mapped - ends).max())


def box_shift(expected: RecoveredSize, observed: RecoveredSize) -> float:
    ours, theirs = expected.plan, observed.plan
    return max(source_shift(ours.x, theirs.x), source_shift(ours.y, theirs.y))


def example_among(pair: Pair, sizes: Mapping[SourceSize, AtSize]) -> AtSize:
    """The user's own size, else the most ordinary large one."""
    return sizes[max(sizes, key=lambda size: (size in pair.source_sizes, size.width * size.height))]
