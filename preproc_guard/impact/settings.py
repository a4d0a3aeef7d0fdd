"""What the user asks of `impact`, apart from the sides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from preproc_guard.impact.report import Task


@dataclass(frozen=True)
class Settings:
    onnx: Path
    labels: Path | None = None
    classes: str | None = None
    metric: str | None = None
    max_drop: float | None = None
    task: Task | None = None
    output_name: str | None = None
    max_images: int | None = None
    calibration: Sequence[str] = ()
    config: Mapping[str, Any] = field(default_factory=dict)
    simulator: bool = True
    wants_previews: bool = False
