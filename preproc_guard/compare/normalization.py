"""`normalization`: the gain and offset that the host and the NPU apply between them."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.compare.differences import Difference, NearlyRightConstants, OtherConstants
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.normalization import NEARLY_RIGHT, SAME_CONSTANTS, HostScaling, classify
from preproc_guard.identify import tolerances
from preproc_guard.spec.constants import distance


def find_normalization_faults(pair: Pair) -> Iterator[Difference]:
    if not (pair.transforms and pair.expected.has_gain and pair.observed.has_gain and pair.channel_pairings):
        return
    if pair.observed.has_unknown_scale:
        return
    ours, theirs = closest_pairing(pair)
    given, right = pair.observed.constants.of_channels(theirs), pair.expected.constants.of_channels(ours)
    moved, host = distance(*given, *right), pair.transforms[1]
    if moved <= _least_real(pair):
        return
    scaling: HostScaling = "none" if host.is_raw else "divides" if host.scales_by(1 / 255) else "other"
    is_idle, multiplies = pair.observed.npu_constants.do_nothing, pair.observed.npu.multiplies
    fault = classify(given, right, host=scaling, npu_is_idle=is_idle, multiplies=multiplies)
    kind = NearlyRightConstants if moved <= NEARLY_RIGHT else OtherConstants
    yield kind(fault.code, pair.stats_over_all(given.errors(right)), fault=fault, given=given, right=right)


def closest_pairing(pair: Pair) -> tuple[list[int], list[int]]:
    """Under a channel swap, constants are right if they match by colour or by position."""
    right, given = pair.expected.constants, pair.observed.constants
    return min(
        pair.channel_pairings, key=lambda p: distance(*given.of_channels(p[1]), *right.of_channels(p[0]))
    )


def _least_real(pair: Pair) -> float:
    assert pair.transforms
    if any(transform.has_unknown_curve for transform in pair.transforms):
        return tolerances.CURVE_MAY_MOVE
    halves = any(side.sample.image.dtype == np.float16 for side in pair.sides)
    return SAME_CONSTANTS + tolerances.FLOAT16_NOISE * halves + sum(each.slack for each in pair.transforms)
