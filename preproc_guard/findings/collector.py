"""From findings to a verdict, under the user's settings."""

from collections.abc import Iterable

from preproc_guard.reports.model import Finding, Verdict
from preproc_guard.spec.model import CheckSettings


def settle(findings: Iterable[Finding], settings: CheckSettings) -> tuple[Finding, ...]:
    """Lower the allowed findings to warnings, and put the worst first."""

    def lowered(finding: Finding) -> Finding:
        if finding.code in settings.allow or finding.family in settings.allow:
            return finding.model_copy(update={"severity": "warning", "allowed": True})
        return finding

    def badness(finding: Finding) -> tuple[bool, float]:
        is_error = finding.severity == "error"
        # An error with no size is one that stops inference altogether.
        return is_error, finding.size.mean if finding.size else float("inf") if is_error else 0.0

    return tuple(sorted(map(lowered, findings), key=badness, reverse=True))


def verdict_of(findings: Iterable[Finding], is_undecided: bool, settings: CheckSettings) -> Verdict:
    if any(f.severity == "error" or (settings.strict and not f.allowed) for f in findings):
        return "mismatch"
    return "inconclusive" if is_undecided else "match"
