"""An ONNX model's `metadata_props`, read without the onnx package and without touching the weights."""

import mmap
from collections.abc import Iterator
from pathlib import Path

from preproc_guard.errors import SpecError

_METADATA, _KEY, _VALUE = 14, 1, 2
_VARINT, _WITH_LENGTH = 0, 2


def read_onnx_metadata(path: Path) -> dict[str, str]:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            entries = [
                {part: data[a:b].decode(errors="replace") for part, a, b in _fields(data, start, end)}
                for number, start, end in _fields(data, 0, len(data))
                if number == _METADATA
            ]
    except (ValueError, IndexError):
        raise SpecError("It is damaged, or not an ONNX model.") from None
    return {entry.get(_KEY, ""): entry.get(_VALUE, "") for entry in entries}


def _fields(data: mmap.mmap, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The number, start and end of each string or message in a protobuf message."""
    while at < end:
        tag, at = _varint(data, at)
        value, at = _varint(data, at)
        if tag & 7 == _WITH_LENGTH and at + value <= end:
            yield tag >> 3, at, at + value
            at += value
        elif tag & 7 != _VARINT or not tag:
            raise ValueError


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[at + index] & 0x7F) << 7 * index
        if data[at + index] < 0x80:
            return value, at + index + 1
    raise ValueError
