"""What a spec expects of the converted model, and the words for a departure from it."""

from dataclasses import dataclass

import numpy as np

from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.findings.normalization import Constants, HostScaling, NormalizationFault, classify
from preproc_guard.findings.stats import DiffStats
from preproc_guard.inspection.calibration_range import Feed
from preproc_guard.spec.constants import config_line, constants_words
from preproc_guard.spec.fingerprint import fingerprint, is_comparable, stamped_fingerprint
from preproc_guard.spec.loading import load_spec, preset_names
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.model_file import RknnModel


@dataclass(frozen=True)
class Expectation:
    spec: Spec

    @property
    def feed(self) -> Feed:
        mean, std = np.array(self.spec.mean_values), np.array(self.spec.std_values)
        host_scales = self.spec.rknn.normalize_on == "host" and bool(mean.any() or (std != 1).any())
        return Feed(mean, std, host_scales, int(np.prod(self.spec.shape)), self.spec.check.tolerance)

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
        return make_finding(
            fault.code,
            fault.summary("The model", "the spec"),
            expected,
            observed,
            evidence,
            fix,
            severity="error" if size is None or size.is_error else "warning",
            size=size and size.figure(),
        )


@dataclass(frozen=True)
class FingerprintCheck:
    """Most models hold no fingerprint. That is neither a finding nor a gap."""

    model: RknnModel
    spec: Spec

    @property
    def is_known(self) -> bool:
        return self._found is not None and is_comparable(self._found)

    def judge(self) -> Finding | NotChecked | None:
        wanted = fingerprint(self.spec)
        if self._found in (None, wanted):
            return None
        if not self.is_known:
            text = f"The spec fingerprint in {self.model.path}: another version of preproc-guard made it."
            return NotChecked(Topic.MODEL, text)
        presets = [name for name in preset_names() if fingerprint(load_spec(name)) == self._found]
        return make_finding(
            "model.fingerprint",
            "The model was built from another spec.",
            f"fingerprint {wanted}",
            f"fingerprint {self._found}, in {self.model.path}"
            + f" (that of the preset {' or '.join(presets)})" * bool(presets),
            "A fingerprint covers the size, colours, layout, orientation, resize and normalisation. "
            "It does not tell which of them differs, or by how much.",
            "preproc-guard convert SPEC MODEL.onnx --images FOLDER -o MODEL.rknn --force\n"
            "Or use the spec that this model was built from.",
        )

    @property
    def _found(self) -> str | None:
        return stamped_fingerprint(self.model.custom_string)
