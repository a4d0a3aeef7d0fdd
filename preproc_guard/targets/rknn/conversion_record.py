"""What a conversion script told the toolkit."""

from dataclasses import dataclass
from pathlib import Path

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
