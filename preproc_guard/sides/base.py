"""What every form of side looks like to the diagnosis."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from preproc_guard.arrays import Array
from preproc_guard.errors import SideError
from preproc_guard.findings.finding import Finding
from preproc_guard.probes.images import InputImage
from preproc_guard.spec.model import Layout
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.targets.rknn.model_file import RknnModel
from preproc_guard.targets.rknn.stage import NpuStage

Role = Literal["train", "deploy"]
Takes = Literal["path", "pil", "bgr", "rgb", "frame"]


@dataclass(frozen=True)
class Output:
    """What a side hands to the model for one image, untouched, with what it declared about it."""

    array: Array
    data_format: Layout | None = None
    pass_through: bool = False
    """The NPU's mean and std are skipped."""
    needs_batch_axis: bool = False
    """The runtime refuses an array without one."""
    is_final: bool = False
    """The runtime was handed this very array, so no later code can mend it."""


@dataclass(frozen=True)
class Failure:
    """The side gave nothing for one image. Other images may still work."""

    reason: str


class BlockingFaultError(SideError):
    """A fault that leaves no picture to measure, so `finding` is all that can be known."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(
            f"{finding.code}: {finding.summary} Expected {finding.expected}, found {finding.observed}. "
            f"Nothing else can be checked until that is mended:\n{finding.fix}"
        )
        self.finding = finding


@dataclass
class SideInfo:
    """What is known of a side apart from its outputs. It may be completed by the first run."""

    label: str
    """As the user wrote it."""
    form: str
    """Which form it was taken as, in words for the report."""
    npu: NpuStage | None = None
    """The constants that the side itself configured or loaded."""
    model_shape: tuple[int, int, int] | None = None
    """The height, width and channels of the model's input, from the side itself or from the reference."""
    model_file: RknnModel | None = None
    """The .rknn file that the side loaded."""
    conversion: Conversion | None = None
    """The conversion that the side made before its inference."""
    feeds_npu: bool = False
    """Its output goes to RKNN even when it is the training side."""
    color_undecided: bool = False
    """It takes a bare array, and nobody said whether RGB or BGR."""
    picks_model: bool = False
    """It may run several models, and takes the one that the user names."""
    can_fork: bool = False
    """Copies of it may run at once, in forked processes."""
    answers_probes: bool = True
    """False for recorded outputs of the user's photos alone."""
    reads_files: bool = True
    """It decodes image files itself, so its handling of EXIF can be measured."""
    location: str | None = None
    """The file and line of the code, where known."""
    not_checked: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """Faults that only the side can know of, and that its outputs no longer show."""


class Side(ABC):
    info: SideInfo

    @abstractmethod
    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        """One result per image, in order. Raises SideError if the side cannot run at all."""

    def assume_array_order(self, order: Literal["rgb", "bgr"]) -> None:  # noqa: B027
        """Settle what a side with an undecided colour is fed from now on. It starts with RGB."""

    def close(self) -> None:  # noqa: B027
        """Release processes and files."""
