"""A side that cuts boxes, under study: its colours, how it reads a box, and which way up its crops are."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.boxes.recipe import BoxFormat, MeasuredUnits
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Cropping, Recovered
from preproc_guard.pixels.orientation import inverse, orient
from preproc_guard.pixels.regions import to_edges
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import WidthHeight
from preproc_guard.probes.patterns import RAMP_LOW, RAMP_RISE, SOLIDS
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import Failure, Output, Side
from preproc_guard.spec.model import Orientation
from preproc_guard.spec.roi import BoxOrder


class CroppingSide(ProbedSide):
    def __init__(
        self,
        name: str,
        side: Side,
        cut: Callable[[Array, Array], list[Array | Failure]],
        crop: Array,
        cropping: Cropping,
    ) -> None:
        """`cut` goes from an RGB image and boxes' numbers to one HxWxC crop per box, such as `crop`."""
        super().__init__(name, side)
        self.cut = cut
        self.start(Buffer(Output(crop[None]), crop, 2))
        self.learn(cropping=cropping)

    @property
    def cropping(self) -> Cropping:
        assert self.known.cropping
        return self.known.cropping

    def learn_cropping(self, **facts: Any) -> None:
        self.learn(cropping=replace(self.cropping, **facts))

    def numbers(self, reading: BoxFormat, edges: Array, size: WidthHeight) -> Array:
        numbers = reading.numbers(edges, size)
        return np.rint(numbers) if self.cropping.whole_only else numbers

    def crops(self, image: Array, numbers: Array) -> list[Array | Failure]:
        def sized(crop: Array | Failure) -> Array | Failure:
            if isinstance(crop, Failure) or SourceSize.of(crop) == self.known.size:
                return crop
            return Failure(f"gave a {SourceSize.of(crop)} crop")

        return [sized(crop) for crop in self.cut(image, numbers)]

    def levels(self, image: Array, numbers: Array) -> list[Array | Failure]:
        """The crops in grey levels, with the side's own gain and offset undone."""
        transform, crops = self.known.transform, self.crops(image, numbers)
        assert transform
        return [crop if isinstance(crop, Failure) else finite(transform.image_levels(crop)) for crop in crops]


def mixed(side: Recovered, image: Array) -> Array:
    """The image in the channels that the side gives."""
    assert side.transform
    return np.atleast_3d(cv2.transform(image, side.transform.mix))


def finite(values: Array) -> Array:
    """So that a NaN counts as a difference."""
    return values if np.isfinite(values).all() else np.nan_to_num(values, nan=1e6, posinf=1e6, neginf=-1e6)


def answered(crops: list[Array | Failure]) -> list[Array]:
    """All of them, or none if any failed."""
    arrays = [crop for crop in crops if not isinstance(crop, Failure)]
    return arrays if len(arrays) == len(crops) else []


# A box that is sound in every order, then the same with each number raised in turn.
_STEP = 3 / 32
_BOXES = np.array([0.25, 0.25, 0.375, 0.375]) + _STEP * np.vstack([np.zeros(4), np.eye(4)])


def measure_transform(side: CroppingSide, size: WidthHeight) -> None:
    box = _BOXES[:1] * _reach(side.cropping.units, size)
    if crops := answered([side.crops(probes.solid(color, size), box)[0] for color in SOLIDS.values()]):
        side.study_solids(dict(zip(SOLIDS, crops, strict=True)))


def measure_reading(side: CroppingSide, size: WidthHeight) -> tuple[BoxFormat, Orientation] | None:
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


def _reach(units: BoxFormat, size: WidthHeight) -> float:
    return min(size) / units.factor if units.units == "pixels" else 1.0


def _ramps(side: CroppingSide, boxes: Array, size: WidthHeight) -> list[list[Array]] | None:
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


def _named(order: BoxOrder, scale: Array, size: WidthHeight) -> BoxFormat | None:
    factor = float(np.sqrt(scale.prod()))
    normalized: tuple[MeasuredUnits, ...] = ("normalized", "crossed")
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
