"""A spec as a torchvision transform. The steps are top-level classes, so that they pickle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import transforms
from torchvision.transforms import InterpolationMode

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError
from preproc_guard.runtime.fitting import Fitter, pixel_type
from preproc_guard.runtime.source import Source, open_source
from preproc_guard.spec.model import Color, Spec
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.spec.resize import Resize

TransformStep = Callable[[Any], Any]

# torchvision resizes a PIL image with Pillow, and a tensor with torch.
_MODES = {
    "pillow-bilinear": InterpolationMode.BILINEAR,
    "pillow-bicubic": InterpolationMode.BICUBIC,
    "pillow-nearest": InterpolationMode.NEAREST,
    "pillow-box": InterpolationMode.BOX,
    "pillow-lanczos": InterpolationMode.LANCZOS,
    "pillow-hamming": InterpolationMode.HAMMING,
    "torch-bilinear": InterpolationMode.BILINEAR,
    "torch-bilinear-antialias": InterpolationMode.BILINEAR,
    "torch-bicubic": InterpolationMode.BICUBIC,
    "torch-bicubic-antialias": InterpolationMode.BICUBIC,
    "torch-nearest": InterpolationMode.NEAREST,
    "torch-nearest-exact": InterpolationMode.NEAREST_EXACT,
}
_SCALING_IN_TORCHVISION = {"fit", "interpolation", "shorter_side", "scale_to", "rescale"}
_PLACING = {"anchor", "offset_rounding", "offset_multiple", "pad_value"}


def build_transform(spec: Spec, augment: Sequence[TransformStep]) -> TransformStep:
    steps: list[TransformStep] = [Decode(spec), *_geometry(spec), *augment]
    if pixel_type(spec) is np.uint8:
        steps.append(transforms.ToTensor())
    if spec.color == "bgr":
        steps.append(ToBgr())
    if spec.normalize.units == "0-255":
        steps.append(ToPixelUnits())
    if any(spec.normalize.mean) or set(spec.normalize.std) != {1}:
        steps.append(transforms.Normalize(spec.normalize.mean, spec.normalize.std))
    if spec.layout == "nhwc":
        steps.append(ToChannelsLast())
    transform: TransformStep = transforms.Compose(steps)
    return transform


def _geometry(spec: Spec) -> list[TransformStep]:
    """Gives a PIL image where the pixels fit uint8, and a tensor otherwise."""
    resize, stated = spec.resize, spec.resize.stated()
    scaling = _torchvision_scaling(spec)
    placing = {name: value for name, value in stated.items() if name in _PLACING}
    on_tensors = resize.interpolation is not None and RESAMPLERS[resize.interpolation].gives_floats
    if scaling is None or (placing and on_tensors):
        return [Fit(spec)]
    if placing:
        crop = Resize(fit="crop", rescale=False, **placing)
        return [*scaling, Fit(spec.model_copy(update={"resize": crop}))]
    cropping = [transforms.CenterCrop((spec.size.height, spec.size.width))] if resize.fit == "crop" else []
    return [*([transforms.ToTensor()] if on_tensors else []), *scaling, *cropping]


def _torchvision_scaling(spec: Spec) -> list[TransformStep] | None:
    """None where torchvision cannot scale as the spec does."""
    resize = spec.resize
    if resize.fit not in ("stretch", "crop") or set(resize.stated()) - _SCALING_IN_TORCHVISION - _PLACING:
        return None
    if not resize.rescale:
        return []
    if resize.interpolation is None or resize.interpolation not in _MODES:
        return None
    size: int | tuple[int, int]
    if resize.fit == "stretch" or resize.scale_to:
        target = resize.scale_to or spec.size
        size = (target.height, target.width)
    elif resize.shorter_side or spec.size.height == spec.size.width:
        size = resize.shorter_side or spec.size.height
    else:
        return None
    resampler = RESAMPLERS[resize.interpolation]
    antialias = resampler.antialias or resampler.library == "pillow"
    return [transforms.Resize(size, _MODES[resize.interpolation], antialias=antialias)]


@dataclass(frozen=True)
class Decode:
    """From a PIL image of any mode to an RGB or grey one, turned as the spec says."""

    spec: Spec = field(repr=False)

    def __call__(self, image: Image.Image) -> Image.Image:
        if isinstance(image, np.ndarray):
            raise ImageError("The training transform takes a PIL image. For an array, use `tensor`.")
        pixels = open_source(image, None, self.spec).pixels
        return pixels if isinstance(pixels, Image.Image) else _as_pil(pixels)


class Fit:
    """The geometry that torchvision has no transform for, by the same code as `prepare`."""

    def __init__(self, spec: Spec) -> None:
        self._resize = spec.resize
        self._color: Color = "gray" if spec.color == "gray" else "rgb"
        self._fitter = Fitter(spec, self._color)

    def __repr__(self) -> str:
        return f"Fit({', '.join(f'{name}={value!r}' for name, value in self._resize.stated().items())})"

    def __call__(self, image: Image.Image) -> Any:
        pixels, _ = self._fitter.fit(Source(image, self._color, "none"))
        if pixels.dtype == np.uint8:
            return _as_pil(pixels)
        return torch.from_numpy(pixels).permute(2, 0, 1).contiguous() / 255


@dataclass(frozen=True)
class ToBgr:
    def __call__(self, tensor: Any) -> Any:
        return tensor.flip(-3)


@dataclass(frozen=True)
class ToPixelUnits:
    """From 0-1 back to 0-255. float32 restores every whole level exactly."""

    def __call__(self, tensor: Any) -> Any:
        return tensor * 255


@dataclass(frozen=True)
class ToChannelsLast:
    def __call__(self, tensor: Any) -> Any:
        return tensor.movedim(-3, -1).contiguous()


def _as_pil(pixels: Array) -> Image.Image:
    return Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)
