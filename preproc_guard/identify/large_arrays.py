"""Keeping a large model's tensors in temporary files, so that a check holds only those that it is reading."""

import mmap
import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import PreprocGuardError

# A check keeps some sixty tensors at once. This is 832x832 in float32.
LARGE_BYTES = 8 << 20
# The least that a check's peak was measured at, for each pixel.
BYTES_PER_INPUT_PIXEL, BYTES_PER_SOURCE_PIXEL = 130, 25
_maps: weakref.WeakValueDictionary[int, mmap.mmap] = weakref.WeakValueDictionary()


def on_disk(array: Array) -> Array:
    """The same values. A small array is given back as it is."""
    if array.nbytes <= LARGE_BYTES or not hasattr(mmap, "MADV_DONTNEED"):
        return array
    release()
    try:
        with TemporaryFile(prefix="preproc-guard-") as file:
            file.write(np.ascontiguousarray(array).data)
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0)
    except OSError:  # The disk is full.
        return array
    _maps[id(mapped)] = mapped
    return np.frombuffer(mapped, array.dtype).reshape(array.shape)


def release() -> None:
    """Give back the memory of all that was read. The arrays stay valid, and are read again on use."""
    for each in list(_maps.values()):
        each.madvise(mmap.MADV_DONTNEED)


def in_turn(arrays: Iterable[Array]) -> Iterator[Array]:
    for each in arrays:
        release()
        yield each


def refuse_if_too_large(what: str, sizes: Iterable[tuple[int, int]], bytes_per_pixel: int) -> None:
    for width, height in sizes:
        if (needed := width * height * bytes_per_pixel) > (memory := _memory()):
            raise PreprocGuardError(
                f"Checking {what} of {width}x{height} needs about {needed / 1e9:.1f} GB of memory, and this "
                f"machine has {memory / 1e9:.1f} GB. Check the same code at a smaller size."
            )


def _memory() -> float:
    limits = [np.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):  # A container's own.
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
