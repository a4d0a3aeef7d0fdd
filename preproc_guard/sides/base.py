"""What every form of side looks like to the diagnosis."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import SideError
from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.probes.frames import CameraBuffer, FrameProbe
from preproc_guard.probes.patterns import EXIF
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.model import Layout
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.targets.rknn.model_file import RknnModel
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.reactions import Question, Reaction
from preproc_guard.worker.recording import Recording

Role = Literal["train", "deploy"]
Takes = Literal["path", "pil", "bgr", "rgb", "frame"]


@dataclass(frozen=True)
class Output:
    """What a side hands to the model for one image, untouched, with what it declared about it."""

    array: Array
    data_format: Layout | None = None
    pass_through: bool = False
    """The NPU's mean and std are skipped."""
    accepted_axes: tuple[int, ...] = ()
    """The runtime refuses an array with any other number of axes. Empty where that is not known."""
    is_forwarded: bool = False
    """Its bytes reach the model as they are, whatever their type."""
    taken_as: str | None = None
    """The type that the model reads such bytes as, where that is another than the array's."""
    is_final: bool = False
    """The runtime was handed this very array, so no later code can fix it."""


@dataclass(frozen=True)
class Failure:
    """The side gave nothing for one image. Other images may still work."""

    reason: str
    has_raised: bool = False
    is_absent: bool = False
    """It was never run on that image, as where a folder lacks its dump."""


class BlockingFaultError(SideError):
    """A fault that leaves no picture to measure, so `finding` is all that can be known."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(
            f"{finding.code}: {finding.summary} Expected {finding.expected}, found {finding.observed}. "
            f"Nothing else can be checked until that is fixed:\n{finding.fix}"
        )
        self.finding = finding


@dataclass(frozen=True)
class SideInfo:
    """What is known of a side apart from its outputs."""

    label: str
    """As the user wrote it."""
    form: str
    """Which form it was taken as, in words for the report."""
    npu: NpuStage | None = None
    """The constants that the side itself configured or loaded."""
    model_shape: Shape | None = None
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
    takes_any_image: bool = False
    """It runs when asked, where a recorded side holds only the standard probes."""
    reads_files: bool = True
    """It decodes image files itself, so its handling of EXIF can be measured."""
    location: str | None = None
    """The file and line of the code, where known."""
    input_count: int | None = None
    """How many arrays its inference is given."""
    fixed_shapes: tuple[Shape, ...] = ()
    """The image shapes that a model of another runtime than RKNN states."""
    unread_model: str | None = None
    """Why the model file that it loads says nothing."""
    guessed_shape: Shape | None = None
    """What its dumps seem to hold, where no file or flag says and the model takes another."""
    may_be_random: bool = True
    """False while it was seen to run in one thread, and to draw no random number."""
    is_live: bool = False
    """It runs in the caller's own process, and so stays in the caller's thread."""
    may_refuse_png: bool = False
    """It decodes files with a library of its own choice."""
    own_source: SourceSize | None = None
    """A size that its camera delivers, where it does not take the probes' usual one."""
    later_crash: str | None = None
    """What ends it once its inference has given it zeros."""
    can_react: bool = False
    """Its inference can be answered with designed outputs."""
    is_offline: bool = False
    onnx_file: str | None = None
    """The model that it runs in onnxruntime."""
    language: Literal["python", "c"] = "python"
    """For its fixes."""
    fallback_sizes: frozenset[SourceSize] = frozenset()
    """Where it looked for RGA in vain, so that a board may resize otherwise."""
    rga_sizes: frozenset[SourceSize] = frozenset()
    """The sources that the mock RGA resized, by a filter that is not the hardware's."""
    is_spec: bool = False
    """It is none of the user's code."""
    not_checked: tuple[NotChecked, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Faults that only the side can know of, and that its outputs no longer show."""


class Side(ABC):
    _info: SideInfo

    @property
    def info(self) -> SideInfo:
        """As far as it is known now. A side learns about itself as it runs."""
        return self._info

    @abstractmethod
    def answer(self, image: InputImage) -> Output | Failure:
        """Raises SideError if the side cannot run at all."""

    def run(self, images: Sequence[InputImage]) -> list[Output | Failure]:
        return [self.answer(image) for image in images]

    def later_calls(self, image: InputImage) -> list["LaterCall"]:
        """Each other way in which one run hands this image to the same model."""
        return []

    def answer_after(self, first: InputImage, image: InputImage) -> list[Output]:
        """For a side that is started anew for each image: what it gives where one run meets both."""
        return []

    def react(self, image: InputImage, question: Question) -> Reaction | None:
        """What it does with designed outputs. None for a side that ends before the inference."""
        return None

    def trace(self, image: InputImage, question: Question | None = None) -> Recording | None:
        """One run with the values of its expressions. None for a side that is no Python file."""
        return None

    def expect_trace(self) -> None:  # noqa: B027
        """It may start what `trace` will need, short of the user's code."""

    def expect(self, shape: Shape | None, *, is_certain: bool = False) -> None:
        """Tell it the shape of the model's input. Unless that is certain, what it knows already stands."""
        if is_certain or self._info.model_shape is None:
            self.learn(model_shape=shape)

    def assume_array_order(self, order: Literal["rgb", "bgr"]) -> None:  # noqa: B027
        """Settle what a side with an undecided colour is fed from now on. It starts with RGB."""

    def close(self) -> None:  # noqa: B027
        """Release processes and files."""

    def learn(self, **facts: Any) -> None:
        """For the side and its own parts."""
        self._info = replace(self._info, **facts)

    def skip(self, topic: Topic, text: str) -> None:
        self.learn(not_checked=tuple(dict.fromkeys([*self._info.not_checked, NotChecked(topic, text)])))


@dataclass(frozen=True)
class LaterCall:
    side: Side
    where: str
    """Starts a sentence: "In the call at infer.py:7"."""
    is_repeat: bool = False
    """It is the same code again, as for a later frame."""


class SideWrapper(Side):
    """It changes what goes into another side, or what comes out."""

    def __init__(self, side: Side) -> None:
        self._side = side

    @property
    def info(self) -> SideInfo:
        return self._side.info

    def react(self, image: InputImage, question: Question) -> Reaction | None:
        return self._side.react(image, question)

    def trace(self, image: InputImage, question: Question | None = None) -> Recording | None:
        return self._side.trace(image, question)

    def expect_trace(self) -> None:
        self._side.expect_trace()

    def expect(self, shape: Shape | None, *, is_certain: bool = False) -> None:
        self._side.expect(shape, is_certain=is_certain)

    def assume_array_order(self, order: Literal["rgb", "bgr"]) -> None:
        self._side.assume_array_order(order)

    def learn(self, **facts: Any) -> None:
        self._side.learn(**facts)


class ConvertingSide(SideWrapper):
    """It changes each output of another side, those of later calls and frames too."""

    @abstractmethod
    def convert(self, output: Output) -> Output: ...

    def answer(self, image: InputImage) -> Output | Failure:
        result = self._side.answer(image)
        return self.convert(result) if isinstance(result, Output) else result

    def later_calls(self, image: InputImage) -> list[LaterCall]:
        return [replace(each, side=self._around(each.side)) for each in self._side.later_calls(image)]

    def answer_after(self, first: InputImage, image: InputImage) -> list[Output]:
        return list(map(self.convert, self._side.answer_after(first, image)))

    def _around(self, side: Side) -> Side:
        other = copy.copy(self)
        other._side = side
        return other


class DeclaredSide(ConvertingSide):
    """A side whose arrays the user says are declared to RKNN in one layout."""

    def __init__(self, side: Side, data_format: Layout) -> None:
        super().__init__(side)
        self._data_format = data_format

    def convert(self, output: Output) -> Output:
        return replace(output, data_format=self._data_format)


class FrameSide(SideWrapper):
    """A side that starts from camera frames instead of images."""

    def __init__(self, side: Side, camera: Camera) -> None:
        super().__init__(side)
        self._camera = camera

    @property
    def info(self) -> SideInfo:
        return replace(self._side.info, reads_files=False)

    def answer(self, image: InputImage) -> Output | Failure:
        if isinstance(image, FrameProbe) and image.pattern != EXIF:
            return self._side.answer(CameraBuffer(image, self._camera))
        return Failure("it takes camera frames")
