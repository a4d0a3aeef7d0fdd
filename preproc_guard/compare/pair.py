"""Two recovered sides, one held to the other, and the list that their findings go on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding, Severity
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.geometry import Profile, RecoveredSize
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.probes.probe import SourceSize
from preproc_guard.targets.rknn.stage import Setting

Effects = Mapping[SourceSize, DiffStats]


@dataclass(eq=False)
class Pair:
    expected: Profile
    observed: Profile
    tolerance: float
    source_size: SourceSize | None
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)

    @property
    def reference(self) -> ProbedSide:
        return self.expected.subject

    @property
    def subject(self) -> ProbedSide:
        return self.observed.subject

    @property
    def who(self) -> str:
        """The side under judgement, to start a sentence."""
        return self.subject.noun.capitalize()

    @property
    def transforms(self) -> tuple[PixelTransform, PixelTransform] | None:
        expected, observed = self.reference.transform, self.subject.transform
        return (expected, observed) if expected and observed else None

    @property
    def both_resize(self) -> bool:
        return self.reference.resizes and self.subject.resizes

    @property
    def values(self) -> int:
        return int(np.prod(self.reference.shape))

    def shared_sizes(self) -> Iterator[tuple[RecoveredSize, RecoveredSize]]:
        """Sizes at which both resizes were handed an image of the same shape."""
        for size, expected in self.expected.by_upright_size.items():
            if observed := self.observed.by_upright_size.get(size):
                yield expected, observed

    @cached_property
    def channel_pairings(self) -> list[tuple[list[int], list[int]]]:
        """Expected and observed channels that may fairly be compared: by colour first, then by position."""
        assert self.transforms
        expected, observed = self.transforms
        by_color = [
            (expected.names.index(name), channel)
            for channel, name in enumerate(observed.names)
            if expected.names.count(name) == 1 and channel in observed.live
        ]
        by_position = [(channel, channel) for channel in observed.live if channel in expected.live]
        pairings = [by_color] if len(by_color) == len(expected.live) else []
        if len(expected.names) == 1:
            pairings += [[(0, channel)] for channel in observed.live]
        elif len(observed.names) == 1:
            pairings += [[(channel, 0)] for channel in expected.live]
        else:
            pairings.append(by_position)
        return [([one for one, _ in pairs], [other for _, other in pairs]) for pairs in pairings if pairs]

    def tally(self, differences: Array) -> DiffStats:
        return DiffStats.of(differences, self.tolerance)

    def has(self, prefix: str) -> bool:
        return any(finding.code.startswith(prefix) for finding in self.findings)

    def worst(self, effects: Effects) -> SourceSize:
        return max(effects, key=lambda size: (effects[size].is_error, effects[size].mean))

    def restate_last(self, setting: Setting | None) -> None:
        """Give the latest finding its fix in the terms of the NPU's own config file, where it has one."""
        if setting:
            update = {"fix": setting.lines, "location": setting.location}
            self.findings[-1] = self.findings[-1].model_copy(update=update)

    def add(
        self,
        code: str,
        summary: str,
        *,
        expected: str,
        observed: str,
        evidence: str,
        fix: str,
        size: DiffStats | None = None,
        severity: Severity | None = None,
        effects: Effects | None = None,
        box_shift: float | None = None,
        is_in_code: bool = True,
    ) -> None:
        """Severity follows from `size` unless given. `effects` is for causes that vary by source size."""
        if effects:
            size = effects[self.worst(effects)]
        shown: Literal["shown", "hidden"] | None = None
        if self.source_size in self.observed.sizes and self.source_size in self.expected.sizes:
            there = size if effects is None else effects.get(self.source_size, DiffStats())
            is_hidden = there is not None and effects is not None and not there.is_error
            shown = "hidden" if is_hidden else "shown"
            if effects is not None:
                harm = (
                    "it does no harm"
                    if is_hidden or not there
                    else f"it moves {there.mean:.1f} levels on average"
                )
                evidence += f" At your source size, {self.source_size}, {harm}."
        self.findings.append(
            Finding(
                code=code,
                severity=severity or ("error" if size is None or size.is_error else "warning"),
                summary=summary,
                expected=expected,
                observed=observed,
                evidence=evidence,
                fix=fix,
                side=self.subject.name,
                size=size.figure() if size else None,
                box_shift_px=None if box_shift is None else round(box_shift, 2),
                at_source_size=shown,
                location=self.subject.side.info.location if is_in_code else None,
            )
        )
