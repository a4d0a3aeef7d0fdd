"""The impact report for people: the findings, one table, and what to fix first."""

from collections.abc import Iterator

from preproc_guard.impact.report import ImpactReport
from preproc_guard.impact.tables import Table, facts, remarks, tables
from preproc_guard.reports.terminal import aligned, npu_words
from preproc_guard.words import printable, wrapped

StyledLine = tuple[str, str]
"""Text, and its style."""

_STYLES = {"pass": "bold green", "measured": "bold", "fail": "bold red", "inconclusive": "bold yellow"}


def render(report: ImpactReport) -> Iterator[StyledLine]:
    for block in (_heading(report), _findings(report), *map(_table, tables(report)), _notes(report)):
        if lines := list(block):
            yield from (*lines, ("", ""))
    yield from _wrapped(f"{report.verdict}: ", f"{report.reason}.", _STYLES[report.verdict])
    yield printable(report.fix_first), "bold"


def _heading(report: ImpactReport) -> Iterator[StyledLine]:
    fields = {role: f"{side.label} ({side.form})" for role, side in report.check.sides.items()}
    if (deployed := report.check.sides.get("deploy")) and (npu := deployed.npu):
        fields["NPU"] = npu_words(npu, "assumed: state them with --rknn, or --mean-values and --std-values")
    for name, text in {**fields, **facts(report)}.items():
        yield from _wrapped(f"{name:<8}", text)


def _findings(report: ImpactReport) -> Iterator[StyledLine]:
    for finding in report.check.findings:
        style = "red" if finding.severity == "error" else "yellow"
        yield from _wrapped(f"{finding.severity}[{finding.code}]: ", finding.summary, style, indent=4)
        for number, line in enumerate(finding.fix.split("\n")):
            yield f"{'' if number else 'fix:':>8} {printable(line)}", ""


def _table(table: Table) -> Iterator[StyledLine]:
    rows = [row for row, _ in table.rows]
    grid = [[table.title, *table.headings], *([row.title, *cells] for row, cells in table.rows)]
    for row, padded in zip([None, *rows], aligned(grid), strict=True):
        if row and not row.images:
            yield from _wrapped(f"{padded[0]}   ", f"not measured: {row.note}", "dim")
        else:
            yield "   ".join(padded).rstrip(), "" if row else "bold"


def _notes(report: ImpactReport) -> Iterator[StyledLine]:
    if report.rows:
        yield "Brackets hold 95% intervals. The simulator is not a board.", "dim"
    for remark in remarks(report):
        yield from _wrapped("note: ", remark)
    for reason in report.sample.skipped_examples:
        yield from _wrapped("skipped: ", reason, "yellow")
    for warning in report.warnings:
        yield from _wrapped("warning: ", warning, "yellow")
    yield from ((printable(f"next: {step}"), "") for step in report.next_steps)


def _wrapped(label: str, text: str, style: str = "", indent: int | None = None) -> Iterator[StyledLine]:
    return ((line, style) for line in wrapped(label, text, indent))
