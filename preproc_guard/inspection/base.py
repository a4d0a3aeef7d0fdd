"""What every kind of inspected file gives: a description, and a judgement against a spec."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from preproc_guard.findings.collector import settle, verdict_of
from preproc_guard.reports.model import Finding, Report, SideSummary
from preproc_guard.spec.model import CheckSettings, Spec

TextRow = tuple[str, str]
"""A label and its text. Without text it is a heading."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True, defer_build=True)


class Description(Record):
    """Each kind adds its own keys."""

    schema_version: Literal[1] = Field(1, alias="schema")
    kind: str
    file: str
    notes: tuple[str, ...] = ()

    @abstractmethod
    def rows(self) -> Iterator[TextRow]:
        """The same facts for people, without the notes."""


@dataclass
class Judgement:
    side: SideSummary
    findings: list[Finding] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    def add(self, *findings: Finding | None) -> None:
        self.findings += filter(None, findings)

    def report(self, spec_label: str, settings: CheckSettings) -> Report:
        findings = settle(self.findings, settings)
        verdict = verdict_of(findings, bool(self.undecided), settings)
        host = "The host's own steps: channel order, resize, padding and layout."
        step = (
            "Check the code that prepares the image: preproc-guard check SPEC --deploy SIDE --rknn MODEL.rknn"
        )
        return Report(
            verdict=verdict,
            findings=findings,
            undecided=tuple(self.undecided),
            checked=tuple(self.checked),
            not_checked=(*self.not_checked, host),
            next_steps=() if verdict == "mismatch" else (step,),
            tolerance=settings.tolerance,
            sides={"spec": SideSummary(label=spec_label, form="spec"), "deploy": self.side},
        )


class Inspected(ABC):
    @abstractmethod
    def describe(self, input_name: str | None) -> Description:
        """Every input, or only the named one."""

    @abstractmethod
    def judge(self, spec: Spec, input_name: str | None) -> Judgement: ...
