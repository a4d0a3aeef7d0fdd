"""What was found of a side's way from the outputs to its results."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from preproc_guard.arrays import Array
from preproc_guard.heads.detector import PlantedObject
from preproc_guard.heads.recognising import Head, ModelOutputs
from preproc_guard.identify.outputs.placing import Landing
from preproc_guard.identify.outputs.views import Medium
from preproc_guard.probes.probe import SourceSize
from preproc_guard.worker.reactions import Reaction

Habit = Literal[
    "sigmoid-twice",
    "sigmoid-missing",
    "softmax-twice",
    "dequantized",
    "other-constants",
    "output-type",
    "layout",
    "native-layout",
    "order",
    "boxes-as-scores",
    "head",
    "class-count",
    "fewer-classes",
    "box-format",
    "sizes-as-corners",
    "cell-offset",
    "strides",
    "first-grid",
    "transposed-grid",
    "skipped-level",
    "anchors",
    "angle",
    "clamps-upright",
    "blends-labels",
    "nms-across-classes",
    "nms-boxes",
    "misplaces",
    "floods",
]


@dataclass(frozen=True)
class Misreading:
    habit: Habit
    read_as: Head | None = None
    """The head that the side decodes rightly."""
    details: tuple[object, ...] = ()
    location: str | None = None
    shift: float | None = None
    """Of a box's edge, in source pixels."""


@dataclass(frozen=True)
class LabelUse:
    names: tuple[str, ...]
    """The side's own list. Empty where it shows bare indices."""
    offset: int
    label: int
    """The class that showed this."""
    fails_on_last: bool = False


class OpenQuestion(Enum):
    """A question that was left open."""

    NO_MODEL = auto()
    UNKNOWN_HEAD = auto()
    SEVERAL_HEADS = auto()
    ANCHORS = auto()
    SCORES = auto()
    LABELS = auto()
    SOME_CLASSES = auto()
    SOME_OBJECTS = auto()
    NMS = auto()
    KEYPOINTS = auto()
    MASKS = auto()
    ANGLES = auto()
    NO_GEOMETRY = auto()
    EMPTY_FRAME = auto()


@dataclass(frozen=True, eq=False)
class Drawing:
    """In source pixels."""

    source: SourceSize
    planted: Array
    seen: Array


@dataclass(frozen=True, eq=False)
class SeenCrop:
    """What a side cut out of its frame for a second model."""

    size: SourceSize
    to_frame: Array | None
    is_warp: bool
    planted: PlantedObject | None
    """None where the detection's place is not known."""
    location: str | None


@dataclass(frozen=True, eq=False)
class RecoveredOutputs:
    model: ModelOutputs
    reaction: Reaction
    """To the first designed outputs."""
    head: Head | None = None
    medium: Medium | None = None
    """Where its results were seen. None if they were not."""
    misreadings: tuple[Misreading, ...] = ()
    labels: LabelUse | None = None
    placements: tuple[Landing, ...] = ()
    lost_at: tuple[SourceSize, ...] = ()
    """Sources at which its results follow no one map."""
    gaps: frozenset[OpenQuestion] = frozenset()
    first_drawing: Drawing | None = None
    """What it made of the model's own outputs, where it misreads them."""
