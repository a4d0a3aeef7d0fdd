"""A report as SARIF 2.1.0, which code review shows beside the lines."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from preproc_guard.findings.finding import Finding
from preproc_guard.reports.model import Report

TOOL = "preproc-guard"


def as_sarif(report: Report) -> str:
    rules = [{"id": code} for code in dict.fromkeys(each.code for each in report.findings)]
    driver = {"name": TOOL, "version": version(TOOL), "rules": rules}
    notes = [{"level": "warning", "message": {"text": _plain(each)}} for each in report.undecided]
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [_result(each, report) for each in report.findings],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(finding: Finding, report: Report) -> dict[str, Any]:
    lines = (
        finding.summary,
        f"Expected: {finding.expected}",
        f"Observed: {finding.observed}",
        f"Fix: {finding.fix}",
    )
    result = {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": {"text": _plain("\n".join(lines))},
    }
    # Code review shows no result that lacks a place.
    others = (each.call or each.location for each in report.findings)
    file, _, line = (finding.location or finding.call or next(filter(None, others), "")).rpartition(":")
    if not line.isdecimal():
        return result
    region = {"startLine": int(line)}
    if finding.excerpt:
        region |= {"startColumn": finding.excerpt.start + 1, "endColumn": finding.excerpt.end + 1}
    return {
        **result,
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": _uri(file)}, "region": region}}],
    }


def _uri(file: str) -> str:
    """From the repository's root, if it is in one."""
    path = Path(file).absolute()
    root = next((each for each in path.parents if (each / ".git").exists()), Path.cwd())
    return (
        quote(path.relative_to(root).as_posix(), errors="replace") if root in path.parents else path.as_uri()
    )


def _plain(text: str) -> str:
    """Braces would be read as placeholders."""
    return text.replace("{", "{{").replace("}", "}}")
