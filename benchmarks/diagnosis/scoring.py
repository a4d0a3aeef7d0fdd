"""Put one pair to `check` and to the two usual tensor comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import preproc_guard
from benchmarks.diagnosis.faults import plant
from benchmarks.diagnosis.forms import arguments_for, draw_case, has_shape
from benchmarks.diagnosis.labels import differs
from benchmarks.diagnosis.truth import Truth, truth_of

from .corpus import Pair
from .labels import grey_levels

MEAN_LIMIT = 1.0
COSINE_LIMIT = 0.99
EXACT_TARGET = 0.999


@dataclass(frozen=True)
class Outcome:
    form: str
    pair: Pair
    truth: Truth
    is_faulty: bool  # the tensors differ by an error, on real photos
    verdict: str  # the report's, or "raised"
    errors: frozenset[str]
    findings: tuple[str, ...]
    mean_alarm: bool
    cosine_alarm: bool
    needs_flag: bool = False  # its bare bytes were refused until their size or type was stated

    @property
    def is_clean(self) -> bool:
        return not self.pair.faults

    @property
    def exact(self) -> bool:
        verdicts = ["mismatch"] if self.is_faulty else ["match"] if self.is_clean else ["match", "mismatch"]
        return self.verdict in verdicts and self.truth.holds(self.errors)


def baseline_alarms(pair: Pair, photos: Sequence[Path]) -> tuple[bool, bool]:
    """Say whether the mean difference, and the cosine, object to any one of the photos."""
    mean_alarm = cosine_alarm = False
    for photo in photos:
        wanted, got = (side.tensor(side.pixels_of(photo)) for side in (pair.train, pair.deploy))
        if wanted.shape != got.shape:
            return True, True
        mean_alarm |= bool(grey_levels(pair.train, wanted - got).mean() > MEAN_LIMIT)
        a, b = wanted.ravel().astype(np.float64), got.ravel().astype(np.float64)
        cosine_alarm |= bool(a @ b <= COSINE_LIMIT * np.linalg.norm(a) * np.linalg.norm(b))
    return mean_alarm, cosine_alarm


def _check(pair: Pair, arguments: dict[str, Any]) -> tuple[preproc_guard.Report, bool]:
    """Bare bytes of another size or type than is usual may be refused. A user then states it, as told to."""
    size = f"{pair.deploy.width}x{pair.deploy.height}"
    try:
        return preproc_guard.check(**arguments), False
    except preproc_guard.PreprocGuardError as error:
        if "--dump-size" in str(error) and size != f"{pair.train.width}x{pair.train.height}":
            stated = {"dump_size": size}
        elif "--dump-dtype" in str(error) and any(fault.family == "dtype" for fault in pair.faults):
            stated = {"dump_dtype": pair.deploy.array(np.zeros((64, 64, 3), np.uint8)).dtype.name}
        else:
            raise
    return preproc_guard.check(**arguments | stated), True


def score(seed: int, photos: Sequence[Path], index: int) -> Outcome:
    form, pair = draw_case(seed, index)
    planted, sideways = plant(pair.correct, pair.faults), any(fault.name == "exif" for fault in pair.faults)
    known = form, pair, truth_of(pair, has_shape(form)), differs(pair.train, planted, sideways=sideways)
    with TemporaryDirectory() as folder:
        own_photo = pair.write_photo(Path(folder))
        alarms = baseline_alarms(pair, [*photos, own_photo] if own_photo else photos)
        arguments = arguments_for(form, pair, own_photo, Path(folder))
        try:
            report, needs_flag = _check(pair, arguments)
        except Exception as error:  # a crash is a miss, and must not lose the other pairs
            return Outcome(*known, "raised", frozenset(), (repr(error),), *alarms)
    errors = frozenset(found.code for found in report.findings if found.severity == "error")
    lines = tuple(f"{found.severity} {found.code}: {found.summary}" for found in report.findings)
    return Outcome(*known, report.verdict, errors, (*lines, *report.undecided), *alarms, needs_flag)


def missed_targets(outcomes: Sequence[Outcome]) -> list[str]:
    missed = []
    if sum(outcome.exact for outcome in outcomes) < EXACT_TARGET * len(outcomes):
        missed.append(f"exactly the true codes in {EXACT_TARGET:.1%} of pairs")
    if any(outcome.is_clean and not outcome.exact for outcome in outcomes):
        missed.append("no error on any clean pair")
    if any(outcome.is_faulty and outcome.verdict == "match" for outcome in outcomes):
        missed.append("no faulty pair passed as match")
    return missed
