"""The other images of a batch, each as a side of its own."""

from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.sides.base import ConvertingSide, Output, Side


class BatchImage(ConvertingSide):
    def __init__(self, side: Side, index: int) -> None:
        super().__init__(side)
        self._index = index

    def convert(self, output: Output) -> Output:
        # The worker keeps only one image of a large batch whose images are all alike.
        index = self._index if self._index < len(output.array) else 0
        return replace(output, array=output.array[index : index + 1])


def distinct_images(one: Array, other: Array) -> list[int]:
    """Of the batches for two pictures: each later image that is unlike those before it, and no filler."""
    if one.ndim != 4:
        return []
    firsts = {image.tobytes(): index for index, image in reversed(list(enumerate(one)))}
    later = sorted(firsts.values())[1:]
    return [index for index in later if index >= len(other) or not np.array_equal(one[index], other[index])]
