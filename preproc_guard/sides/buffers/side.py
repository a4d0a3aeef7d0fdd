"""What programs and dump folders share: from the file of each image to an output."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array, is_aligned
from preproc_guard.findings.collector import Topic
from preproc_guard.probes.patterns import EXIF, HOLDOUT
from preproc_guard.probes.probe import Probe
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo
from preproc_guard.sides.buffers.files import Dump, UnreadableError
from preproc_guard.sides.buffers.framing import Framing, find_framing
from preproc_guard.sides.buffers.stated import DTYPES, Stated
from preproc_guard.sides.buffers.value_types import find_dtype
from preproc_guard.sides.captures.reader import CaptureReader
from preproc_guard.worker.images import InputImage

_TELLING_PATTERNS = (HOLDOUT, "noise", "ramp-x", "red")


class BufferSide(Side):
    """A file with no shape is read in the way that its first textured pictures show."""

    def __init__(self, info: SideInfo, role: Role, stated: Stated) -> None:
        self._info = info
        self._role, self._stated = role, stated
        self._noun = "deployment" if role == "deploy" else "training"
        self._dtype = stated.dtype
        self._has_answered = False
        self._capture_reader = CaptureReader(self, role, stated)
        self._framings: dict[int, Framing] = {}
        """The last one for each length of dump."""
        self._by_source: dict[tuple[int, object], Framing] = {}

    @abstractmethod
    def _fetch(self, image: InputImage) -> Dump | Failure:
        """May raise UnreadableError."""

    @abstractmethod
    def _name_dump(self, image: InputImage) -> str:
        """The subject of a sentence about it."""

    def _witnesses(self, image: InputImage) -> Sequence[InputImage]:
        """Images whose dumps have the same format as this one's, and show it well."""
        if isinstance(image, Probe):
            return [replace(image, pattern=pattern) for pattern in _TELLING_PATTERNS]
        return [image]

    def answer(self, image: InputImage) -> Output | Failure:
        try:
            dump = self._fetch(image)
            result = dump if isinstance(dump, Failure) else self._output(dump, image)
        except UnreadableError as error:
            result = Failure(f"{self._name_dump(image)} {error}.")
        self._has_answered |= isinstance(result, Output)
        if isinstance(image, Probe) and image.pattern == EXIF and isinstance(result, Failure):
            self.skip(Topic.EXIF, f"The EXIF handling of {self._noun}: it gave no buffer for the JPEG probe.")
        return result

    def _output(self, dump: Dump, image: InputImage) -> Output:
        if dump.capture:
            return self._capture_reader.output(
                dump.capture, lambda: [each.data for each in self._samples(dump, image)]
            )
        if dump.kind == "array":
            return Output(self._without_declared_padding(dump.data), is_final=True)
        if dump.kind == "image":
            return Output(self._without_declared_padding(self._in_buffer_order(dump.data)[None]), "nhwc")
        framing = self._framing(dump, image)
        return Output(framing.frame(self._values(dump)), framing.layout, is_final=True)

    def _without_declared_padding(self, array: Array) -> Array:
        stated, model = self._stated, self.info.model_shape
        width = stated.size.width if stated.size else model[1] if model else None
        if not stated.stride or array.ndim < 3:
            return array
        if array.shape[-1] <= 4:
            return array[..., :width, :] if array.shape[-2] == stated.stride else array
        return array[..., :width] if array.shape[-1] == stated.stride else array

    def _in_buffer_order(self, pixels: Array) -> Array:
        if pixels.shape[2] == 1:
            return pixels
        if self._stated.image_order is None:
            self.skip(
                Topic.COLOR,
                f"How {self._noun} saves its image dumps: their red was taken as the buffer's first channel. "
                "cv::imwrite stores the first channel as blue: for that, pass --dump-image-order bgr.",
            )
        return pixels[:, :, (2, 1, 0, 3)[: pixels.shape[2]]] if self._stated.image_order == "bgr" else pixels

    def _framing(self, dump: Dump, image: InputImage) -> Framing:
        length = len(dump.data)
        key = length, image.size if isinstance(image, Probe) else image
        if key not in self._by_source:
            known = self._framings.get(length)
            # One length can hold two shapes, where the output turns with the source.
            if known is None or (known.texture and not known.texture.fits(self._values(dump))):
                try:
                    self._framings[length] = self._measure(self._samples(dump, image))
                except UnreadableError:
                    if known is None:
                        raise
            self._by_source[key] = self._framings[length]
        return self._by_source[key]

    def _samples(self, dump: Dump, image: InputImage) -> list[Dump]:
        samples = []
        for witness in self._witnesses(image):
            try:
                other = dump if witness == image else self._fetch(witness)
            except UnreadableError:
                continue
            if isinstance(other, Dump) and (other.kind, len(other.data)) == (dump.kind, len(dump.data)):
                samples.append(other)
        return samples or [dump]

    def _measure(self, samples: Sequence[Dump]) -> Framing:
        first, model = samples[0], self.info.model_shape
        self._dtype = self._dtype or self._find_dtype(samples)
        values = [self._values(sample) for sample in samples]
        framing = find_framing(values, self._stated, model, self._role)
        if model and first.kind == "bytes" and len(first.data) == math.prod(model) > len(values[0]):
            pitch = framing.texture and framing.texture.pitch // framing.texture.interleaved
            if pitch == model[1]:
                raise UnreadableError(
                    f"holds {self._dtype} values, but only one byte for each of the model's "
                    f"{model}. Multiply the size by that of the type"
                )
        if model and not self._stated.size and len(values[0]) != math.prod(model):
            is_padded = framing.shape[::2] == model[::2] and is_aligned(framing.shape.width, model.width)
            # A number too many shifts all that follow, so text is never read by guess.
            if first.kind == "text" and not is_padded and not self._stated.stride:
                raise UnreadableError(
                    f"holds {len(values[0]):,} numbers, but the model's {model} takes {math.prod(model):,}. "
                    "Write the values alone. If the picture has another size, pass --dump-size"
                )
            if framing.shape != model and not is_padded and not self._framings:
                self.learn(guessed_shape=framing.shape)
        if not self._framings:
            self._note_reading(framing, values[0].dtype.name, first)
        return framing

    def _find_dtype(self, samples: Sequence[Dump]) -> str:
        first = samples[0]
        if first.kind == "values":
            return first.data.dtype.name
        if first.kind == "text":
            exact = (name for name in ("uint8", "int8") if all(_holds(name, each.data) for each in samples))
            return next(exact, "float32")
        if found := find_dtype([sample.data for sample in samples]):
            return found
        length, model = len(first.data), self.info.model_shape
        fitting = [name for name in DTYPES if model and np.dtype(name).itemsize * math.prod(model) == length]
        if fitting == ["uint8", "int8"] and all(_holds("int8", sample.data) for sample in samples):
            return "uint8"  # Both read the same.
        choices = fitting or [name for name in DTYPES if length % np.dtype(name).itemsize == 0]
        raise UnreadableError(
            f"has {length:,} bytes that do not show their type. It may be {' or '.join(choices)}. "
            "Pass --dump-dtype"
        )

    def _values(self, dump: Dump) -> Array:
        assert self._dtype
        if dump.kind == "values":
            return dump.data
        if dump.kind == "text":
            is_exact = self._dtype.startswith("float") or _holds(self._dtype, dump.data)
            return dump.data.astype(self._dtype) if is_exact else dump.data
        if len(dump.data) % np.dtype(self._dtype).itemsize:
            raise UnreadableError(f"has {len(dump.data):,} bytes, which is no whole number of {self._dtype}")
        return dump.data.view(self._dtype)

    def _note_reading(self, framing: Framing, dtype: str, dump: Dump) -> None:
        if self._role == "deploy":
            self.skip(
                Topic.LAYOUT,
                "The type, fmt, w_stride and pass_through that deployment declares to RKNN. "
                f"Its {'raw bytes' if dump.kind == 'bytes' else 'values'} were read as {dtype}, {framing}.",
            )


def _holds(dtype: str, values: Array) -> bool:
    limits = np.iinfo(dtype)
    return bool(limits.min <= values.min() and values.max() <= limits.max and (values % 1 == 0).all())
