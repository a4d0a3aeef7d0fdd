"""Replaying both recovered sides on images that no fit has seen, and keeping what is left over."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare import differences as kinds
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import noise_floor
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.grids import line_of, placement_of
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import Holdout, RecoveredSize
from preproc_guard.pixels.images import is_jpeg
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan


@dataclass(frozen=True, eq=False)
class Residual:
    size: SourceSize
    image: str
    errors: Array | None
    """Grey levels that the replays do not reproduce, in the output's frame.

    None where both sides have a step that no field describes, and their geometry differs.
    """
    attributed: Array | None = None
    """Pixels whose errors already belong to a difference that cannot be replayed."""
    side: Recovered | None = None
    """The one that departs from its own replay."""
    levels: Array | None = None
    """What it gave, in grey levels."""
    is_of_jpeg: bool = False


def residuals(pair: Pair, sizes: set[SourceSize]) -> Iterator[Residual]:
    for size, result in pair.observed.results.items():
        if size not in sizes or size not in pair.expected.results or size in pair.observed.misread_rows:
            continue
        theirs_by_image = {holdout.image: holdout for holdout in result.holdouts}
        for ours in pair.expected.results[size].holdouts:
            theirs = theirs_by_image.get(ours.image)
            if theirs and (residual := _residual(pair, size, ours, theirs)):
                yield replace(residual, is_of_jpeg=isinstance(ours.image, Photo) and is_jpeg(ours.image.file))


def _residual(pair: Pair, size: SourceSize, ours: Holdout, theirs: Holdout) -> Residual | None:
    expected, observed = pair.expected.sizes.get(size), pair.observed.sizes.get(size)
    if not expected or not observed:
        return _without_replay(pair, size, ours, theirs)
    our_errors, their_errors = _errors(expected, ours), _errors(observed, theirs)

    def left_by(side: Recovered, errors: Array) -> Residual:
        known = side.sizes[size]
        levels = known.as_output(known.levels(ours if side is pair.expected else theirs))
        return Residual(
            size, theirs.image.name, known.as_output(errors), _attributed(pair, side, known), side, levels
        )

    if not _is_notable(pair, our_errors):
        return left_by(pair.observed, their_errors)
    if not _is_notable(pair, their_errors):
        return left_by(pair.expected, our_errors)
    # Both do something that no field describes. That is no fault if it is the same thing.
    if _sample_alike(pair, expected, observed):
        a, b = pair.channel_pairings[0]
        return left_by(pair.observed, their_errors[:, :, b] - our_errors[:, :, a])
    if not any(pair.stats(errors).is_more_than_noise for errors in (our_errors, their_errors)):
        return left_by(pair.observed, their_errors)
    if pair.of(kinds.OtherResampler) and expected.is_unknown and observed.is_unknown:
        return None
    return Residual(size, theirs.image.name, None)


def _sample_alike(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> bool:
    return (
        (expected.plan, expected.recipe.orientation) == (observed.plan, observed.recipe.orientation)
        and not pair.of(kinds.OtherResampler)
        and (expected.transform.names == observed.transform.names or bool(pair.of(kinds.ChannelSwap)))
    )


def overshoots(size: RecoveredSize) -> bool:
    return size.resampler.kernel in ("cubic", "lanczos")


def _errors(size: RecoveredSize, holdout: Holdout) -> Array:
    if holdout is size.scene:
        return np.asarray(size.levels(holdout) - size.scene_replay)
    assert isinstance(holdout.image, Photo)
    replayed = size.recipe.replay(holdout.image.pixels())
    if not overshoots(size):
        return np.asarray(size.levels(holdout) - replayed)
    # Libraries clip overshoot at different steps, and only photos come near the limits.
    saturated = ((replayed < tolerances.NEAR_SATURATION) | (replayed > 255 - tolerances.NEAR_SATURATION)).any(
        axis=2
    )
    near = cv2.dilate((saturated & size.picture_mask()).astype(np.uint8), np.ones((5, 5), np.uint8))
    return np.where(near[:, :, None], np.float32(0), size.levels(holdout) - replayed)


def _is_notable(pair: Pair, errors: Array) -> bool:
    strays = np.count_nonzero(np.abs(errors) > noise_floor(pair.tolerance) / 2 + 0.1)
    return bool(strays > tolerances.NOTABLE_SHARE * errors.size)


def _attributed(pair: Pair, side: Recovered, size: RecoveredSize) -> Array | None:
    mask = np.zeros((size.y.size, size.x.size), bool)
    certainty = size.sampling.certainty
    if pair.of(kinds.OtherResampler) and not side.filters:
        if certainty in ("unknown", "ties") or (
            size.sampling.resamplers == ("opencv-nearest",) and size.recipe.shifts
        ):
            mask |= size.picture_mask(inset=-2)
        elif any(each.sampling.certainty != "exact" for each in side.sizes.values()):
            # A warp, or a resampler of its own, also has its own way with the picture's edge.
            reach = 2 + round(max(size.plan.x.scale, size.plan.y.scale))
            mask |= size.picture_mask(inset=-reach) & ~size.picture_mask(inset=reach)
    if size.resampler.kernel == "nearest" and certainty == "exact":
        mask |= _near_ties(size, size.plan.y)[:, None] | _near_ties(size, size.plan.x)
    if pair.of(kinds.OtherPadMode, kinds.StalePad) or (size.border and pair.of(kinds.OtherFit)):
        mask |= ~size.picture_mask(inset=4)
    if pair.of(kinds.DamagingCast) and any(each.cast == "clipped" for each in pair.transforms or ()):
        mask[:] = True
    return size.as_output(mask) if mask.any() else None


def _near_ties(size: RecoveredSize, plan: AxisPlan) -> Array:
    """Samples between two pixels. Where both hold the same noise, the probe cannot show which was taken."""
    line = line_of(plan, placement_of(size.resampler))
    is_tie = np.abs(line.at(np.arange(plan.size)) % 1 - 0.5) < 0.01
    return np.asarray(is_tie & (is_tie.mean() < 0.1))


def _without_replay(pair: Pair, size: SourceSize, ours: Holdout, theirs: Holdout) -> Residual | None:
    """Where geometry was not recovered, the outputs can still be compared in grey levels."""
    moves_pixels = pair.of(
        kinds.PictureDifference, kinds.UnmeasuredSize, kinds.TypeDifference, kinds.OtherWarp, kinds.StalePad
    )
    if not pair.transforms or moves_pixels or ours.host.shape[:2] != theirs.host.shape[:2]:
        return None
    if pair.of(kinds.ChannelDifference) and not pair.of(kinds.ChannelSwap):
        return None
    a, b = pair.channel_pairings[0]
    expected, observed = pair.transforms
    errors = observed.image_levels(theirs.host)[:, :, b] - expected.image_levels(ours.host)[:, :, a]
    return Residual(size, theirs.image.name, errors, levels=observed.image_levels(theirs.host)[:, :, b])
