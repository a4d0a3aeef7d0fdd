"""The proof: on unseen boxes, whatever the recipes do not reproduce is `unexplained`."""

from dataclasses import dataclass, replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.reading import same_units
from preproc_guard.compare.boxes.sampling import EDGE_FIX
from preproc_guard.errors import SideError
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.boxes.profile import CroppingSide, answered, finite
from preproc_guard.identify.boxes.recipe import BoxFormat
from preproc_guard.probes import boxes as probes
from preproc_guard.reports.model import Proof
from preproc_guard.sides.base import Failure

_SCENE_SPREAD = 190
_ENOUGH_BOXES = 0.75


@dataclass(frozen=True)
class _Outcome:
    """For one box, in grey levels."""

    edges: Array
    difference: Array | None
    """Between the sides, with what was found in their tone and reading undone. None if shapes differ."""
    left: Array
    """What the recipes do not reproduce of it."""


def find_remainder(pair: CropPair) -> Proof | None:
    reference, subject = pair.reference, pair.subject
    if (reason := _why_not_comparable(pair)) is not None:
        pair.not_checked.append(f"how the crops are sampled, since {reason}")
        return None
    inner = _compare(pair, pair.inner_boxes(), has_recipes=bool(reference.recipe and subject.recipe))
    if not inner:
        raise SideError(f"The sides answer for none of the same boxes: {'; '.join(pair.not_checked)}.")
    if len(inner) < _ENOUGH_BOXES * len(pair.inner_boxes()):
        pair.undecided.append(f"Too few boxes could be compared: {'; '.join(pair.not_checked)}.")
    if not _report_unexplained(pair, inner):
        _report_edges(pair)
    left = DiffStats.total(DiffStats.of(each.left, pair.tolerance) for each in inner)
    if not (reference.recipe and subject.recipe):
        return None
    total = sum(float(np.abs(each.difference).sum()) for each in inner if each.difference is not None)
    total = max([total / max(left.count, 1), *(each.size.mean for each in pair.findings if each.size)])
    explained = max(1 - left.mean / total, 0.0) if total else 1.0
    return Proof(images=1, explained=round(explained, 4), remaining=left.figure())


def _why_not_comparable(pair: CropPair) -> str | None:
    reference, subject = pair.reference, pair.subject
    if pair.has("dtype"):
        return "the values are damaged"
    if reference.crop != subject.crop and not (reference.recipe and subject.recipe):
        return "their sizes differ"
    one, other = reference.reading, subject.reading
    if one and other and (one.is_rough or other.is_rough) and not same_units(one, other):
        return "the boxes' scale is known only roughly"
    return None


def _reading_for(pair: CropPair, side: CroppingSide) -> BoxFormat:
    """Its own, unless the sides must simply be given the same numbers."""
    if not (side.reading and pair.reference.reading and pair.subject.reading):
        return pair.given
    return replace(pair.given, order=side.reading.order) if side.reading.is_rough else side.reading


def _compare(pair: CropPair, edges: Array, has_recipes: bool) -> list[_Outcome]:
    sides = pair.reference, pair.subject
    image = probes.scene(pair.size, seed=1, grey=pair.has("channel-order"))
    boxes = [side.numbers(_reading_for(pair, side), edges, pair.size) for side in sides]
    if all(side.is_linear for side in sides):
        crops = [side.levels(image, numbers) for side, numbers in zip(sides, boxes, strict=True)]
    else:
        crops = first_layer_levels(sides, image, boxes)
    mixed = [side.mixed(image) for side in sides] if has_recipes else []
    for side, answers in zip(sides, crops, strict=True):
        if failures := [each for each in answers if isinstance(each, Failure)]:
            kind = "that cross the image's edge" if edges.min() < 0 else "inside the image"
            pair.not_checked.append(
                f"{len(failures)} of {len(edges)} boxes {kind}, on which {side.label} {failures[0].reason}"
            )
    outcomes = []
    for index, (one, other) in enumerate(zip(*crops, strict=True)):
        if isinstance(one, Failure) or isinstance(other, Failure):
            continue
        difference = other - one if one.shape[:2] == other.shape[:2] else None
        lefts = [] if difference is None else [difference]
        if has_recipes:
            misses = [
                crop - side.recipe.replay(pixels, numbers[index])
                for side, crop, pixels, numbers in zip(sides, (one, other), mixed, boxes, strict=True)
                if side.recipe
            ]
            # Neither a crop that both replays reproduce, nor a miss that both sides share, is left over.
            lefts.append(max(misses, key=lambda miss: float(np.abs(miss).max())))
            if difference is not None:
                lefts.append(misses[1] - misses[0])
        left = min(lefts, key=lambda each: (pair.effect_of([each]).is_real, float(np.abs(each).mean())))
        outcomes.append(_Outcome(edges[index], difference, left))
    return outcomes


def first_layer_levels(
    sides: tuple[CroppingSide, CroppingSide], image: Array, boxes: list[Array]
) -> list[list[Array | Failure]]:
    """Both sides' first-layer tensors, scaled so that their differences are the first one's grey levels."""
    tensors = [
        [crop if isinstance(crop, Failure) else side.first_layer(crop) for crop in side.crops(image, numbers)]
        for side, numbers in zip(sides, boxes, strict=True)
    ]
    if sides[0].is_linear:
        scale = np.abs(sides[0].constants[1]).astype(np.float32)
    else:
        spread = max((float(np.ptp(each)) for each in tensors[0] if not isinstance(each, Failure)), default=0)
        scale = np.array([_SCENE_SPREAD / spread if spread else 1.0], np.float32)
    return [
        [each if isinstance(each, Failure) else finite(each * scale) for each in side] for side in tensors
    ]


def _report_unexplained(pair: CropPair, outcomes: list[_Outcome]) -> bool:
    effect = pair.effect_of(each.left for each in outcomes)
    if not effect.is_real:
        return False
    spoiled = [each for each in outcomes if pair.effect_of([each.left]).is_real]
    worst = max(spoiled, key=lambda each: float(np.abs(each.left).mean()))
    beyond = np.abs(worst.left).max(axis=2) > 2
    rows, columns = np.flatnonzero(beyond.any(axis=1)), np.flatnonzero(beyond.any(axis=0))
    unknown = [
        f"{side.noun}'s {'values' if not side.is_linear else 'sampling' if side.reading else 'box format'}"
        for side in (pair.reference, pair.subject)
        if side.recipe is None
    ]
    pair.add(
        "unexplained",
        f"{pair.who}'s crops differ from {pair.reference.noun}'s in a way that no convention explains.",
        expected=_known(pair.reference),
        observed=_known(pair.subject),
        evidence=f"{len(spoiled)} of {len(outcomes)} unseen boxes differ. The worst is "
        f"[{', '.join(f'{edge:.2f}' for edge in worst.edges)}] (xyxy, on {pair.size[0]}x{pair.size[1]}), "
        f"in the crop's rows {rows[0]} to {rows[-1]} and columns {columns[0]} to {columns[-1]}."
        + (f" Not identified: {' and '.join(unknown)}." if unknown else ""),
        fix="Look for a margin round the box, a box that is made square, a filter, or a change of contrast.",
        effect=replace(effect, shift=_ramp_shift(pair)),
    )
    return True


def _ramp_shift(pair: CropPair) -> float | None:
    """How far apart the sides' samples lie, where the ramps can tell: they are good to about two levels."""
    sides = pair.reference, pair.subject
    if not all(side.reading for side in sides) or sides[0].crop != sides[1].crop:
        return None
    boxes = [side.numbers(_reading_for(pair, side), pair.inner_boxes(), pair.size) for side in sides]
    shifts = []
    for axis in (0, 1):
        ramps = (probes.ramp(axis, pair.size), 255 - probes.ramp(axis, pair.size))
        crops = [
            side.levels(ramp, numbers) for side, numbers in zip(sides, boxes, strict=True) for ramp in ramps
        ]
        for four in filter(None, (answered(list(each)) for each in zip(*crops, strict=True))):
            one, one_inverted, other, other_inverted = (each[:, :, 0] for each in four)
            # A ramp and its inverse add up to white wherever there is picture, as against pad.
            is_picture = (np.abs(one + one_inverted - 255) < 3) & (np.abs(other + other_inverted - 255) < 3)
            levels = float((np.abs(other - one) * is_picture).max())
            if levels > 2.5:
                shifts.append(levels * pair.size[axis] / probes.RAMP_RISE)
    return max(shifts, default=None)


def _report_edges(pair: CropPair) -> None:
    sides = pair.reference, pair.subject
    are_known = all(side.knows_edges for side in sides)
    undone = ("channel-order", "normalization", "geometry.box-order", "geometry.box-units")
    if not are_known and not all(finding.code.startswith(undone) for finding in pair.findings):
        pair.not_checked.append("boxes that cross the image's edge")
        return
    effect = pair.effect_of(each.left for each in _compare(pair, pair.crossing_boxes(), are_known))
    if effect.is_real and not any(finding.code.endswith(".outside") for finding in pair.findings):
        pair.add(
            "unexplained.outside",
            f"{pair.who}'s crops differ from {pair.reference.noun}'s where a box reaches the image's edge.",
            expected="the same crops",
            observed="other crops, in a way that no known convention reproduces",
            evidence="Boxes inside the image show no such difference.",
            fix=EDGE_FIX.format("unexplained.outside"),
            effect=effect,
        )


def _known(side: CroppingSide) -> str:
    reading = (
        f"{side.reading.order} boxes in {side.reading.units_words}"
        if side.reading
        else "an unknown box format"
    )
    return f"{reading}; {side.recipe.cutter if side.recipe else 'an unknown sampling'}"
