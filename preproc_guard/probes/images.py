"""One of the user's photos, as an image to feed a side."""

from dataclasses import dataclass
from pathlib import Path

from preproc_guard.arrays import Array
from preproc_guard.pixels.images import read_image
from preproc_guard.worker.images import InputImage


@dataclass(frozen=True)
class Photo(InputImage):
    file: Path
    turned: bool = False
    """Whether its pixels have the EXIF orientation applied."""

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def has_tags(self) -> bool:
        return True

    def path(self) -> Path:
        return self.file

    def pixels(self) -> Array:
        return read_image(self.file, apply_exif=self.turned)
