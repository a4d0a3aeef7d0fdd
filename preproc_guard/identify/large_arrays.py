"""Keeping a large model's tensors in temporary files, so that a check holds only those that it is reading."""

import mmap
import weakref
from tempfile import TemporaryFile

import numpy as np

from preproc_guard.arrays import Array

# A check keeps some sixty tensors at once. This is 832x832 in float32.
LARGE_BYTES = 8 << 20
_maps: weakref.WeakValueDictionary[int, mmap.mmap] = weakref.WeakValueDictionary()


def on_disk(array: Array) -> Array:
    """The same values. A small array is given back as it is."""
    if array.nbytes <= LARGE_BYTES or not hasattr(mmap, "MADV_DONTNEED"):
        return array
    release()
    with TemporaryFile(prefix="preproc-guard-") as file:
        file.write(np.ascontiguousarray(array).data)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0)
    _maps[id(mapped)] = mapped
    return np.frombuffer(mapped, array.dtype).reshape(array.shape)


def release() -> None:
    """Give back the memory of all that was read. The arrays stay valid, and are read again on use."""
    for each in list(_maps.values()):
        each.madvise(mmap.MADV_DONTNEED)
