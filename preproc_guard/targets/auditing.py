"""What `inspect` is asked of a file of any kind, and the fields that each kind's report has."""

from dataclasses import dataclass
from typing import Any

from preproc_guard.findings.collector import Collector
from preproc_guard.reports.model import SideSummary
from preproc_guard.spec.model import CheckSettings, Spec


@dataclass(frozen=True)
class AuditRequest:
    settings: CheckSettings
    spec: Spec | None = None
    spec_label: str | None = None
    input_name: str | None = None
    expected_grid: str | None = None
    """By its ONNX name."""
    simulate: bool = False

    def conclusion(self, found: Collector, side: SideSummary, next_step: str) -> dict[str, Any]:
        spec = {"spec": SideSummary(label=self.spec_label, form="spec")} if self.spec_label else {}
        return {
            **found.conclusion(self.settings),
            "next_steps": () if found.verdict(self.settings) == "mismatch" else (next_step,),
            "tolerance": self.settings.tolerance,
            "sides": spec | {"deploy": side},
        }
