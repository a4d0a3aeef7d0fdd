"""Correct code gives no error, however it is written."""

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard

MEAN = [0.485, 0.456, 0.406]
STD = [0.229, 0.224, 0.225]
NPU_IMAGENET = {"mean_values": [123.675, 116.28, 103.53], "std_values": [58.395, 57.12, 57.375]}


def assert_match(report):
    errors = [f"{found.code}: {found.summary}" for found in report.findings if found.severity == "error"]
    assert (report.verdict, errors) == ("match", [])


def crop_pixels(path):
    with Image.open(path) as opened:
        image = opened.convert("RGB")
    width, height = (int(256 * side / min(image.size)) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    resized = np.array(image.resize((width, height), Image.BILINEAR))
    return resized[None, top : top + 224, left : left + 224].copy()


def normalised_crop(path):
    return ((crop_pixels(path) / 255 - MEAN) / STD).astype(np.float32)


def torchvision_v1():
    from torchvision import transforms as T

    return T.Compose([T.Resize(256), T.CenterCrop(224), T.ToTensor(), T.Normalize(MEAN, STD)])


def torchvision_v2():
    import torch
    from torchvision.transforms import v2

    to_float = v2.ToDtype(torch.float32, scale=True)
    return v2.Compose([v2.ToImage(), v2.Resize(256), v2.CenterCrop(224), to_float, v2.Normalize(MEAN, STD)])


def torchvision_normalising_first():
    from torchvision import transforms as T

    return T.Compose([T.ToTensor(), T.Normalize(MEAN, STD), T.Resize(256, antialias=True), T.CenterCrop(224)])


def torchvision_weights():
    from torchvision.models import ResNet18_Weights

    return ResNet18_Weights.IMAGENET1K_V1.transforms()


def timm_transform():
    from timm.data import create_transform

    return create_transform(224, interpolation="bilinear", crop_pct=0.875)


@pytest.mark.extras
@pytest.mark.parametrize(
    "build",
    [torchvision_v1, torchvision_v2, torchvision_normalising_first, torchvision_weights, timm_transform],
)
def test_training_transforms_match_pillow_and_the_npu(build):
    assert_match(preproc_guard.check(train=build(), deploy=crop_pixels, **NPU_IMAGENET))


@pytest.mark.extras
def test_transformers_processor_matches_pillow_and_the_npu():
    import transformers

    # From version 5 the Pillow processor has a name of its own.
    processor = getattr(transformers, "ViTImageProcessorPil", None) or transformers.ViTImageProcessor

    def train(image):
        return processor()(image.convert("RGB"), return_tensors="np")

    def deploy(path):
        with Image.open(path) as image:
            return np.array(image.convert("RGB").resize((224, 224), Image.BILINEAR))[None]

    constants = [127.5] * 3
    assert_match(preproc_guard.check(train=train, deploy=deploy, mean_values=constants, std_values=constants))


@pytest.mark.parametrize(
    "deploy",
    [
        pytest.param(normalised_crop, id="numpy by hand"),
        pytest.param(lambda path: normalised_crop(path).astype(np.float16), id="float16"),
        pytest.param(lambda path: {"path": str(path), "input": normalised_crop(path)}, id="dict"),
        pytest.param(lambda path: (normalised_crop(path), 0.5, (0, 80)), id="tuple"),
        pytest.param(crop_pixels, id="uint8"),
        pytest.param(lambda path: Image.fromarray(crop_pixels(path)[0]), id="PIL image"),
    ],
)
def test_forms_of_result_match_the_preset(deploy):
    assert_match(preproc_guard.check("imagenet", deploy=deploy))


def test_normalising_split_between_host_and_npu():
    def deploy(path):
        return crop_pixels(path).astype(np.float32) / 255

    assert_match(preproc_guard.check("imagenet", deploy=deploy, mean_values=MEAN, std_values=STD))


def test_blob_from_image_matches_numpy_by_hand():
    def train(path):
        rgb = cv2.resize(cv2.imread(str(path))[..., ::-1], (320, 192))
        return (rgb.transpose(2, 0, 1).astype(np.float32) - 127.5) / 128

    def deploy(frame):
        return cv2.dnn.blobFromImage(frame, 1 / 128, (320, 192), (127.5, 127.5, 127.5), swapRB=True)

    assert_match(preproc_guard.check(train=train, deploy=deploy, deploy_takes="bgr", data_format="nchw"))


class Letterbox:
    def __init__(self, side):
        self.side = side

    def __call__(self, frame):
        ratio = self.side / max(frame.shape[:2])
        height, width = (round(side * ratio) for side in frame.shape[:2])
        down, across = (self.side - height) / 2, (self.side - width) / 2
        borders = round(down - 0.1), round(down + 0.1), round(across - 0.1), round(across + 0.1)
        resized = cv2.resize(frame, (width, height))
        padded = cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(114, 114, 114))
        return cv2.cvtColor(padded, cv2.COLOR_BGR2RGB)[None], ratio, (across, down)


def test_callable_object_matches_the_preset():
    report = preproc_guard.check(
        "yolov8", deploy=Letterbox(640), deploy_takes="bgr", mean_values=[0] * 3, std_values=[255] * 3
    )
    assert_match(report)


def test_bgr_with_constants_in_rgb_order_on_both_sides():
    def pixels(path):
        return cv2.resize(cv2.imread(str(path)), (480, 352))[None]

    def train(path):
        return ((pixels(path)[0] / 255 - MEAN) / STD).transpose(2, 0, 1).astype(np.float32)

    assert_match(preproc_guard.check(train=train, deploy=pixels, **NPU_IMAGENET))


def test_grey_before_or_after_resizing():
    def train(path):
        with Image.open(path) as image:
            return cv2.resize(np.array(image.convert("L")), (100, 32))[None].astype(np.float32) / 255

    def deploy(frame):
        return cv2.cvtColor(cv2.resize(frame, (100, 32)), cv2.COLOR_BGR2GRAY)[None, :, :, None]

    report = preproc_guard.check(
        train=train, deploy=deploy, deploy_takes="bgr", mean_values=[0], std_values=[255]
    )
    assert_match(report)
