"""Each preset gives the tensor of the library that it names, or else of its documented recipe."""

import math

import cv2
import numpy as np
import pytest
from PIL import Image

from preproc_guard.runtime.preprocessor import load
from preproc_guard.spec.loading import preset_names
from tests.pixels.test_resamplers import as_rockchip_documents
from tests.spec.test_geometry import rockchip, rtmdet, ultralytics, yolox


def torchvision_weights():
    from torchvision.models import ResNet18_Weights

    return ResNet18_Weights.IMAGENET1K_V1.transforms()


def timm_config():
    import timm

    config = timm.get_pretrained_cfg("resnet18.a1_in1k").to_dict()
    return timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))


def hugging_face(name):
    import transformers

    processor = getattr(transformers, name)()
    return lambda image: processor(image, return_tensors="np")["pixel_values"][0]


def letterbox(image, width, height, left, top, *, size=640, flag=cv2.INTER_LINEAR):
    resized = cv2.resize(image, (width, height), interpolation=flag)
    borders = (top, size - height - top, left, size - width - left)
    return cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(114, 114, 114))


def yolo(bgr, w, h):
    return letterbox(bgr, *ultralytics(w, h))[:, :, ::-1] / 255


def retinaface(bgr, w, h):
    r = min(320 / w, 320 / h)
    w, h = int(w * r), int(h * r)
    boxed = letterbox(bgr, w, h, (320 - w) // 2, (320 - h) // 2, size=320, flag=cv2.INTER_AREA)
    return boxed - np.array([104, 117, 123])


def at_top_left(image, width, height, pad):
    canvas = np.full((height, width, 3), pad)
    canvas[: image.shape[0], : image.shape[1]] = image
    return canvas


def deeplab_upstream(bgr, w, h):
    r = 513 / max(w, h)
    resized = Image.fromarray(bgr[:, :, ::-1]).resize((int(r * w), int(r * h)), Image.Resampling.LANCZOS)
    return at_top_left(np.asarray(resized), 513, 513, 127.5) * (2 / 255) - 1


def retinaface_upstream(bgr, w, h):
    mean = np.array([104, 117, 123], np.uint8)
    return cv2.resize(at_top_left(bgr, max(w, h), max(w, h), mean), (640, 640)).astype(float) - mean


def ppocr_det_upstream(bgr, w, h):
    r = min(960 / w, 960 / h)
    padded = at_top_left(cv2.resize(bgr, (int(w * r), int(h * r))), 960, 960, 0)
    return (padded / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


def ppocr_rec(bgr, w, h):
    width = min(320, math.ceil(48 * (w / h)))
    line = np.zeros((48, 320, 3))
    line[:, :width] = (cv2.resize(bgr, (width, 48)) / 255 - 0.5) / 0.5
    return line


def rockchip_letterbox(bgr, w, h):
    width, height, left, top = rockchip(w, h)
    return letterbox(as_rockchip_documents(bgr, width, height), width, height, left, top)[:, :, ::-1] / 255


LIBRARIES = {
    "imagenet": torchvision_weights,
    "timm-resnet": timm_config,
    "clip": lambda: hugging_face("CLIPImageProcessorPil"),
    "vit": lambda: hugging_face("ViTImageProcessorPil"),
}
RECIPES = {
    "yolov5": yolo,
    "yolov8": yolo,
    "yolox": lambda bgr, w, h: letterbox(bgr, *yolox(w, h)),
    "rtmdet": lambda bgr, w, h: (
        (letterbox(bgr, *rtmdet(w, h)) - [103.53, 116.28, 123.675]) / [57.375, 57.12, 58.395]
    ),
    "retinaface": retinaface,
    "ppocr-rec": ppocr_rec,
    "ppocr-det": lambda bgr, w, h: (
        (cv2.resize(bgr, (480, 480)) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    ),
    "deeplabv3": lambda bgr, w, h: (cv2.resize(bgr, (513, 513))[:, :, ::-1] - 127.5) / 127.5,
    "rockchip-letterbox": rockchip_letterbox,
    "deeplabv3-upstream": deeplab_upstream,
    "retinaface-upstream": retinaface_upstream,
    "ppocr-det-upstream": ppocr_det_upstream,
}


def assert_gives(preset, path, expected):
    pre = load(preset)
    for arguments in ((path,), (Image.open(path),), (cv2.imread(str(path)), "bgr")):
        got = pre.tensor(*arguments)
        assert (got.dtype, got.shape) == (np.float32, (1, *expected.shape))
        assert np.abs(got[0] - expected).max() <= 1e-5, path.name


def test_every_preset_has_a_reference():
    assert sorted([*LIBRARIES, *RECIPES]) == preset_names()


@pytest.mark.extras
@pytest.mark.parametrize("preset", LIBRARIES)
def test_preset_matches_its_library(preset, photo_paths):
    reference = LIBRARIES[preset]()
    for path in photo_paths:
        assert_gives(preset, path, np.asarray(reference(Image.open(path))))


@pytest.mark.parametrize("preset", RECIPES)
def test_preset_matches_its_recipe(preset, photo_paths):
    for path in photo_paths:
        bgr = cv2.imread(str(path))
        assert_gives(preset, path, RECIPES[preset](bgr, bgr.shape[1], bgr.shape[0]).transpose(2, 0, 1))
