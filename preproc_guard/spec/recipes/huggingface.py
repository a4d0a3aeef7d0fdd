"""The spec of a Hugging Face image processor, as its Pillow implementation runs it.

It follows transformers 5, with the class's defaults for whatever the config leaves out. A config that
names no processor needs the model's `config.json` beside it. `pad_size`, and a crop larger than the
resized image, are refused.
"""

import math
import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Pixels, Size
from preproc_guard.spec.model import Channels, Normalize, Spec
from preproc_guard.spec.recipes.imported import SizeNeededError
from preproc_guard.spec.recipes.processors import BY_MODEL_TYPE, DEFAULTS, NEVER_CROP
from preproc_guard.spec.units import units_contradiction
from preproc_guard.words import quoted

# In the order of Pillow's numbers for them.
_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
_CONVNEXT_STRETCHES_FROM = 384
_PROBE_INSTEAD = "Wrap the processor in a function and run `preproc-guard init --train file.py:function`."

_GivenSize = Pixels | tuple[Pixels, Pixels] | dict[str, Pixels | None]


class _Config(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    do_resize: bool = True
    size: _GivenSize
    default_to_square: bool
    resample: Literal[0, 1, 2, 3, 4, 5]
    crop_pct: float | None = Field(None, ge=0.01)
    do_center_crop: bool = False
    crop_size: _GivenSize | None = None
    do_rescale: bool = True
    rescale_factor: float = Field(1 / 255, gt=0)
    do_normalize: bool = True
    image_mean: Channels = Field(min_length=1)
    image_std: Channels = Field(min_length=1)
    do_flip_channel_order: bool = False


def spec_from_processor(
    given: dict[str, Any], model_type: str | None, fixed: Size | None = None
) -> tuple[Spec, list[str]]:
    name = _processor_name(given, model_type)
    for key in ("auto_map", "use_square_size", "pad_size"):
        if given.get(key):
            raise SpecError(f"Its `{key}` changes the processor's steps in an unknown way. {_PROBE_INSTEAD}")
    config = _Config.model_validate(DEFAULTS[name] | _without_nulls(given))
    notes = []
    if fixed and _keeps_the_aspect_ratio(name, config):
        normalize = _normalize(name, config)
        pad = [round(mean * (255 if normalize.units == "0-1" else 1)) for mean in normalize.mean]
        size, resize = fixed, {"fit": "letterbox", "anchor": "top-left", "pad_value": pad}
        notes.append(
            "The processor's size follows the source. This spec scales each picture to fit, and pads "
            "it with the "
            "mean as a batch is padded. `check` against the processor says where the scales differ."
        )
    else:
        size, resize = _geometry(name, config)
    if config.do_resize:
        resize["interpolation"] = f"pillow-{_FILTERS[config.resample]}"
    spec = Spec.model_validate(
        {
            "version": 1,
            "size": size,
            "color": "bgr" if name == "MobileViT" and config.do_flip_channel_order else "rgb",
            "resize": resize,
            "normalize": _normalize(name, config),
        }
    )
    notes.append(
        f"This follows {name}ImageProcessor on Pillow. Its torchvision (fast) version can differ a little."
    )
    if not config.do_resize:
        notes.append("The processor pads a source smaller than the crop, up to a pixel from where this does.")
    return spec, notes


def _keeps_the_aspect_ratio(name: str, config: _Config) -> bool:
    if not config.do_resize or name == "ConvNext" or (config.do_center_crop and name not in NEVER_CROP):
        return False
    if isinstance(config.size, dict):
        return not (config.size.get("height") and config.size.get("width"))
    return isinstance(config.size, int) and not config.default_to_square


def _without_nulls(given: dict[str, Any]) -> dict[str, Any]:
    """In transformers, a null does not ask for the class's default: it turns a step off."""
    off = {
        key: False if key.startswith("do_") else None for key in given if key.startswith(("do_", "crop_pct"))
    }
    return off | {key: value for key, value in given.items() if value is not None}


def _processor_name(given: dict[str, Any], model_type: str | None) -> str:
    stated = given.get("image_processor_type") or given.get("feature_extractor_type")
    if not stated:
        if model_type in BY_MODEL_TYPE:
            return BY_MODEL_TYPE[model_type]
        raise SpecError(
            "It does not name its processor, and each one reads these settings in its own way. Put the "
            "model's config.json beside it, or add a line such as "
            '`"image_processor_type": "ViTImageProcessor"`.'
        )
    name = re.sub(r"(ImageProcessor(Fast|Pil)?|FeatureExtractor)$", "", str(stated))
    if name not in DEFAULTS:
        raise SpecError(
            f"The steps of {quoted(stated)} are not known, and its config does not state them all. "
            f"{_PROBE_INSTEAD} The known processors are {', '.join(DEFAULTS)}."
        )
    return name


def _read_size(given: _GivenSize, square: bool) -> Size | int:
    """A fixed size, or the length of the shorter side."""
    if isinstance(given, int):
        return Size(height=given, width=given) if square else given
    if isinstance(given, tuple):
        return Size(height=given[0], width=given[1])
    sides = {key: value for key, value in given.items() if value}
    if sides.keys() == {"height", "width"}:
        return Size(**sides)
    if sides.keys() == {"shortest_edge"}:
        return sides["shortest_edge"]
    raise SizeNeededError(f"With the size {quoted(sides)}, the output's size varies with the image.")


def _crop_size(config: _Config) -> Size:
    size = _read_size(config.crop_size, square=True) if config.crop_size else None
    if not isinstance(size, Size):
        raise SpecError("`do_center_crop` is on, but `crop_size` gives no height and width.")
    return size


def _geometry(name: str, config: _Config) -> tuple[Size, dict[str, Any]]:
    crop = _crop_size(config) if config.do_center_crop and name not in NEVER_CROP else None
    cropping = {"fit": "crop", "offset_rounding": "floor"}
    if not config.do_resize:
        if crop is None:
            raise SpecError("It neither resizes nor crops, so the output's size varies. Turn one of them on.")
        return crop, {**cropping, "rescale": False}
    scaled = _read_size(config.size, config.default_to_square)
    if name == "ConvNext":
        if crop or isinstance(scaled, Size):
            raise SpecError("ConvNextImageProcessor takes a `shortest_edge`, and does its own crop.")
        crop = Size(height=scaled, width=scaled)
        crop_pct = config.crop_pct or DEFAULTS[name]["crop_pct"]
        scaled = int(scaled / crop_pct) if scaled < _CONVNEXT_STRETCHES_FROM else crop
    elif name == "PoolFormer" and config.crop_pct:
        scaled = _poolformer_size(scaled, config.crop_pct)
    elif name == "Levit" and isinstance(scaled, int):
        scaled = int(256 / 224 * scaled)
    if isinstance(scaled, Size) and crop in (None, scaled):
        return scaled, {"fit": "stretch"}
    if crop is None:
        raise SizeNeededError(
            f"It scales the shorter side to {scaled} and does not crop, so the output's size varies "
            "with the image."
        )
    height, width = (scaled, scaled) if isinstance(scaled, int) else (scaled.height, scaled.width)
    if height < crop.height or width < crop.width:
        raise SpecError(
            "Its crop is larger than the resized image, and a spec cannot place the pad as transformers does."
        )
    return crop, {**cropping, "shorter_side" if isinstance(scaled, int) else "scale_to": scaled}


def _poolformer_size(size: Size | int, crop_pct: float) -> Size | int:
    if isinstance(size, Size) and size.height != size.width:
        return Size(height=int(size.height / crop_pct), width=int(size.width / crop_pct))
    return int((size if isinstance(size, int) else size.height) / crop_pct)


def _normalize(name: str, config: _Config) -> Normalize:
    normalizes = config.do_normalize and name != "MobileViT"
    mean, std = (config.image_mean, config.image_std) if normalizes else ((0.0,), (1.0,))
    mean, std = (values * 3 if len(values) == 1 else values for values in (mean, std))
    factor = config.rescale_factor if config.do_rescale else 1
    if math.isclose(factor, 1 / 255, rel_tol=1e-7):
        return Normalize(units="0-1", mean=mean, std=std)
    mean, std = (tuple(float(f"{value / factor:.12g}") for value in values) for values in (mean, std))
    normalize = Normalize(units="0-255", mean=mean, std=std)
    if not config.do_rescale and units_contradiction(normalize):
        raise SpecError(
            "`do_rescale` is off, but mean and std are in 0-1 units, so other code probably divides by 255. "
            'If it does, write `"do_rescale": true`.'
        )
    return normalize
