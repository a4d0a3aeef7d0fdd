"""`padding`: what fills the part of the input that the picture leaves free."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import Difference, OtherPad, OtherPadMode, worst_size
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.normalization import SAME_CONSTANTS
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.sizes import RecoveredSize


def find_padding_faults(pair: Pair) -> Iterator[Difference]:
    shared = pair.shared_sizes
    if not pair.both_resize or not shared or pair.expected.outline.fit != pair.observed.outline.fit:
        return
    if effects := {size: effect for size, both in shared.items() if (effect := _effect(pair, *both))}:
        example = shared[worst_size(effects)]
        if example[0].pad and example[1].pad:
            yield OtherPad("padding.value", effects, example=example)
        else:
            yield OtherPadMode("padding.mode", effects, example=example)


def _effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats | None:
    if expected.pad and observed.pad:
        errors = pad_errors(pair, expected.pad, observed.pad)
        if np.abs(errors).max() <= SAME_CONSTANTS + expected.transform.slack + observed.transform.slack:
            return None
        return pair.stats_over_all(errors, observed.pad_share)
    if expected.border == observed.border or not all(
        size.pad or size.border for size in (expected, observed)
    ):
        return None
    patterned, other = (observed, expected) if observed.border else (expected, observed)
    border = patterned.levels(patterned.scene)[~patterned.picture_mask()]
    return pair.stats_over_all(border - np.mean(other.pad or 128), patterned.border_share)


def pad_errors(pair: Pair, ours: tuple[float, ...], theirs: tuple[float, ...]) -> Array:
    """As pixels and as tensor values: a pad that is right in either way is right."""
    (true_mean, true_std), (mean, std) = pair.expected.constants, pair.observed.constants
    errors: list[Array] = []
    for a, b in pair.channel_pairings:
        wanted, given = np.resize(ours, len(true_mean))[a], np.resize(theirs, len(mean))[b]
        errors += [given - wanted, (given - mean[b]) / std[b] * true_std[a] - (wanted - true_mean[a])]
    return min(errors, key=lambda each: np.abs(each).max())
