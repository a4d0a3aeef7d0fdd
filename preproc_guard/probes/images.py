"""An image to feed a side, in whichever form the side wants it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.arrays import Array
from preproc_guard.pixels.images import read_image


class InputImage(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """The stem of its file."""

    @abstractmethod
    def path(self) -> Path:
        """A file that holds it."""

    @abstractmethod
    def pixels(self) -> Array:
        """uint8 RGB, height x width x 3. Shared, so copy before lending."""


@dataclass(frozen=True)
class Photo(InputImage):
    file: Path
    turned: bool = False
    """Whether its pixels have the EXIF orientation applied."""

    @property
    def name(self) -> str:
        return self.file.stem

    def path(self) -> Path:
        return self.file

    def pixels(self) -> Array:
        return read_image(self.file, apply_exif=self.turned)
