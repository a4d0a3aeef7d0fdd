"""Two identified sides, the boxes that they are compared on, and the findings so far."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify.boxes.profile import CroppingSide
from preproc_guard.identify.boxes.recipe import BoxFormat, CropRecipe
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import Size


@dataclass(frozen=True)
class Effect:
    """What one cause alone does, on the box where it does most."""

    tally: DiffStats
    is_real: bool
    """It is more than the rounding noise between two implementations."""
    shift: float | None = None


@dataclass
class CropPair:
    reference: CroppingSide
    subject: CroppingSide
    size: Size
    """Of the image that they are compared on."""
    tolerance: float
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)

    @property
    def who(self) -> str:
        return self.subject.noun.capitalize()

    @property
    def given(self) -> BoxFormat:
        """What the boxes mean."""
        return self.reference.reading or self.reference.units

    @property
    def whole_only(self) -> bool:
        return self.reference.whole_only or self.subject.whole_only

    def inner_boxes(self) -> Array:
        """Edges that took no part in identifying either side."""
        edges = probes.fractional_boxes(self.size, self.reference.crop, 12, seed=7)
        return probes.nudged(np.floor(edges)) if self.whole_only else edges

    def crossing_boxes(self) -> Array:
        edges = probes.crossing_boxes(self.size)
        return probes.nudged(np.floor(edges) if self.whole_only else edges)

    def has(self, *families: str) -> bool:
        return any(finding.family in families for finding in self.findings)

    def effect_of(self, differences: Iterable[Array], shift: float | None = None) -> Effect:
        all_stats = [
            (DiffStats.of(each, self.tolerance), DiffStats.of(each, ROUNDING_NOISE)) for each in differences
        ]
        worst = max(
            (tally for tally, _ in all_stats), key=lambda each: (each.is_error, each.sum), default=DiffStats()
        )
        return Effect(worst, any(noise.is_error for _, noise in all_stats), shift)

    def effect_between(
        self, expected: CropRecipe, changed: CropRecipe, edges: Array, size: Size | None = None
    ) -> Effect:
        size = size or self.size
        image = self.reference.mixed(probes.scene(size, seed=1))
        boxes = expected.reading.numbers(edges, size)
        moves = [changed.end_samples(box, size) - expected.end_samples(box, size) for box in boxes]
        differences = (changed.replay(image, box) - expected.replay(image, box) for box in boxes)
        return self.effect_of(differences, float(np.abs(moves).max()))

    def add(
        self,
        code: str,
        summary: str,
        *,
        expected: str,
        observed: str,
        evidence: str,
        fix: str,
        effect: Effect | None,
    ) -> None:
        is_error = (effect is None or effect.tally.is_error) and code != "geometry.rounding"
        shift = round(effect.shift, 2) if effect and effect.shift else None
        self.findings.append(
            Finding(
                code=code,
                severity="error" if is_error else "warning",
                summary=summary,
                expected=expected,
                observed=observed,
                evidence=evidence,
                fix=fix,
                side=self.subject.name,
                size=effect.tally.figure() if effect else None,
                box_shift_px=shift or None,
                location=self.subject.location,
            )
        )
