"""Inspecting an ONNX model. The onnx extra is imported only once one is audited."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from preproc_guard.errors import ModelError
from preproc_guard.targets.auditing import AuditRequest

if TYPE_CHECKING:
    from preproc_guard.targets.onnx.description import GraphReport

_PROTOBUF_LIMIT = 2 << 30
# The tags of the fields that can follow ir_version: producer, its version, domain, version, text and graph.
_SECOND_FIELDS = b"\x12\x1a\x22\x28\x32\x3a"


def starts_like_onnx(head: bytes) -> bool:
    """ONNX has no signature, but every writer begins with a small ir_version."""
    return len(head) > 2 and head[0] == 0x08 and 0 < head[1] < 0x20 and head[2] in _SECOND_FIELDS


@dataclass(frozen=True)
class OnnxFile:
    """Unlike the other kinds, it has findings without a spec."""

    label: str
    content: Path | bytes

    def audit(self, request: AuditRequest) -> "GraphReport":
        try:
            from preproc_guard.targets.onnx.audit import audit
            from preproc_guard.targets.onnx.loading import load_source
        except ImportError as error:
            raise ModelError(
                f"Reading {self.label} needs onnx and onnxruntime ({error}). "
                "Install them with: pip install 'preproc-guard[onnx]'"
            ) from None
        path = self.content if isinstance(self.content, Path) else None
        source = load_source(self._bytes(), self.label, path)
        return audit(source, request)

    def _bytes(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        try:
            if self.content.stat().st_size >= _PROTOBUF_LIMIT:
                raise ModelError(f"{self.label} is not an ONNX model: one cannot reach 2 GiB.")
            return self.content.read_bytes()
        except OSError as error:
            raise ModelError(f"Cannot read {self.label}: {error.strerror}.") from None
