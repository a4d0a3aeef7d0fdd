"""What every kind of inspected file gives: a description, and a judgement against a spec."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from preproc_guard.findings.collector import Collector
from preproc_guard.findings.coverage import Topic
from preproc_guard.records import Record
from preproc_guard.reports.model import Report, SideSummary
from preproc_guard.spec.model import CheckSettings, Spec

TextRow = tuple[str, str]
"""A label and its text. Without text it is a heading."""


class Description(Record):
    """Each kind adds its own keys."""

    schema_version: Literal[1] = Field(1, alias="schema")
    kind: str
    file: str
    notes: tuple[str, ...] = ()

    @abstractmethod
    def rows(self) -> Iterator[TextRow]:
        """The same facts for people, without the notes."""


class Inspected(ABC):
    @abstractmethod
    def describe(self, input_name: str | None) -> Description:
        """Every input, or only the named one."""

    @abstractmethod
    def judge(self, found: Collector, spec: Spec, input_name: str | None) -> SideSummary: ...

    def report(self, spec: Spec, spec_label: str, input_name: str | None, settings: CheckSettings) -> Report:
        found = Collector()
        side = self.judge(found, spec, input_name)
        found.skip(Topic.OTHER_CODE, "The host's own steps: channel order, resize, padding and layout.")
        step = (
            "Check the code that prepares the image: preproc-guard check SPEC --deploy SIDE --rknn MODEL.rknn"
        )
        return Report(
            **found.conclusion(settings),
            next_steps=() if found.verdict(settings) == "mismatch" else (step,),
            tolerance=settings.tolerance,
            sides={"spec": SideSummary(label=spec_label, form="spec"), "deploy": side},
        )
