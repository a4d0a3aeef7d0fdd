"""The user's own measure: a function that scores one photo, or a class that scores them all."""

import itertools
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from preproc_guard.arrays import Array
from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.intervals import Mean
from preproc_guard.impact.report import Estimate, Score
from preproc_guard.sides.references import parse_reference
from preproc_guard.sides.running import FunctionHosts, as_side_errors
from preproc_guard.worker.errors import NoAnswerError, WorkerError
from preproc_guard.worker.functions.client import FunctionWorker

Geometry = Literal["train", "deploy"]
"""Whose resize placed the picture in the model's input."""


class Metric:
    def __init__(self, reference: str, hosts: FunctionHosts) -> None:
        self.label = reference
        file, _, name = reference.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise PreprocGuardError(f"--metric takes file.py:name, not '{reference}'.")
        with as_side_errors(f"Cannot load --metric {reference}. "):
            self._worker = FunctionWorker(
                hosts.host_for(file, may_write=True), *parse_reference(reference), reference, purpose="metric"
            )
        self.is_class = self._worker.facts["is_class"]
        self.rows = itertools.count()
        if not all(
            self._worker.facts[each] for each in (("update", "compute") if self.is_class else ("__call__",))
        ):
            raise PreprocGuardError(
                f"--metric {reference} must be a function (outputs, path), or a class with "
                "update(outputs, path) and compute()."
            )

    def score(
        self, row: int, geometry: Geometry, path: Path | None = None, outputs: Sequence[Array] = ()
    ) -> float:
        """For one photo or, without one, for the whole row. A class's `update` gives no number."""
        when = f"on {path}" if path else "in compute()"
        arrays = {str(at): each for at, each in enumerate(outputs)}
        try:
            reply = self._worker.ask(
                "score", row=row, path=path and str(path.absolute()), geometry=geometry, **arrays
            )
        except (NoAnswerError, WorkerError) as error:
            raise PreprocGuardError(f"--metric {self.label} {error}, {when}.") from error
        if not math.isfinite(reply["number"]) and not (self.is_class and path):
            raise PreprocGuardError(
                f"--metric {self.label} gave {reply['shown']:.60} {when}, not one finite number."
            )
        return float(reply["number"])


class MetricTotals:
    """For one row. Each photo goes to the reference's totals before any other's."""

    def __init__(self, metric: Metric, geometry: Geometry, reference: "MetricTotals | None") -> None:
        self._metric, self._reference = metric, reference
        self._score = partial(metric.score, next(metric.rows), geometry)
        self._scores, self._drops = Mean(), Mean()
        self._count = 0
        self._latest = 0.0
        self._whole: Estimate | None = None

    def add(self, outputs: Sequence[Array], path: Path) -> None:
        result = self._score(path, outputs)
        self._count += 1
        if not self._metric.is_class:
            self._latest = result
            self._scores.add(self._latest)
            if self._reference:
                self._drops.add(self._reference._latest - self._latest)

    def score(self) -> Score:
        value, reference = self._value(), self._reference
        if reference is None:
            return Score(value=value)
        best = reference._value().value
        scale = 100 if counts_in_hundredths(best) else 1
        if not self._metric.is_class:
            return Score(value=value, drop=self._drops.estimate(scale))
        has_same_photos = self._count == reference._count
        return Score(
            value=value, drop=Estimate(value=(best - value.value) * scale) if has_same_photos else None
        )

    def _value(self) -> Estimate:
        if self._whole is None and self._metric.is_class:
            self._whole = Estimate(value=self._score())
        value = self._whole or self._scores.estimate()
        assert value
        return value


def counts_in_hundredths(reference_score: float) -> bool:
    return 0 <= reference_score <= 1
