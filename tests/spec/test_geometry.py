"""Geometry plans and their rendering, against real libraries and documented recipes."""

import math

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from preproc_guard.errors import ImageError
from preproc_guard.pixels.render import render_plan
from preproc_guard.spec.fields import Size
from preproc_guard.spec.geometry import plan_geometry, resampler_for
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.resize import Resize

SOURCES = [(1920, 1080), (640, 480), (1280, 721), (600, 32), (299, 299)]
SOURCES += np.random.default_rng(0).integers(20, 2500, (3000, 2)).tolist()
SMALL_SOURCES = np.random.default_rng(1).integers(8, 90, (150, 2)).tolist()


def ultralytics(w, h):
    r = min(640 / h, 640 / w)
    w, h = round(w * r), round(h * r)
    return w, h, round((640 - w) / 2 - 0.1), round((640 - h) / 2 - 0.1)


def yolox(w, h):
    r = min(640 / h, 640 / w)
    return int(w * r), int(h * r), 0, 0


def rtmdet(w, h):
    r = min(640 / max(w, h), 640 / min(w, h))
    return int(w * r + 0.5), int(h * r + 0.5), 0, 0


def rockchip(w, h):
    across, down = np.float32(640) / np.float32(w), np.float32(640) / np.float32(h)
    w, h = (640, int(np.float32(h) * across)) if across < down else (int(np.float32(w) * down), 640)
    w, h = w // 4 * 4, h // 2 * 2
    return w, h, (640 - w) // 4 * 2, (640 - h) // 4 * 2


@pytest.mark.parametrize(
    ("preset", "recipe"),
    [("yolov8", ultralytics), ("yolox", yolox), ("rtmdet", rtmdet), ("rockchip-letterbox", rockchip)],
)
def test_letterbox_plans_follow_their_recipes(preset, recipe):
    spec = load_spec(preset)
    for source in SOURCES:
        plan = plan_geometry(spec.resize, spec.size, *source)
        assert (plan.x.resized, plan.y.resized, plan.x.offset, plan.y.offset) == recipe(*source), source


def test_text_lines_get_paddleocrs_width():
    spec = load_spec("ppocr-rec")
    for w, h in [*SOURCES, *((w, h) for w in range(1, 330) for h in (24, 31, 36, 40, 48, 60))]:
        plan = plan_geometry(spec.resize, spec.size, w, h)
        assert (plan.x.resized, plan.y.resized) == (min(320, math.ceil(48 * (w / h))), 48), (w, h)


def noise(width, height):
    return np.random.default_rng(width).integers(0, 256, (height, width, 3), dtype=np.uint8)


def rendered(image, width, height, **fields):
    resize = Resize(**fields)
    plan = plan_geometry(resize, Size(height=height, width=width), image.shape[1], image.shape[0])
    return render_plan(image, plan, resampler_for(resize, plan), (resize.pad_value * 3)[:3])


@pytest.mark.extras
@pytest.mark.parametrize("shorter_side", [None, 25, 32, 41])
def test_crops_are_torchvisions_even_when_the_source_is_too_small(shorter_side):
    from torchvision.transforms import functional

    fields = {"shorter_side": shorter_side, "interpolation": "pillow-bilinear"}
    for source in SMALL_SOURCES:
        image = noise(*source)
        scaled = Image.fromarray(image)
        if shorter_side:
            scaled = functional.resize(scaled, shorter_side)
        got = rendered(image, 32, 29, fit="crop", **(fields if shorter_side else {"rescale": False}))
        assert np.array_equal(got, functional.center_crop(scaled, (29, 32))), source


def test_a_letterbox_can_be_pillows_pad():
    for source in SMALL_SOURCES:
        image = noise(*source)
        expected = ImageOps.pad(Image.fromarray(image), (47, 37), Image.BICUBIC, color=(1, 2, 3))
        fields = {"offset_rounding": "round", "arithmetic": "exact", "pad_value": (1, 2, 3)}
        got = rendered(image, 47, 37, fit="letterbox", interpolation="pillow-bicubic", **fields)
        assert np.array_equal(got, expected), source


@pytest.mark.parametrize("pad", [(9, 8, 7), (127.5, 3, 0.25)])
def test_padding_to_a_square_before_resizing(pad):
    for w, h in SMALL_SOURCES:
        image, side = noise(w, h), max(w, h)
        square = np.full((side, side, 3), pad, np.float32 if pad[0] % 1 and w != h else np.uint8)
        square[(side - h) // 2 :, (side - w) // 2 :][:h, :w] = image
        fields = {"order": "fit-first", "interpolation": "opencv-linear", "pad_value": pad}
        assert np.array_equal(
            rendered(image, 32, 32, fit="letterbox", **fields), cv2.resize(square, (32, 32))
        )


def test_cropping_a_square_before_resizing():
    for w, h in SMALL_SOURCES:
        image, side = noise(w, h), min(w, h)
        square = image[(h - side) // 2 :, (w - side) // 2 :][:side, :side]
        fields = {"order": "fit-first", "interpolation": "opencv-cubic", "offset_rounding": "floor"}
        expected = cv2.resize(square, (32, 32), interpolation=cv2.INTER_CUBIC)
        assert np.array_equal(rendered(image, 32, 32, fit="crop", **fields), expected), (w, h)


def test_a_small_source_is_padded_without_upscaling():
    image = noise(11, 6)
    got = rendered(image, 32, 32, fit="letterbox", interpolation="opencv-linear", upscale=False)
    assert np.array_equal(
        got, cv2.copyMakeBorder(image, 13, 13, 10, 11, cv2.BORDER_CONSTANT, value=[114] * 3)
    )


def test_enlarging_may_use_another_resampler():
    fields = {"fit": "stretch", "interpolation": "opencv-area", "enlarge_with": "opencv-cubic"}
    for side, flag in ((20, cv2.INTER_CUBIC), (50, cv2.INTER_AREA)):
        image = noise(side, side)
        assert np.array_equal(
            rendered(image, 32, 32, **fields), cv2.resize(image, (32, 32), interpolation=flag)
        )


def test_sources_that_cannot_be_fitted_are_refused():
    with pytest.raises(ImageError, match="must be 32x32"):
        rendered(noise(31, 32), 32, 32, fit="none")
    with pytest.raises(ImageError, match="20000x1, too long and thin"):
        rendered(noise(20000, 1), 224, 224, fit="crop", interpolation="pillow-bilinear")
