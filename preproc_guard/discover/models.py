"""The size of the picture that a model file takes. A .pt file is a pickle, and is never loaded."""

import mmap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from preproc_guard.arrays import CHANNEL_COUNTS
from preproc_guard.errors import ModelError
from preproc_guard.spec.fields import MAX_MODEL_SIDE
from preproc_guard.targets.rknn.model_file import read_rknn_file

MODEL_SUFFIXES = (".rknn", ".onnx", ".pt")
# The field numbers in onnx.proto that lead from a model to its inputs, and from an input to its dimensions.
_TO_INPUTS, _TO_DIMENSIONS, _DIMENSION_VALUE = (7, 11), (2, 1, 2, 1), 1
_VARINT, _BYTES, _FIXED_LENGTHS = 0, 2, {1: 8, 5: 4}


class InputSize(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def model_size(path: Path) -> InputSize | None:
    """None where the file does not say, or is damaged."""
    with suppress(ModelError, OSError, ValueError, LookupError):
        if path.suffix.lower() == ".rknn":
            inputs = [each for each in read_rknn_file(path).inputs if each.is_image]
            return size_in_shape(inputs[0].shape)
        if path.suffix.lower() == ".onnx" and path.is_file():
            return _onnx_size(path)
    return None


def size_in_shape(shape: Sequence[int]) -> InputSize | None:
    if len(shape) != 4 or not {shape[1], shape[3]} & set(CHANNEL_COUNTS):
        return None
    height, width = shape[2:] if shape[1] in CHANNEL_COUNTS else shape[1:3]
    return (
        InputSize(width, height) if min(width, height) > 0 and max(width, height) <= MAX_MODEL_SIDE else None
    )


def _onnx_size(path: Path) -> InputSize | None:
    """The onnx package is an extra, and would read every weight. This steps over them."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for each in _messages(data, range(len(data)), _TO_INPUTS):
            values = [dict(_fields(data, side)) for side in _messages(data, each, _TO_DIMENSIONS)]
            sides = [value.get(_DIMENSION_VALUE) for value in values]
            if size := size_in_shape([side if isinstance(side, int) else 0 for side in sides]):
                return size
            if len(sides) == 4:  # Its size is free. What follows may be weights, which old files list too.
                break
    return None


def _messages(data: mmap.mmap, span: range, numbers: Sequence[int]) -> Iterator[range]:
    for number, value in _fields(data, span):
        if number == numbers[0] and isinstance(value, range):
            yield from _messages(data, value, numbers[1:]) if numbers[1:] else [value]


def _fields(data: mmap.mmap, span: range) -> Iterator[tuple[int, int | range]]:
    at = span.start
    while at < span.stop:
        key, at = _varint(data, at)
        number, kind = divmod(key, 8)
        if number == 0:
            raise ValueError("No field has the number 0.")
        if kind not in (_VARINT, _BYTES):
            at += _FIXED_LENGTHS[kind]
            continue
        value, at = _varint(data, at)
        yield number, value if kind == _VARINT else range(at, at + value)
        at += value * (kind == _BYTES)


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[at : at + 10]):  # 64 bits, at 7 to the byte.
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise ValueError("A number does not end.")
