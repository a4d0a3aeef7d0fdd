"""The Hugging Face image processors whose steps are known, and what each does when its config is silent."""

from typing import Any

from preproc_guard.spec.constants import CLIP, IMAGENET

_BILINEAR, _BICUBIC = 2, 3
_HALF = {"image_mean": 0.5, "image_std": 0.5}
_IMAGENET = {"image_mean": IMAGENET[0], "image_std": IMAGENET[1]}
_OPENAI = {"image_mean": CLIP[0], "image_std": CLIP[1]}


def _square(side: int, resample: int, **others: Any) -> dict[str, Any]:
    return {"size": side, "default_to_square": True, "resample": resample, **others}


def _shortest(side: int, resample: int, **others: Any) -> dict[str, Any]:
    return {"size": side, "default_to_square": False, "resample": resample, **others}


def _cropped(side: int) -> dict[str, Any]:
    return {"do_center_crop": True, "crop_size": side}


_CLIP = _shortest(224, _BICUBIC, **_cropped(224), **_OPENAI)
_MOBILENET = _shortest(256, _BILINEAR, **_cropped(224), **_HALF)
_DETR = _shortest(800, _BILINEAR, **_IMAGENET)

DEFAULTS: dict[str, dict[str, Any]] = {
    "Beit": _square(224, _BICUBIC, crop_size=224, **_HALF),
    "Bit": _CLIP,
    "Blip": _square(384, _BICUBIC, **_OPENAI),
    "ChineseCLIP": _CLIP,
    "CLIP": _CLIP,
    "ConditionalDetr": _DETR,
    "ConvNext": _shortest(384, _BICUBIC, crop_pct=224 / 256, **_HALF),
    "DeformableDetr": _DETR,
    "DeiT": _square(256, _BICUBIC, **_cropped(224), **_HALF),
    "Detr": _DETR,
    "Levit": _shortest(224, _BICUBIC, **_cropped(224), **_IMAGENET),
    "MobileNetV1": _MOBILENET,
    "MobileNetV2": _MOBILENET,
    "MobileViT": _shortest(224, _BICUBIC, **_cropped(256), do_flip_channel_order=True, **_HALF),
    "PoolFormer": _shortest(224, _BICUBIC, **_cropped(224), crop_pct=0.9, **_IMAGENET),
    "RTDetr": _DETR | {"size": {"height": 640, "width": 640}, "do_normalize": False},
    "Segformer": _square(512, _BILINEAR, **_IMAGENET),
    "Siglip": _shortest(224, _BICUBIC, **_HALF) | {"size": {"height": 224, "width": 224}},
    "ViT": _square(224, _BILINEAR, **_HALF),
}
NEVER_CROP = {"ConditionalDetr", "DeformableDetr", "Detr", "RTDetr", "Segformer"}

# The processor that transformers picks for a `model_type`, where the config names none.
BY_MODEL_TYPE = {
    name.lower(): name for name in ("Beit", "Bit", "Blip", "CLIP", "ConvNext", "DeiT", "Detr")
} | {
    "convnextv2": "ConvNext",
    "cvt": "ConvNext",
    "dinov2": "Bit",
    "levit": "Levit",
    "mobilenet_v1": "MobileNetV1",
    "mobilenet_v2": "MobileNetV2",
    "mobilevit": "MobileViT",
    "poolformer": "PoolFormer",
    "regnet": "ConvNext",
    "resnet": "ConvNext",
    "segformer": "Segformer",
    "siglip": "Siglip",
    "swin": "ViT",
    "swinv2": "ViT",
    "vit": "ViT",
    "vit_mae": "ViT",
}
