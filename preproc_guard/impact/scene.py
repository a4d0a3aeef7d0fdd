"""One photo as each side prepares it, read the way that RKNN would read it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.compare.pair import Pair
from preproc_guard.errors import ImageError
from preproc_guard.identify.measure.arrangement import PaddedRows
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.photos import Photo
from preproc_guard.sides.base import Failure


class NoFigureError(Exception):
    """A row cannot be measured, on one photo or at all. The message says why."""


@dataclass(frozen=True)
class PreparedPhoto:
    side: Recovered
    photo: Photo
    """Rotated as the side rotates it."""
    buffer: Buffer

    @cached_property
    def host(self) -> Array:
        """What the NPU reads: height x width x channels."""
        image = self.buffer.image
        for step in self.side.steps:
            if isinstance(step, PaddedRows):
                height, _, channels = image.shape
                image = image.reshape(-1)[: height * step.width * channels].reshape(height, -1, channels)
        return image

    @cached_property
    def tensor(self) -> Array:
        """What the first layer sees."""
        return self.side.first_layer(self.host)

    @cached_property
    def levels(self) -> Array:
        """The tensor back in grey levels."""
        gain, offset = self.side.gain_and_offset
        return np.asarray((self.tensor - offset) / np.where(gain == 0, 1, gain), np.float32)


@dataclass(frozen=True)
class PhotoPair:
    train: PreparedPhoto
    deploy: PreparedPhoto

    def require_fitting_deployment(self) -> PreparedPhoto:
        given, wanted = Shape(*self.deploy.host.shape), Shape(*self.train.host.shape)
        if given != wanted:
            raise NoFigureError(f"the deployed array is {given}, and the model takes {wanted}")
        return self.deploy


@dataclass(frozen=True)
class ComparedSides:
    """Training and deployment: what was found between them, and the means to run them again."""

    pair: Pair
    train: ProbedSide
    deploy: ProbedSide

    @property
    def refusals(self) -> list[str]:
        """The codes for which RKNN would not run the deployed array at all."""
        return [each.code for each in self.pair.differences if each.is_refused]

    def training_answer(self, photo: Photo) -> PreparedPhoto:
        answer = _answer(self.train, self.pair.observed, photo)
        given, usual = answer.buffer.shape, self.pair.expected.sample.shape
        if given != usual:
            raise ImageError(f"{photo.file}: training makes it {given}, and others {usual}.")
        return answer

    def answers(self, photo: Photo) -> PhotoPair:
        """Raises ImageError for a photo that cannot be read, or that a side fails on."""
        return PhotoPair(self.training_answer(photo), _answer(self.deploy, self.pair.expected, photo))


def _answer(probed: ProbedSide, other: Recovered, photo: Photo) -> PreparedPhoto:
    photo.pixels()  # Some decoders hide a damaged file.
    # A side that is handed pixels cannot see the EXIF tag, so it gets them as the other side rotates them.
    reads_files = probed.side.info.reads_files
    turned = Photo(photo.file, rotated=bool((probed.known if reads_files else other).applies_exif))
    (result,) = probed.run([photo if reads_files else turned])
    if isinstance(result, Failure):
        raise ImageError(str(probed.failed(str(photo.file), result)))
    return PreparedPhoto(probed.known, turned, result)
