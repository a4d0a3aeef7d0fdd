"""One finding for all the nodes that share a cause."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from preproc_guard.findings.finding import Finding, Severity
from preproc_guard.targets.onnx.values import Step, names_words

_DETAILS_SHOWN = 6


@dataclass(frozen=True)
class Cause:
    code: str
    severity: Severity
    summary: str
    expected: str
    evidence: str
    fix: str

    def finding(self, observed: str, location: str | None = None) -> Finding:
        return Finding(**vars(self), observed=observed, location=location, side="deploy")


@dataclass(frozen=True)
class Hit:
    cause: Cause
    step: Step
    observed: str
    weight: float = 0.0
    """The heaviest nodes are listed first."""


def grouped(hits: Iterable[Hit]) -> Iterator[Finding]:
    groups: dict[Cause, list[Hit]] = {}
    for hit in hits:
        cause = hit.cause
        if not hit.step.is_taken:
            unused = f"{cause.evidence} It lies in a branch that a constant condition rules out."
            cause = replace(cause, severity="warning", evidence=unused)
        groups.setdefault(cause, []).append(hit)
    for cause, members in groups.items():
        members.sort(key=lambda hit: -hit.weight)
        summary = cause.summary + f" {len(members)} nodes are alike in this." * (len(members) > 1)
        yield replace(cause, summary=summary).finding(
            _observed(members), names_words([hit.step.name for hit in members])
        )


def _observed(hits: Sequence[Hit]) -> str:
    lines = list(dict.fromkeys(hit.observed for hit in hits))
    more = len(lines) - _DETAILS_SHOWN
    return "\n".join(lines[:_DETAILS_SHOWN]) + f"\nand {more} more" * (more > 0)
