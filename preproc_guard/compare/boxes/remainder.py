"""The proof: on unseen boxes, whatever the recipes do not reproduce is `unexplained`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare import differences as kinds
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.reading import same_units
from preproc_guard.compare.differences import Difference
from preproc_guard.errors import SideError
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify import tolerances
from preproc_guard.identify.boxes.measuring import CroppingSide, answered, finite, mixed
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.patterns import RAMP_RISE
from preproc_guard.sides.base import Failure


@dataclass(frozen=True)
class _Outcome:
    """For one box, in grey levels."""

    edges: Array
    difference: Array | None
    """Between the sides, with what was found in their values and reading undone. None if shapes differ."""
    left: Array
    """What the recipes do not reproduce of it."""


CroppingSides = tuple[CroppingSide, CroppingSide]


@dataclass
class CropLeftover:
    """What the proof reached."""

    obstacle: Literal["values", "sizes", "scale"] | None = None
    """What kept it from starting."""
    failures: list[str] = field(default_factory=list)
    has_too_few: bool = False
    skipped_edges: bool = False
    remaining: DiffStats | None = None
    """Of the replay, where both recipes are known."""
    whole: float = 0.0
    """The sum of the differences between the sides."""


def find_remainder(pair: CropPair, sides: CroppingSides, leftover: CropLeftover) -> Iterator[Difference]:
    """`sides` answer for the unseen boxes. `leftover` is filled in."""
    ours, theirs = (each.reading for each in pair.croppings)
    if pair.of(kinds.DamagingCast):
        leftover.obstacle = "values"
    elif pair.expected.size != pair.observed.size and not pair.recipes:
        leftover.obstacle = "sizes"
    elif ours and theirs and (ours.is_rough or theirs.is_rough) and not same_units(ours, theirs):
        leftover.obstacle = "scale"
    if leftover.obstacle:
        return
    inner = _compare(pair, sides, pair.inner_boxes(), bool(pair.recipes), leftover)
    if not inner:
        raise SideError(f"The sides answer for none of the same boxes: {'; '.join(leftover.failures)}.")
    leftover.has_too_few = len(inner) < tolerances.ENOUGH_BOXES * len(pair.inner_boxes())
    if pair.recipes:
        leftover.remaining = DiffStats.total(pair.stats(each.left) for each in inner)
        leftover.whole = sum(
            float(np.abs(each.difference).sum()) for each in inner if each.difference is not None
        )
    if spoiled := [each for each in inner if pair.effect_of([each.left]).is_real]:
        worst = max(spoiled, key=lambda each: float(np.abs(each.left).mean()))
        stats, _, shift = pair.effect_of((each.left for each in inner), _ramp_shift(pair, sides))
        mask = np.abs(worst.left).max(axis=2) > ROUNDING_NOISE
        found = kinds.UnexplainedCrops(
            "unexplained", stats, spoiled=len(spoiled), tried=len(inner), edges=worst.edges, mask=mask
        )
        yield replace(found, box_shift=shift)
    elif pair.knows_edges or pair.has_only(
        kinds.ChannelDifference, kinds.OtherConstants, kinds.ShiftedInt8, kinds.BoxDifference
    ):
        crossing = _compare(pair, sides, pair.crossing_boxes(), pair.knows_edges, leftover)
        if (effect := pair.effect_of(each.left for each in crossing)).is_real:
            yield kinds.UnexplainedEdges("unexplained.outside", effect.stats)
    else:
        leftover.skipped_edges = True


def _numbers(pair: CropPair, sides: CroppingSides, edges: Array) -> list[Array]:
    """For each side in its own reading, unless the sides must simply be given the same numbers."""
    readings = [each.reading for each in pair.croppings if each.reading]
    own = [replace(pair.given, order=each.order) if each.is_rough else each for each in readings]
    own = own if len(own) == 2 else [pair.given] * 2
    return [side.numbers(reading, edges, pair.size) for side, reading in zip(sides, own, strict=True)]


def _compare(
    pair: CropPair, sides: CroppingSides, edges: Array, replays: bool, leftover: CropLeftover
) -> list[_Outcome]:
    has_other_channels = bool(pair.of(kinds.ChannelDifference, kinds.ColorModel))
    image, boxes = probes.scene(pair.size, seed=1, grey=has_other_channels), _numbers(pair, sides, edges)
    if pair.is_linear:
        crops = [side.levels(image, numbers) for side, numbers in zip(sides, boxes, strict=True)]
    else:
        crops = first_layer_levels(sides, image, boxes)
    for side, answers in zip(pair.sides, crops, strict=True):
        if failures := [each for each in answers if isinstance(each, Failure)]:
            first = failures[0]
            kind = "that cross the image's edge" if edges.min() < 0 else "inside the image"
            leftover.failures.append(
                f"{len(failures)} of {len(edges)} boxes {kind}, on which {side.info.label} {first.reason}"
            )
    recipes = pair.recipes if replays else None
    # A blend of channels that has no name must not be replayed away.
    pixels = [mixed(side if has_other_channels else pair.expected, image) for side in pair.sides if recipes]
    outcomes = []
    for index, (one, other) in enumerate(zip(*crops, strict=True)):
        if isinstance(one, Failure) or isinstance(other, Failure):
            continue
        difference = other - one if one.shape[:2] == other.shape[:2] else None
        lefts = [] if difference is None else [difference]
        if recipes:
            misses = [
                crop - recipes[i].replay(pixels[i], boxes[i][index]) for i, crop in enumerate((one, other))
            ]
            # Neither a crop that both replays reproduce, nor a miss that both sides share, is left over.
            lefts.append(max(misses, key=lambda miss: float(np.abs(miss).max())))
            if difference is not None:
                lefts.append(misses[1] - misses[0])
        left = min(lefts, key=lambda each: (pair.effect_of([each]).is_real, float(np.abs(each).mean())))
        outcomes.append(_Outcome(edges[index], difference, left))
    return outcomes


def first_layer_levels(sides: CroppingSides, image: Array, boxes: list[Array]) -> list[list[Array | Failure]]:
    """Both sides' first-layer tensors, scaled so that their differences are the first one's grey levels."""
    tensors = [
        [
            crop if isinstance(crop, Failure) else finite(side.known.first_layer(crop))
            for crop in side.crops(image, numbers)
        ]
        for side, numbers in zip(sides, boxes, strict=True)
    ]
    if sides[0].known.is_linear:
        scale = np.abs(sides[0].known.constants.std).astype(np.float32)
    else:
        spread = max((float(np.ptp(each)) for each in tensors[0] if not isinstance(each, Failure)), default=0)
        scale = np.array([probes.NOISE_SPREAD / spread if spread else 1.0], np.float32)
    return [
        [each if isinstance(each, Failure) else finite(each * scale) for each in side] for side in tensors
    ]


def _ramp_shift(pair: CropPair, sides: CroppingSides) -> float | None:
    """How far apart the sides' samples lie, where the ramps can tell: they are good to about two levels."""
    if not all(each.reading for each in pair.croppings) or pair.expected.size != pair.observed.size:
        return None
    boxes, shifts = _numbers(pair, sides, pair.inner_boxes()), []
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
                shifts.append(levels * pair.size[axis] / RAMP_RISE)
    return max(shifts, default=None)
