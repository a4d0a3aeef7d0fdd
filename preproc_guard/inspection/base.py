"""What every kind of inspected file gives: a description, and a judgement against a spec."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from preproc_guard.findings.collector import Collector, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.inspection.output_ranges import OutputDescription, range_faults
from preproc_guard.records import Record
from preproc_guard.reports.model import Report, SideSummary
from preproc_guard.spec.model import Spec
from preproc_guard.targets.auditing import AuditRequest

_NEXT = "Check the code that prepares the image: preproc-guard check SPEC --deploy SIDE --rknn MODEL.rknn"
TextRow = tuple[str, str]
"""A label and its text. Without text it is a heading."""


class Description(Record):
    """Each kind adds its own keys."""

    schema_version: Literal[1] = Field(1, alias="schema")
    kind: str
    """`rknn` or `log`."""
    file: str
    notes: tuple[str, ...] = ()
    """Sentences on what the file cannot show."""
    outputs: tuple[OutputDescription, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Those that need no spec."""

    @abstractmethod
    def rows(self) -> Iterator[TextRow]:
        """The same facts for people, without the notes."""


class Inspected(ABC):
    @abstractmethod
    def describe(self, input_name: str | None) -> Description:
        """Every input, or only the named one."""

    @abstractmethod
    def judge(self, found: Collector, spec: Spec, input_name: str | None) -> SideSummary: ...

    @abstractmethod
    def outputs(self) -> ModelOutputs | None:
        """None where no input is an image."""

    def audit(self, request: AuditRequest) -> Report:
        assert request.spec
        found = Collector()
        side = self.judge(found, request.spec, request.input_name)
        found.add(*range_faults(self.outputs()))
        found.skip(Topic.OTHER_CODE, "The host's own steps: channel order, resize, padding and layout.")
        return Report(**request.conclusion(found, side, _NEXT))
