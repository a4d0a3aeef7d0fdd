"""Paddle's exported configs against the OpenCV and Pillow calls that its suites make."""

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Size
from preproc_guard.spec.importing import import_spec
from tests.spec.recipe_helpers import IMAGENET, as_imagenet, assert_levels, imported
from tests.spec.test_presets import at_top_left, ppocr_rec

NORMALIZE = {"NormalizeImage": {"scale": "1./255.", "order": "hwc", **IMAGENET}}
DECODE = {"DecodeImage": {"img_mode": "BGR", "channel_first": False}}


def detection(*steps):
    return {"arch": "PicoDet", "Preprocess": [*steps, {"type": "Permute"}]}


def resize(size, keep_ratio=False, interp=1, **others):
    return {"type": "Resize", "target_size": size, "keep_ratio": keep_ratio, "interp": interp, **others}


def operations(*steps):
    return {"PreProcess": {"transform_ops": [*steps, {"ToCHWImage": None}]}}


def segmentation(*steps, shape=(-1, 3, -1, -1)):
    return {"Deploy": {"input_shape": shape, "transforms": [*steps, {"type": "Normalize"}]}}


def write(folder, config):
    (folder / "inference.yml").write_text(yaml.dump(config))
    return folder


def scaled(bgr, scale):
    return round(bgr.shape[1] * scale), round(bgr.shape[0] * scale)


def yolox(bgr):
    return at_top_left(cv2.resize(bgr[..., ::-1], scaled(bgr, 416 / max(bgr.shape))), 416, 416, 114)


def classifier(bgr):
    w, h = scaled(bgr, 146 / min(bgr.shape[:2]))
    resized = np.asarray(Image.fromarray(bgr[..., ::-1]).resize((w, h), Image.Resampling.BICUBIC))
    return as_imagenet(resized[(h - 128) // 2 :, (w - 128) // 2 :][:128, :128])


CASES = {
    "picodet": (
        detection(resize([192, 320], interp=2), {"type": "NormalizeImage", "is_scale": True, **IMAGENET}),
        lambda bgr: as_imagenet(cv2.resize(bgr, (320, 192), interpolation=cv2.INTER_CUBIC)[..., ::-1]),
    ),
    "ppyoloe-plus": (
        detection(resize([64, 64]), {"type": "NormalizeImage", "norm_type": "none", **IMAGENET}),
        lambda bgr: cv2.resize(bgr, (64, 64))[..., ::-1] / 255,
    ),
    "yolox": (
        detection(resize([416, 416], True), {"type": "Pad", "size": [416, 416], "fill_value": [114.0] * 3}),
        yolox,
    ),
    "classifier": (
        operations(
            {"ResizeImage": {"resize_short": 146, "backend": "pil", "interpolation": "bicubic"}},
            {"CropImage": {"size": 128}},
            {"NormalizeImage": {"scale": 0.00392156862745098, "order": "", "channel_num": 3, **IMAGENET}},
        ),
        classifier,
    ),
    "width-first": (
        operations({"ResizeImage": {"size": [160, 80]}}, NORMALIZE),
        lambda bgr: as_imagenet(cv2.resize(bgr, (160, 80))[..., ::-1]),
    ),
    "text-detection": (
        operations(
            DECODE, {"DetLabelEncode": None}, {"DetResizeForTest": {"image_shape": [96, 160]}}, NORMALIZE
        ),
        lambda bgr: as_imagenet(cv2.resize(bgr, (160, 96))),
    ),
    "text-line": (
        operations(DECODE, {"RecResizeImg": {"image_shape": [3, 48, 320]}}),
        lambda bgr: ppocr_rec(bgr, bgr.shape[1], bgr.shape[0]),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_config_gives_paddles_tensor(name, tmp_path, photo_paths):
    config, reference = CASES[name]
    assert_levels(imported(write(tmp_path, config)), reference, photo_paths)


def test_paddleseg_resizes_floats_within_a_level(tmp_path, photo_paths):
    folder = write(tmp_path, segmentation({"type": "Resize", "target_size": (256, 144)}))

    def reference(bgr):
        return cv2.resize(bgr.astype(np.float32), (256, 144))[..., ::-1] / 127.5 - 1

    assert_levels(imported(folder), reference, photo_paths, most=1)
    assert "resizes floats" in import_spec(str(folder))[1][0]


def test_paddleseg_without_a_resize_takes_only_the_exported_size(tmp_path):
    spec = imported(write(tmp_path, segmentation(shape=[1, 3, 96, 128])))
    assert (spec.size, spec.resize.fit) == (Size(height=96, width=128), "none")


def test_a_size_that_follows_the_source_is_asked_for(tmp_path):
    folder = write(tmp_path, operations(DECODE, {"DetResizeForTest": {"resize_long": 960}}, NORMALIZE))
    with pytest.raises(SpecError, match="--size WxH"):
        imported(folder)
    assert imported(folder, Size(height=320, width=480)).size.width == 480


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (detection({"type": "WarpAffine"}), "step `WarpAffine` is not known"),
        (detection(resize(608, max_size=0)), "option `max_size` of `Resize` is not known"),
        (detection(resize(64), {"type": "Permute", "to_bgr": True}), "option `to_bgr`"),
        (detection(resize(64, interp=7)), "`interp` of `Resize` is `7`"),
        (detection(resize(64), resize(32)), "resizes twice"),
        (detection(resize(100), {"type": "PadStride", "stride": 32}), "multiple of 32"),
        (detection(resize(64, True), {"type": "Pad", "size": 96}), "pads to another size"),
        (operations({"ResizeImage": {"size": 64, "interpolation": "random"}}), "`random`"),
        (operations({"NormalizeImage": {"scale": "exit()"}}), "`scale` of `NormalizeImage`"),
        (operations({"ResizeImage": {"resize_short": 64}}, {"CropImage": {"size": 96}}), "crop is larger"),
        (operations({"DecodeImage": {"img_mode": "GRAY"}}), "`GRAY`"),
        (segmentation({"type": "Resize", "interp": "CUBIC"}), "overshoots"),
        (segmentation({"type": "Resize"}, shape=[1, 3, 96, 96]), "`input_shape` is 96x96"),
        (detection(resize(Size)), "code that is not run"),
        ({"Preprocess": None}, "not a list of steps"),
    ],
)
def test_what_is_not_known_is_refused_by_name(config, words, tmp_path):
    with pytest.raises(SpecError, match=rf"inference\.yml: .*{words}"):
        imported(write(tmp_path, config))
