"""One photo as each side prepares it, read the way that RKNN would read it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.compare.pair import Pair
from preproc_guard.errors import ImageError
from preproc_guard.findings.finding import Finding
from preproc_guard.identify.first_layer import npu_constants, overall
from preproc_guard.identify.measure.arrangement import PaddedRows
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.probes.images import Photo
from preproc_guard.sides.base import Failure

_REFUSED = ("layout.declared", "layout.axes", "layout.batch", "dtype.unsupported")


class NoFigureError(Exception):
    """A row cannot be measured, on one photo or at all. The message says why."""


@dataclass(frozen=True)
class PreparedPhoto:
    subject: ProbedSide
    photo: Photo
    """Turned as the side turns it."""
    buffer: Buffer

    @cached_property
    def host(self) -> Array:
        """What the NPU reads: height x width x channels."""
        image = self.buffer.image
        for step in self.subject.steps:
            if isinstance(step, PaddedRows):
                height, _, channels = image.shape
                image = image.reshape(-1)[: height * step.width * channels].reshape(height, -1, channels)
        return image

    @cached_property
    def tensor(self) -> Array:
        """What the first layer sees."""
        return first_layer(self.subject, self.host)

    @cached_property
    def levels(self) -> Array:
        """The tensor back in grey levels."""
        gain, offset = overall(self.subject)
        return np.asarray((self.tensor - offset) / np.where(gain == 0, 1, gain), np.float32)


@dataclass(frozen=True)
class PhotoPair:
    train: PreparedPhoto
    deploy: PreparedPhoto

    def require_fitting_deployment(self) -> PreparedPhoto:
        given, wanted = Shape(*self.deploy.host.shape), Shape(*self.train.host.shape)
        if given != wanted:
            raise NoFigureError(
                f"the deployed array is {_words(given)}, and the model takes {_words(wanted)}"
            )
        return self.deploy


def first_layer(subject: ProbedSide, host: Array) -> Array:
    mean, std = (np.resize(each, host.shape[2]).astype(np.float32) for each in npu_constants(subject))
    with np.errstate(all="ignore"):
        return np.asarray((host.astype(np.float32) - mean) / std)


def training_answer(pair: Pair, photo: Photo) -> PreparedPhoto:
    answer = _answer(pair.reference, pair.subject, photo)
    given, usual = answer.buffer.shape, pair.reference.sample.shape
    if given != usual:
        raise ImageError(f"{photo.file}: training makes it {_words(given)}, and others {_words(usual)}.")
    return answer


def scene_of(pair: Pair, photo: Photo) -> PhotoPair:
    """Raises ImageError for a photo that cannot be read, or that a side fails on."""
    return PhotoPair(training_answer(pair, photo), _answer(pair.subject, pair.reference, photo))


def refusals(pair: Pair) -> list[Finding]:
    """The findings for which RKNN would not run the deployed array at all."""
    wanted, given = pair.reference.shape, pair.subject.shape
    return [
        each
        for each in pair.findings
        if (each.code in _REFUSED and each.severity == "error")
        or (each.code == "geometry.size" and given[:2] != wanted[:2])
        or (each.family == "channel-order" and given.channels != wanted.channels)
    ]


def _answer(subject: ProbedSide, other: ProbedSide, photo: Photo) -> PreparedPhoto:
    photo.pixels()  # Some decoders hide a damaged file.
    # A side that is handed pixels cannot see the EXIF tag, so it gets them as the other side turns them.
    reads_files = subject.side.info.reads_files
    turned = Photo(photo.file, turned=bool((subject if reads_files else other).applies_exif))
    (result,) = subject.run([photo if reads_files else turned])
    if isinstance(result, Failure):
        raise ImageError(str(subject.failed(str(photo.file), result)))
    return PreparedPhoto(subject, turned, result)


def _words(shape: Shape) -> str:
    return f"{shape.width}x{shape.height}x{shape.channels}"
