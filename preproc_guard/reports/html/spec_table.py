"""The recovered specs, field by field, with the findings that each field accounts for."""

from collections.abc import Iterator
from dataclasses import dataclass

from preproc_guard.findings.finding import Finding
from preproc_guard.reports.model import Report

_FIELD_OF = {
    "channel-order": "color",
    "normalization": "normalize",
    "geometry": "geometry",
    "interpolation": "interpolation",
    "padding": "pad",
    "orientation": "orientation",
    "orientation.exif": "exif",
    "layout": "array",
    "dtype": "array",
    "stride": "array",
}


@dataclass(frozen=True)
class SpecRow:
    field: str
    values: dict[str, str | None]
    """By side. None where the side has no such step, or does not show it."""
    findings: dict[int, Finding]
    """By their number in the report, from 1."""

    @property
    def differs(self) -> bool:
        # The NPU takes another type and layout than training does, by design.
        return self.field != "array" and len(set(self.values.values()) - {None}) > 1

    @property
    def mark(self) -> str:
        severities = {finding.severity for finding in self.findings.values()}
        if severities:
            return "error" if "error" in severities else "warning"
        return "differs" if self.differs else ""


def spec_rows(report: Report) -> Iterator[SpecRow]:
    measured = [field for side in report.sides.values() for field in side.recovered]
    for field in dict.fromkeys([*_FIELD_OF.values(), *measured]):
        if field in measured:
            values = {role: side.recovered.get(field) for role, side in report.sides.items()}
            numbered = enumerate(report.findings, 1)
            yield SpecRow(field, values, {number: each for number, each in numbered if _field(each) == field})


def _field(finding: Finding) -> str | None:
    return _FIELD_OF.get(finding.code) or _FIELD_OF.get(finding.family)
