"""What a conversion script told the toolkit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from preproc_guard.arrays import Shape
from preproc_guard.targets.rknn.stage import NpuStage


@dataclass(frozen=True)
class Conversion:
    """For the one input under check."""

    npu: NpuStage | None
    """The toolkit's defaults if `config` was given no constants. None if it was never called."""
    quantized: bool | None = None
    """None if `build` was never reached."""
    calibration_list: Path | None = None
    calibration: tuple[Path, ...] = ()
    """The samples that the list names: images or .npy files. Readable until the check ends."""
    calibrates_in_bgr: bool = False
    platform: str | None = None
    custom_string: str | None = None
    source_model: Path | None = None
    config_location: str | None = None
    build_location: str | None = None

    input_shapes: tuple[Shape, ...] = ()
    """Every image shape that the model is built for, where its file or the arguments say."""
    input_count: int | None = None
    takes_yuv: bool = False
    """Its image input becomes two: luma and chroma."""
    refusal: tuple[str, str] | None = None
    """The rule that `config` breaks, and what it was given."""
    counts: tuple[int, ...] = ()
    """How many values each list of constants holds."""
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The arguments of `config` that depart from the toolkit's defaults."""
