"""Gathering what a check found, what it covered and what it did not, and deciding its verdict."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, TypeVar

from preproc_guard.findings.finding import Finding
from preproc_guard.spec.model import CheckSettings


class Topic(Enum):
    """What an entry is about. Logic reads this, and never the sentence."""

    EVERYTHING = auto()
    LAYOUT = auto()
    COLOR = auto()
    NORMALIZATION = auto()
    GEOMETRY = auto()
    RESAMPLER = auto()
    EXIF = auto()
    SOURCES = auto()
    """Source sizes, photos or boxes that were left out."""
    SEQUENCE = auto()
    """What one call leaves for the next, and random steps."""
    OTHER_CODE = auto()
    OTHER_INPUTS = auto()
    """Other models, inputs, frames, and images of a batch."""
    RESULTS = auto()
    """All that is done with the model's outputs."""
    DECODING = auto()
    MAPPING = auto()
    CALIBRATION = auto()
    MODEL = auto()
    HARDWARE = auto()


@dataclass(frozen=True)
class Checked:
    text: str


@dataclass(frozen=True)
class NotChecked:
    topic: Topic
    text: str


@dataclass(frozen=True)
class Undecided:
    """Something that stands in the way of a `match`."""

    topic: Topic
    text: str


@dataclass(frozen=True)
class Assumed:
    """What a `match` rests on. It completes "assuming that ..."."""

    text: str


Verdict = Literal["match", "mismatch", "inconclusive"]
Entry = Finding | Checked | NotChecked | Undecided | Assumed
_Kind = TypeVar("_Kind", bound=Entry)


class Collector:
    def __init__(self, *entries: Entry | None) -> None:
        self.entries: list[Entry] = []
        self.add(*entries)

    def add(self, *entries: Entry | None) -> None:
        self.entries += filter(None, entries)

    def check(self, text: str) -> None:
        self.add(Checked(text))

    def skip(self, topic: Topic, text: str) -> None:
        self.add(NotChecked(topic, text))

    def leave_open(self, topic: Topic, text: str) -> None:
        self.add(Undecided(topic, text))

    def of(self, kind: type[_Kind]) -> list[_Kind]:
        return [each for each in self.entries if isinstance(each, kind)]

    def drop(self, topic: Topic) -> None:
        """What was not checked of that topic is checked after all."""
        self.entries = [
            each for each in self.entries if not (isinstance(each, NotChecked) and each.topic is topic)
        ]

    def revise(self, change: Callable[[Finding], Finding]) -> None:
        self.entries = [change(each) if isinstance(each, Finding) else each for each in self.entries]

    def findings(self, settings: CheckSettings) -> tuple[Finding, ...]:
        """Worst first, with the allowed ones lowered to warnings."""
        lowered = {"severity": "warning", "allowed": True}
        found = (f.model_copy(update=lowered) if is_allowed(f, settings) else f for f in self.of(Finding))
        return tuple(sorted(found, key=_badness, reverse=True))

    def verdict(self, settings: CheckSettings) -> Verdict:
        if any(f.severity == "error" or (settings.strict and not f.allowed) for f in self.findings(settings)):
            return "mismatch"
        return "inconclusive" if self.of(Undecided) else "match"

    def conclusion(self, settings: CheckSettings) -> dict[str, Any]:
        """The fields that every report starts with."""
        return {
            "verdict": self.verdict(settings),
            "findings": self.findings(settings),
            "checked": _texts(self.of(Checked)),
            "not_checked": _texts(self.of(NotChecked)),
            "undecided": _texts(self.of(Undecided)),
            "assumed": _texts(self.of(Assumed)),
        }


def is_allowed(finding: Finding, settings: CheckSettings) -> bool:
    return finding.code in settings.allow or finding.family in settings.allow


def _badness(finding: Finding) -> tuple[bool, float]:
    is_error = finding.severity == "error"
    # An error with no size is one that stops inference altogether.
    return is_error, finding.size.mean if finding.size else float("inf") if is_error else 0.0


def _texts(entries: Iterable[Checked | NotChecked | Undecided | Assumed]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.text for each in entries))
