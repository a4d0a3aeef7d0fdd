"""Two sides that cut boxes, and the boxes that they are compared on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify.boxes.measuring import mixed
from preproc_guard.identify.boxes.recipe import BoxFormat, CropRecipe
from preproc_guard.identify.recovered import Cropping
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import WidthHeight


class Effect(NamedTuple):
    """What one cause alone does, on the box where it does most."""

    stats: DiffStats
    is_real: bool
    """It is more than the rounding noise between two implementations."""
    shift: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class CropPair(Pair):
    size: WidthHeight
    """Of the image that they are compared on."""

    @property
    def croppings(self) -> tuple[Cropping, Cropping]:
        assert self.expected.cropping and self.observed.cropping
        return self.expected.cropping, self.observed.cropping

    @property
    def recipes(self) -> tuple[CropRecipe, CropRecipe] | None:
        ours, theirs = (each.recipe for each in self.croppings)
        return (ours, theirs) if ours and theirs else None

    @property
    def given(self) -> BoxFormat:
        """What the boxes mean."""
        return self.croppings[0].reading or self.croppings[0].units

    @property
    def whole_only(self) -> bool:
        return any(each.whole_only for each in self.croppings)

    @property
    def knows_edges(self) -> bool:
        return all(each.knows_edges for each in self.croppings)

    @property
    def is_linear(self) -> bool:
        return self.expected.is_linear and self.observed.is_linear

    def inner_boxes(self) -> Array:
        """Edges that took no part in identifying either side."""
        edges = probes.fractional_boxes(self.size, self.expected.size, 12, seed=7)
        return probes.nudged(np.floor(edges)) if self.whole_only else edges

    def crossing_boxes(self) -> Array:
        edges = probes.crossing_boxes(self.size)
        return probes.nudged(np.floor(edges) if self.whole_only else edges)

    def effect_of(self, errors: Iterable[Array], shift: float | None = None) -> Effect:
        both = [(self.stats(each), DiffStats.of(each, ROUNDING_NOISE)) for each in errors]
        worst = max(
            (stats for stats, _ in both), key=lambda each: (each.is_error, each.sum), default=DiffStats()
        )
        return Effect(worst, any(noise.is_error for _, noise in both), round(shift or 0, 2) or None)

    def effect_between(
        self, expected: CropRecipe, changed: CropRecipe, edges: Array, size: WidthHeight | None = None
    ) -> Effect:
        size = size or self.size
        image = mixed(self.expected, probes.scene(size, seed=1))
        boxes = expected.reading.numbers(edges, size)
        moves = [changed.end_samples(box, size) - expected.end_samples(box, size) for box in boxes]
        errors = (changed.replay(image, box) - expected.replay(image, box) for box in boxes)
        return self.effect_of(errors, float(np.abs(moves).max()))
