"""All that is known of one cropping side."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.boxes.recipe import BoxFormat, CropRecipe
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.probes.boxes import Size, size_of
from preproc_guard.sides.base import Failure
from preproc_guard.targets.rknn.stage import NpuStage

NO_NPU = NpuStage((0.0,), (1.0,), "none")
_NOUNS = {"spec": "the spec", "train": "training", "deploy": "deployment"}


@dataclass
class CroppingSide:
    name: str
    """ "spec", "train" or "deploy"."""
    label: str
    form: str
    run: Callable[[Array, Array], list[Array | Failure]]
    """From an RGB image and boxes' numbers to one HxWxC crop per box."""
    crop: Size
    units: BoxFormat
    """Enough to aim boxes at the image, where `reading` is not known."""
    location: str | None = None
    is_spec: bool = False
    is_random: bool = False
    whole_only: bool = False
    transform: PixelTransform | None = None
    reading: BoxFormat | None = None
    recipe: CropRecipe | None = None
    knows_edges: bool = False
    """The recipe holds for boxes that cross the image's edge too."""
    npu: NpuStage = NO_NPU
    color_undecided: bool = False
    is_feature_map: bool = False
    """It takes floats, and neither mixes nor scales their channels."""
    not_checked: list[str] = field(default_factory=list)

    @property
    def noun(self) -> str:
        return _NOUNS[self.name]

    @property
    def is_linear(self) -> bool:
        transform = self.transform
        return bool(transform and not transform.cast and transform.curve is None and transform.gain.all())

    def numbers(self, reading: BoxFormat, edges: Array, size: Size) -> Array:
        numbers = reading.numbers(edges, size)
        return np.rint(numbers) if self.whole_only else numbers

    def crops(self, image: Array, numbers: Array) -> list[Array | Failure]:
        def sized(crop: Array | Failure) -> Array | Failure:
            if isinstance(crop, Failure) or size_of(crop) == self.crop:
                return crop
            return Failure(f"gave a {crop.shape[1]}x{crop.shape[0]} crop")

        return [sized(crop) for crop in self.run(image, numbers)]

    def levels(self, image: Array, numbers: Array) -> list[Array | Failure]:
        """The crops in grey levels, with the side's own gain and offset undone."""
        assert self.transform
        gain, offset = self.transform.gain.astype(np.float32), self.transform.offset.astype(np.float32)
        return [
            crop if isinstance(crop, Failure) else finite((crop - offset) / gain)
            for crop in self.crops(image, numbers)
        ]

    def mixed(self, image: Array) -> Array:
        """The image in the channels that the side gives."""
        assert self.transform
        return np.atleast_3d(cv2.transform(image, self.transform.mix))

    def first_layer(self, crop: Array) -> Array:
        stage = self.npu.for_channels(crop.shape[2])
        return finite((crop - np.array(stage.mean, np.float32)) / np.array(stage.std, np.float32))

    @property
    def constants(self) -> tuple[Array, Array]:
        """The one mean and std, in 0-255 units, that do what the host and the NPU do together."""
        assert self.transform
        stage = self.npu.for_channels(len(self.transform.gain))
        return (np.array(stage.mean) - self.transform.offset) / self.transform.gain, np.array(
            stage.std
        ) / self.transform.gain


def finite(values: Array) -> Array:
    """So that a NaN counts as a difference."""
    return values if np.isfinite(values).all() else np.nan_to_num(values, nan=1e6, posinf=1e6, neginf=-1e6)


def answered(crops: list[Array | Failure]) -> list[Array]:
    """All of them, or none if any failed."""
    arrays = [crop for crop in crops if not isinstance(crop, Failure)]
    return arrays if len(arrays) == len(crops) else []
