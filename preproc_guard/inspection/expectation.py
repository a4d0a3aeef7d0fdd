"""What a spec expects of the converted model, and the words for a departure from it."""

from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Shape
from preproc_guard.findings.finding import Finding
from preproc_guard.findings.normalization import Constants, HostScaling, NormalizationFault, classify
from preproc_guard.findings.stats import DiffStats
from preproc_guard.inspection.calibration_range import Feed
from preproc_guard.sides.base import shape_of
from preproc_guard.spec.constants import config_line, constants_words
from preproc_guard.spec.model import Spec


@dataclass(frozen=True)
class Expectation:
    spec: Spec

    @property
    def shape(self) -> Shape:
        return shape_of(self.spec)

    @property
    def feed(self) -> Feed:
        mean, std = np.array(self.spec.mean_values), np.array(self.spec.std_values)
        host_scales = self.spec.rknn.normalize_on == "host" and bool(mean.any() or (std != 1).any())
        return Feed(mean, std, host_scales, int(np.prod(self.shape)), self.spec.check.tolerance)

    @property
    def constants(self) -> Constants:
        return Constants(self.feed.mean, self.feed.std)

    def with_npu(self, npu: Constants) -> Constants:
        """What the spec's host and these constants do together."""
        mean, std = self.constants
        return Constants(mean + npu.mean * std, npu.std * std) if self.feed.host_scales else npu

    def fault_of(self, npu: Constants) -> NormalizationFault:
        host: HostScaling = "other" if self.feed.host_scales else "none"
        return classify(self.with_npu(npu), self.constants, host=host, npu_is_idle=npu.do_nothing)

    def finding(
        self, fault: NormalizationFault, observed: str, evidence: str, size: DiffStats | None = None
    ) -> Finding:
        expected, fix = f"{constants_words(*self.constants)}, in 0-255 units", config_line(*self.constants)
        if self.feed.host_scales:
            expected = f"none on the NPU, after {constants_words(*self.constants)} on the host"
            fix += "\nFeed the uint8 pixels, and write `normalize_on: npu` in the spec."
        elif fault is NormalizationFault.NONE:
            fix += "\nIf the host normalises on purpose, write `normalize_on: host` in the spec instead."
        return Finding(
            code=fault.code,
            severity="error" if size is None or size.is_error else "warning",
            summary=fault.summary("The model", "the spec"),
            expected=expected,
            observed=observed,
            evidence=evidence,
            fix=fix,
            side="deploy",
            size=size and size.figure(),
        )
