"""A model that was built from another spec than the one at hand."""

from dataclasses import dataclass

from preproc_guard.findings.coverage import NotChecked, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.spec.fingerprint import fingerprint, is_comparable, stamped_fingerprint
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import Spec
from preproc_guard.spec.presets import preset_names
from preproc_guard.targets.rknn.model_file import RknnModel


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
        return Finding(
            code="model.fingerprint",
            severity="error",
            summary="The model was built from another spec.",
            expected=f"fingerprint {wanted}",
            observed=f"fingerprint {self._found}, in {self.model.path}"
            + f" (that of the preset {' or '.join(presets)})" * bool(presets),
            evidence="A fingerprint covers the size, colours, layout, orientation, resize and normalisation. "
            "It does not tell which of them differs, or by how much.",
            fix="preproc-guard convert SPEC MODEL.onnx --images FOLDER -o MODEL.rknn --force\n"
            "Or use the spec that this model was built from.",
            side="deploy",
        )

    @property
    def _found(self) -> str | None:
        return stamped_fingerprint(self.model.custom_string)
