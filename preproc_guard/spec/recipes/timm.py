"""The spec of timm's evaluation transform, from a model's `pretrained_cfg`.

`test_input_size` is not used. Grey and non-square inputs work, as do the crop modes `center` and `squash`.
The mode `border` needs a `crop_pct` of 1.
"""

import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from preproc_guard.errors import SpecError
from preproc_guard.spec.constants import IMAGENET
from preproc_guard.spec.fields import Pixels
from preproc_guard.spec.model import Channels, Spec


class _Config(BaseModel):
    """The defaults are timm's."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    input_size: tuple[Literal[1, 3], Pixels, Pixels]
    interpolation: Literal["nearest", "bilinear", "bicubic", "box", "hamming", "lanczos"] = "bicubic"
    crop_pct: float = Field(0.875, ge=0.01)
    crop_mode: Literal["center", "squash", "border"] = "center"
    mean: Channels = IMAGENET[0]
    std: Channels = IMAGENET[1]
    test_input_size: tuple[int, int, int] | None = None
    test_crop_pct: float | None = None


def spec_from_timm(given: dict[str, Any]) -> tuple[Spec, list[str]]:
    config = _Config.model_validate({key: value for key, value in given.items() if value})
    channels, height, width = config.input_size
    resize = _resize(config)
    spec = Spec.model_validate(
        {
            "version": 1,
            "size": {"height": height, "width": width},
            "color": "gray" if channels == 1 else "rgb",
            "resize": {**resize, "interpolation": f"pillow-{config.interpolation}"},
            "normalize": {"units": "0-1", "mean": config.mean, "std": config.std},
        }
    )
    notes = []
    test_size = config.test_input_size or config.input_size
    test_crop = config.test_crop_pct or config.crop_pct
    if (test_size, test_crop) != (config.input_size, config.crop_pct):
        notes.append(
            f"This is timm's default transform. The config also has a test-time one "
            f"({test_size[2]}x{test_size[1]}, crop_pct {test_crop:g}), which was not used."
        )
    if "size_rounding" in resize:
        notes.append("Where a scaled side falls exactly on half a pixel, timm may round it the other way.")
    return spec, notes


def _resize(config: _Config) -> dict[str, Any]:
    _, height, width = config.input_size
    scaled = {"height": math.floor(height / config.crop_pct), "width": math.floor(width / config.crop_pct)}
    crops = scaled != {"height": height, "width": width}
    keep_ratio = {"size_rounding": "round", "arithmetic": "exact"}
    if config.crop_mode == "squash":
        return {"fit": "crop", "scale_to": scaled} if crops else {"fit": "stretch"}
    if config.crop_mode == "border":
        if crops:
            raise SpecError(
                f"With crop_mode `border` and crop_pct {config.crop_pct:g}, timm letterboxes to one size "
                "and crops to another. A spec cannot express that."
            )
        fill = [round(255 * value, 0) for value in config.mean]
        return {"fit": "letterbox", "pad_value": fill, **keep_ratio}
    if scaled["height"] == scaled["width"]:
        return {"fit": "crop", "shorter_side": scaled["height"]}
    return {"fit": "crop", "scale_to": scaled, "keep_aspect": True, **keep_ratio}
