"""Figures in words, the same in every form of a report."""

from collections.abc import Iterator, Sequence

from preproc_guard.findings.finding import Finding
from preproc_guard.reports.model import FixReport, Report
from preproc_guard.words import counted

_AT_SOURCE_SIZE = {"shown": "it shows at your source size", "hidden": "it does no harm at your source size"}


def level(value: float) -> str:
    return f"{value:,.2f}" if value < 10 else f"{value:,.1f}"


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def count_findings(findings: Sequence[Finding]) -> str:
    severities = [finding.severity for finding in findings]
    counts = [counted(severities.count(each), each) for each in ("error", "warning") if each in severities]
    return ", ".join(counts) or "no findings"


def effects(finding: Finding) -> Iterator[str]:
    if size := finding.size:
        yield (
            f"mean {level(size.mean)}, max {level(size.max)} grey levels, "
            f"{percent(size.share_beyond_tolerance)} of values beyond tolerance"
        )
    if finding.box_shift_px and finding.family in ("decoding", "mapping"):
        yield f"results are up to {finding.box_shift_px:.1f} source pixels off"
    elif finding.box_shift_px:
        yield f"the picture moves by up to {finding.box_shift_px:.1f} source pixels"
    if finding.at_source_size:
        yield _AT_SOURCE_SIZE[finding.at_source_size]


def place_words(finding: Finding) -> str | None:
    if finding.location and finding.location_is_cause is False:
        what = "the inference call" if finding.location == finding.call else "where it shows"
        return f"{finding.location} (only {what}: the faulty line is not known)"
    return finding.location or ("the training side" if finding.side == "train" else None)


def fix_notes(report: FixReport) -> Iterator[str]:
    """What the user must still do."""
    if report.unverified:
        yield (
            f"The edits for {', '.join(report.unverified)} are unverified. "
            "Rebuild the program, and check again."
        )
    if report.convert_again:
        yield "Convert the model again: the edits change rknn.config."
    elif report.fixed:
        yield "The model need not be converted again."
    if report.new_dependencies:
        yield f"The patched code needs {' and '.join(report.new_dependencies)}, on the board too."
    if report.written:
        yield f"Wrote {', '.join(dict.fromkeys(each.file for each in report.edits))}."
    elif report.edits:
        where = "" if report.apply_in == "." else f" in {report.apply_in}"
        yield f"Nothing was changed. Pass --write, or give the diff to `git apply`{where}."


def verdict_words(report: Report) -> str:
    """What follows the verdict in the last line."""
    rests_on = f", assuming that {', and that '.join(report.assumed)}"
    return count_findings(report.findings) + rests_on * bool(report.assumed and report.verdict == "match")
