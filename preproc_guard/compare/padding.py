"""`padding`: what fills the part of the input that the picture leaves free."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import (
    Difference,
    OtherPad,
    OtherPadMode,
    StalePad,
    ordinary_size,
)
from preproc_guard.compare.geometry import gap_between
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.normalization import SAME_CONSTANTS
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.sizes import RecoveredSize


def find_stale_pad(pair: Pair) -> Iterator[Difference]:
    stale, first = pair.observed.stale, next(iter(pair.observed.results))
    base = pair.observed.sizes.get(first)
    if stale is None or base is None or pair.expected.stale is not None or not base.plan.pads:
        return
    covered = np.zeros((base.plan.y.size, base.plan.x.size), bool)
    covered[np.ix_(base.plan.y.covered, base.plan.x.covered)] = True
    if not (base.upright(stale) & covered).any():
        yield StalePad("padding.stale", is_elsewhere=_starts_with_the_right_pad(pair))


def _starts_with_the_right_pad(pair: Pair) -> bool:
    """With sources of one size, the canvas keeps whatever it was made with."""
    if len(pair.source_sizes) != 1 or pair.source_sizes[0] not in pair.shared_sizes:
        return False
    expected, observed = pair.shared_sizes[pair.source_sizes[0]]
    first = pair.observed.at_stated_sizes.get(pair.source_sizes[0])
    if first is None or not (expected.pad and observed.plan.pads):
        return first is not None and not observed.plan.pads
    outside = np.ones((observed.plan.y.size, observed.plan.x.size), bool)
    outside[np.ix_(observed.plan.y.covered, observed.plan.x.covered)] = False
    levels = observed.transform.image_levels(observed.upright(pair.observed.host(first)))[outside]
    ends = (tuple(end(levels, axis=0)) for end in (np.min, np.max))
    return all(np.abs(pad_errors(pair, expected.pad, each)).max() <= pair.tolerance for each in ends)


def find_padding_faults(pair: Pair) -> Iterator[Difference]:
    shared = pair.shared_sizes
    if not pair.both_resize or not shared:
        return
    if pair.expected.outline.fit != pair.observed.outline.fit and not pair.has_other_canvas:
        # Only where the geometry is the same all the same is the pad a fault of its own.
        shared = {size: both for size, both in shared.items() if gap_between(*both) != "apart"}
    if effects := {size: effect for size, both in shared.items() if (effect := _effect(pair, *both))}:
        sized_at = ordinary_size(effects, pair.source_sizes)
        example = shared[sized_at]
        if example[0].pad and example[1].pad:
            yield OtherPad("padding.value", effects, example=example, sized_at=sized_at)
        else:
            yield OtherPadMode("padding.mode", effects, example=example, sized_at=sized_at)


def _effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats | None:
    if pair.has_other_canvas and observed.pad and not expected.pad and (padded := pair.expected.widest_pad):
        expected = padded  # Training needs no pad for this source, but has one for others.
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
    """As pixels, which is what remains once the normalisation is right."""
    (true_mean, _), host = pair.expected.constants, pair.observed.transform
    assert host
    errors: list[Array] = []
    for a, b in pair.channel_pairings:
        wanted, given = np.resize(ours, len(true_mean))[a], np.resize(theirs, len(host.gain))[b]
        errors.append(given - wanted)
        # Zeros that are put round the normalised picture follow the mean, whatever that is corrected to.
        mean = -host.offset[b] / host.gain[b]
        if np.abs(given - mean).max() <= SAME_CONSTANTS + host.slack < np.abs(mean).max():
            errors.append(true_mean[a] - wanted)
    return min(errors, key=lambda each: np.abs(each).max())
