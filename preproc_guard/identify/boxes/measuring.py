"""A side's colours, how it reads a box, and which way up its crops are."""

import math
from dataclasses import replace
from typing import get_args

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.boxes.cropping_side import CroppingSide, answered
from preproc_guard.identify.boxes.recipe import BoxFormat, BoxUnits
from preproc_guard.pixels.orientation import inverse, orient
from preproc_guard.pixels.regions import to_edges
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import Size
from preproc_guard.probes.patterns import RAMP_LOW, RAMP_RISE, SOLIDS
from preproc_guard.spec.model import Orientation
from preproc_guard.spec.roi import BoxOrder

# A box that is sound in every order, then the same with each number raised in turn.
_STEP = 3 / 32
_BOXES = np.array([0.25, 0.25, 0.375, 0.375]) + _STEP * np.vstack([np.zeros(4), np.eye(4)])


def measure_transform(side: CroppingSide, size: Size) -> None:
    box = _BOXES[:1] * _reach(side.cropping.units, size)
    if crops := answered([side.crops(probes.solid(color, size), box)[0] for color in SOLIDS.values()]):
        side.study_solids(dict(zip(SOLIDS, crops, strict=True)))


def measure_reading(side: CroppingSide, size: Size) -> tuple[BoxFormat, Orientation] | None:
    """From how the crop's centre follows each number. No margin, pad or kernel moves that centre."""
    reach = _reach(side.cropping.units, size)
    for _ in range(3):
        ramps = _ramps(side, _BOXES * reach, size)
        if ramps is None:
            return None
        centres = np.array([[np.nanmean(crop) for crop in crops] for crops in ramps])
        # A side that scales its boxes down needs larger ones before anything can be seen.
        shortfall = 0.3 * min(size) / max(centres[:, 0].max(), 0.5)
        if side.cropping.units.units != "pixels" or 0.4 < shortfall < 1.7:
            break
        reach *= 2 ** round(math.log2(shortfall))
    else:
        return None
    slopes = (centres[:, 1:] - centres[:, :1]) / (_STEP * reach)
    for order in get_args(BoxOrder):
        edges = to_edges(np.eye(4), order)
        pattern = ((edges[:, :2] + edges[:, 2:]) / 2).T
        # The numbers that move the box without changing its size.
        moving = pattern * (pattern == pattern.max()) > 0
        scale = (slopes * moving).sum(axis=1)
        if (scale > 0).all() and np.abs(slopes / scale[:, None] - pattern).max() < tolerances.SAME_BOX_ORDER:
            reading = _named(order, scale, size)
            return (reading, _turn(ramps[0][0], ramps[1][0])) if reading else None
    return None


def _reach(units: BoxFormat, size: Size) -> float:
    return min(size) / units.factor if units.units == "pixels" else 1.0


def _ramps(side: CroppingSide, boxes: Array, size: Size) -> list[list[Array]] | None:
    """Per axis and box, the source position of each of the crop's pixels. NaN in the pad."""
    images = [probes.solid((level,) * 3, size) for level in (0, 255)] + [probes.ramp(i, size) for i in (0, 1)]
    black, white, *ramps = (answered(side.levels(image, boxes)) for image in images)
    if not (black and white and all(ramps)):
        return None
    pictures = [(high - low).mean(axis=2) > 250 for low, high in zip(black, white, strict=True)]
    if not all(picture.any() for picture in pictures):
        return None
    return [
        [
            np.where(picture, (crop.mean(axis=2) - RAMP_LOW) * length / RAMP_RISE, np.nan)
            for crop, picture in zip(crops, pictures, strict=True)
        ]
        for crops, length in zip(ramps, size, strict=True)
    ]


def _named(order: BoxOrder, scale: Array, size: Size) -> BoxFormat | None:
    factor = float(np.sqrt(scale.prod()))
    normalized: tuple[BoxUnits, ...] = ("normalized", "crossed")
    usual = [BoxFormat(order, units) for units in normalized]
    usual.append(BoxFormat(order, factor=2.0 ** round(math.log2(factor))))
    for reading in usual:
        if np.abs(scale / reading.scale(size) - 1).max() < tolerances.SAME_BOX_SCALE:
            return reading
    if np.abs(scale / factor - 1).max() < tolerances.SAME_BOX_SCALE:
        return replace(usual[-1], factor=float(f"{factor:.2g}"), is_rough=True)
    return None


def _turn(x: Array, y: Array) -> Orientation:
    """The one whose undoing makes x rise to the right, and y downward."""

    def rise(turn: Orientation) -> float:
        across, down = (orient(positions, inverse(turn)) for positions in (x, y))
        return float(np.nansum(np.diff(across, axis=1)) + np.nansum(np.diff(down, axis=0)))

    turns: tuple[Orientation, ...] = get_args(Orientation)
    return max(turns, key=rise)
