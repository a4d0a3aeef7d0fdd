"""A side that cuts boxes, under study."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.boxes.recipe import BoxFormat
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Cropping, Recovered
from preproc_guard.probes.boxes import Size
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import Failure, Output, Side


class CroppingSide(ProbedSide):
    def __init__(
        self,
        name: str,
        side: Side,
        cut: Callable[[Array, Array], list[Array | Failure]],
        crop: Array,
        cropping: Cropping,
    ) -> None:
        """`cut` goes from an RGB image and boxes' numbers to one HxWxC crop per box, such as `crop`."""
        super().__init__(name, side)
        self.cut = cut
        self.start(Buffer(Output(crop[None]), crop, 2))
        self.learn(cropping=cropping)

    @property
    def cropping(self) -> Cropping:
        assert self.known.cropping
        return self.known.cropping

    def learn_cropping(self, **facts: Any) -> None:
        self.learn(cropping=replace(self.cropping, **facts))

    def numbers(self, reading: BoxFormat, edges: Array, size: Size) -> Array:
        numbers = reading.numbers(edges, size)
        return np.rint(numbers) if self.cropping.whole_only else numbers

    def crops(self, image: Array, numbers: Array) -> list[Array | Failure]:
        def sized(crop: Array | Failure) -> Array | Failure:
            if isinstance(crop, Failure) or SourceSize.of(crop) == self.known.size:
                return crop
            return Failure(f"gave a {SourceSize.of(crop)} crop")

        return [sized(crop) for crop in self.cut(image, numbers)]

    def levels(self, image: Array, numbers: Array) -> list[Array | Failure]:
        """The crops in grey levels, with the side's own gain and offset undone."""
        transform, crops = self.known.transform, self.crops(image, numbers)
        assert transform
        return [crop if isinstance(crop, Failure) else finite(transform.image_levels(crop)) for crop in crops]


def mixed(side: Recovered, image: Array) -> Array:
    """The image in the channels that the side gives."""
    assert side.transform
    return np.atleast_3d(cv2.transform(image, side.transform.mix))


def finite(values: Array) -> Array:
    """So that a NaN counts as a difference."""
    return values if np.isfinite(values).all() else np.nan_to_num(values, nan=1e6, posinf=1e6, neginf=-1e6)


def answered(crops: list[Array | Failure]) -> list[Array]:
    """All of them, or none if any failed."""
    arrays = [crop for crop in crops if not isinstance(crop, Failure)]
    return arrays if len(arrays) == len(crops) else []
