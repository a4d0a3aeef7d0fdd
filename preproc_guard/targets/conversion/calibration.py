"""Calibration samples that are exactly what inference feeds.

The toolkit stretches image files and skips the host's normalising, so it is given arrays instead.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError, PreprocGuardError
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.model import Spec


@dataclass
class PreparedImages:
    """Yields what `prepare` makes of each image, one at a time, and notes those that it cannot use."""

    spec: Spec
    paths: Sequence[Path]
    skipped: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Array]:
        preprocessor = Preprocessor(self.spec)
        self.skipped.clear()
        for path in self.paths:
            try:
                yield preprocessor.prepare(path).array
            except ImageError as error:
                self.skipped.append(str(error) if str(path) in str(error) else f"{path}: {error}")
        if self.skipped and len(self.skipped) == len(self.paths):
            raise ImageError(f"No calibration image can be used. {self.skipped[0]}")


def even_spread(paths: Sequence[Path], most: int) -> list[Path]:
    """Unlike the first few, these reach every class of a dataset that is sorted into folders."""
    count = min(len(paths), most)
    return [paths[index * len(paths) // count] for index in range(count)]


def write_dataset(
    samples: Iterable[Array | Path], folder: Path, inputs: Sequence[Array | None] = (None,)
) -> str:
    """Save (1, H, W, C) arrays as the toolkit wants them. Returns their list's path, relative to `folder`.

    `inputs` holds None for the image, and the values of each other input.
    The toolkit cuts each line of the list at spaces. Relative names have none, wherever `folder` lies.
    """
    listing = "dataset.txt"
    try:
        for at, values in enumerate(inputs):
            if values is not None:
                np.save(folder / f"input-{at}.npy", values)
        with (folder / listing).open("w") as lines:
            for index, sample in enumerate(samples):
                name = f"sample-{index}{sample.suffix if isinstance(sample, Path) else '.npy'}"
                if isinstance(sample, Path):
                    shutil.copyfile(sample, folder / name)
                else:
                    np.save(folder / name, np.ascontiguousarray(sample.transpose(0, 3, 1, 2)))
                lines.write(
                    " ".join(name if each is None else f"input-{at}.npy" for at, each in enumerate(inputs))
                    + "\n"
                )
    except OSError as error:
        raise PreprocGuardError(
            f"Cannot write the calibration samples to {folder}: {error.strerror or error}. "
            "Set TMPDIR to a folder with more room, or use fewer images."
        ) from error
    return listing
