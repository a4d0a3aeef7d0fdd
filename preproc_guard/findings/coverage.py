"""What a check covered, what it did not, and what it could not decide."""

from dataclasses import dataclass
from enum import Enum, auto


class Topic(Enum):
    """What an entry is about. Logic reads this, and never the sentence."""

    EVERYTHING = auto()
    LAYOUT = auto()
    COLOR = auto()
    NORMALIZATION = auto()
    GEOMETRY = auto()
    RESAMPLER = auto()
    EXIF = auto()
    SOURCES = auto()
    """Source sizes, photos or boxes that were left out."""
    SEQUENCE = auto()
    """What one call leaves for the next, and random steps."""
    OTHER_CODE = auto()
    OTHER_INPUTS = auto()
    """Other models, inputs, frames, and images of a batch."""
    CALIBRATION = auto()
    MODEL = auto()
    HARDWARE = auto()


@dataclass(frozen=True)
class Checked:
    text: str


@dataclass(frozen=True)
class NotChecked:
    topic: Topic
    text: str


@dataclass(frozen=True)
class Undecided:
    """Something that stands in the way of a `match`."""

    topic: Topic
    text: str
