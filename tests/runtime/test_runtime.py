"""`prepare`, `tensor`, `rknn_config` and the way back to the source."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from preproc_guard.errors import ImageError
from preproc_guard.runtime.preprocessor import Preprocessor, load
from preproc_guard.spec.loading import preset_names
from preproc_guard.spec.model import Orientation, Spec
from preproc_guard.spec.resamplers import RESAMPLERS
from tests import ROOT

STRETCH = {"fit": "stretch", "interpolation": "opencv-linear"}
LETTERBOX = {"fit": "letterbox", "interpolation": "opencv-linear"}
CROP = {"fit": "crop", "interpolation": "pillow-bilinear"}
FITS = [STRETCH, LETTERBOX, CROP, {**LETTERBOX, "order": "fit-first"}, {**CROP, "order": "fit-first"}]


def build(resize=STRETCH, **fields):
    defaults = {"size": {"height": 96, "width": 128}, "color": "rgb", "normalize": {"units": "0-255"}}
    return Preprocessor(Spec.model_validate({"version": 1, "resize": resize, **defaults, **fields}))


def save_tagged(pixels, path, tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(pixels).save(path, exif=exif)
    return path


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.fixture
def marked():
    """A white box on black, off centre but inside any crop."""
    image = np.zeros((181, 263, 3), np.uint8)
    image[60:100, 90:150] = 255
    return image


@pytest.mark.parametrize("preset", preset_names())
def test_frames_have_one_shape_and_type_whatever_the_source(preset):
    pre = load(preset)
    for shape in ((1, 1), (3, 200), (200, 3), (48, 320), (640, 640)):
        array = pre.prepare(np.full((*shape, 3), 7, np.uint8), "bgr").array
        assert array.shape == (1, pre.spec.size.height, pre.spec.size.width, 3)
        assert array.dtype == (np.float32 if preset in ("ppocr-rec", "deeplabv3-upstream") else np.uint8)
        assert array.flags.c_contiguous and array.flags.writeable


@pytest.mark.parametrize("name", RESAMPLERS)
@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
def test_every_form_of_one_photo_gives_the_same_frame(photo, photo_paths, name, color):
    pre = build({"fit": "letterbox", "interpolation": name}, color=color)
    expected = pre.prepare(photo, "rgb").array
    for arguments in (
        (str(photo_paths[0]),),
        (Image.fromarray(photo).convert("RGBA"),),
        (photo[:, :, ::-1], "bgr"),
        (np.asfortranarray(photo), "rgb"),
    ):
        np.testing.assert_allclose(pre.prepare(*arguments).array, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
def test_pictures_one_pixel_wide_or_high_reach_the_canvas(channels):
    pre = build(LETTERBOX, color="rgb" if channels == 3 else "gray")
    for height, width in ((500, 1), (1, 500), (96, 1), (1, 128)):
        array = pre.prepare(np.full((height, width, 3), (0, 0, 200), np.uint8), "bgr").array
        red = 200 if channels == 3 else 60
        assert (array[..., 0] == red).sum() == (96 if width == 1 else 128)


@pytest.mark.parametrize("ratio", range(1, 9))
def test_whole_ratios_give_opencvs_bytes(photo, ratio):
    source = cv2.resize(photo, (64 * ratio, 96 * ratio))
    content = build(LETTERBOX).prepare(source, "bgr").array[0, :, 32:96]
    assert np.array_equal(content, cv2.resize(source, (64, 96))[:, :, ::-1])


def test_grey_comes_from_the_resamplers_library(photo):
    by_pillow = np.asarray(Image.fromarray(photo).convert("L").resize((128, 96), Image.BILINEAR))
    by_opencv = cv2.resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (128, 96))
    for name, expected in (("pillow-bilinear", by_pillow), ("opencv-linear", by_opencv)):
        pre = build({**STRETCH, "interpolation": name}, color="gray")
        assert np.array_equal(pre.prepare(photo, "rgb").array, expected[None, :, :, None])


def test_a_grey_source_fills_every_channel_and_the_pad_keeps_its_order(photo):
    grey = photo[:96, :64, 0]
    pre = build({**LETTERBOX, "pad_value": [1, 2, 3]}, color="bgr")
    expected = cv2.copyMakeBorder(cv2.merge([grey] * 3), 0, 0, 32, 32, cv2.BORDER_CONSTANT, value=(1, 2, 3))
    assert np.array_equal(pre.prepare(grey, "gray").array[0], expected)
    assert np.array_equal(pre.prepare(Image.fromarray(grey)).array[0], expected)


@pytest.mark.parametrize("order", ["resize-first", "fit-first"])
def test_the_pad_is_not_swapped_with_the_picture(photo, order):
    pre = build({**LETTERBOX, "order": order, "pad_value": [1, 2, 3]})
    assert pre.prepare(photo, "bgr").array[0, 0, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_host_normalising_leaves_the_npu_nothing_to_do(photo, color):
    pixels = photo if color == "rgb" else photo[:, :, :1]
    normalize = {"units": "0-1", "mean": 0.4, "std": 0.2}
    pre = build(color=color, normalize=normalize, layout="nhwc", rknn={"normalize_on": "host"})
    expected = (np.atleast_3d(cv2.resize(pixels, (128, 96)))[None] / 255 - 0.4) / 0.2
    np.testing.assert_allclose(pre.prepare(pixels, color).array, expected, atol=1e-6)
    np.testing.assert_allclose(pre.tensor(pixels, color), expected, atol=1e-6)
    config, channels = pre.rknn_config(), pixels.shape[2]
    assert (config["mean_values"], config["std_values"]) == ([[0] * channels], [[1] * channels])


def test_rknn_config_is_in_pixel_units():
    assert load("imagenet").rknn_config() == {
        "mean_values": [[123.675, 116.28, 103.53]],
        "std_values": [[58.395, 57.12, 57.375]],
        "quant_img_RGB2BGR": False,
        "target_platform": "rk3588",
    }


def test_frames_are_new_unless_out_is_given(photo):
    pre = build({"fit": "none"})
    source = photo[:96, :128].copy()
    assert not np.shares_memory(pre.prepare(source, "rgb").array, source)
    out = source[None].copy()
    assert pre.prepare(out[0], "bgr", out=out).array is out
    assert np.array_equal(out[0], source[:, :, ::-1])


def test_a_reused_buffer_keeps_nothing_of_the_last_frame(photos):
    pre, out = build(LETTERBOX), np.empty((1, 96, 128, 3), np.uint8)
    for photo in photos:
        assert np.array_equal(pre.prepare(photo, "bgr", out=out).array, pre.prepare(photo, "bgr").array)


def test_threads_and_copies_agree(photos):
    pre = build(LETTERBOX)
    expected = [pickle.loads(pickle.dumps(pre)).tensor(photo, "bgr") for photo in photos]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(
            list(pool.map(lambda photo: pre.tensor(photo, "bgr"), photos * 9)), expected * 9
        )


@pytest.mark.parametrize(
    ("image", "color", "message"),
    [
        (np.zeros((4, 4, 3), np.uint8), None, 'color="bgr"'),
        (np.zeros((4, 4, 3), np.uint8), "yuv", "not 'yuv'"),
        (np.zeros((4, 4, 3), np.float32), "rgb", "float32"),
        (np.zeros((3, 4, 4), np.uint8), "rgb", r"\(height, width, 3\)"),
        (np.zeros((4, 4, 3), np.uint8), "gray", r"\(height, width\)"),
        (np.zeros(4, np.uint8), "gray", "shape"),
        (np.zeros((0, 4, 3), np.uint8), "rgb", "empty"),
        (Image.new("RGB", (0, 4)), None, "empty"),
        (Image.new("RGB", (4, 4)), "bgr", "Leave out"),
        (None, "bgr", "cv2.imread"),
        ([1], "bgr", "list"),
        ("missing.jpg", None, "missing.jpg"),
    ],
)
def test_bad_images_are_explained(image, color, message):
    with pytest.raises(ImageError, match=message):
        build().prepare(image, color)


def test_a_bad_buffer_is_explained(photo):
    shape = (1, 96, 128, 3)
    for out in (np.empty(shape), np.empty(shape[1:], np.uint8), np.empty(shape, np.uint8)[:, ::-1], []):
        with pytest.raises(ImageError, match="`out` must be"):
            build().prepare(photo, "rgb", out=out)


def test_prepare_imports_no_torch():
    program = (
        "import sys, numpy; from tests.runtime.test_runtime import build\n"
        "pre = build({'fit': 'stretch', 'interpolation': 'torch-bicubic'})\n"
        "pre.prepare(numpy.zeros((9, 9), 'u1'), 'gray')\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)


@pytest.mark.parametrize("resize", FITS)
@pytest.mark.parametrize("orientation", get_args(Orientation))
def test_what_the_model_sees_maps_back_to_where_it_was(marked, resize, orientation):
    frame = build(resize, orientation=orientation).prepare(marked, "rgb")
    seen = frame.array[0, :, :, 0] > 127
    np.testing.assert_allclose(frame.boxes_to_source([bounds(seen)]), [[90, 60, 150, 100]], atol=1.5)
    x1, y1, x2, y2 = bounds(seen)
    np.testing.assert_allclose(frame.points_to_source([(x1 + x2) / 2, (y1 + y2) / 2]), [120, 80], atol=1.5)
    coarse = cv2.resize(seen.astype(np.float32), (64, 48), interpolation=cv2.INTER_AREA)
    for mask in (seen, coarse):
        restored = frame.masks_to_source(mask[None])
        assert (restored.shape, restored.dtype) == ((1, 181, 263), mask.dtype)
        np.testing.assert_allclose(bounds(restored[0] > 0.5), [90, 60, 150, 100], atol=2)


@pytest.mark.parametrize("tag", range(1, 9))
def test_exif_is_honoured_on_the_way_in_and_out(tmp_path, marked, tag):
    path = save_tagged(marked, tmp_path / "tagged.png", tag)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    pre = build(LETTERBOX, exif="apply", orientation="rotate-90")
    for image, held in ((path, upright), (Image.open(path), marked)):
        frame = pre.prepare(image)
        assert np.array_equal(frame.array, build(LETTERBOX).prepare(np.rot90(upright, -1), "rgb").array)
        box = frame.boxes_to_source(bounds(frame.array[0, :, :, 0] > 127))
        np.testing.assert_allclose(box, bounds(held[:, :, 0]), atol=1.5)
    assert np.array_equal(build().tensor(path), build().tensor(marked, "rgb"))


def test_boxes_are_clipped_and_keep_their_other_columns():
    frame = load("yolov8").prepare(np.zeros((1080, 1920, 3), np.uint8), "bgr")
    boxes = np.array([[-5, 100, 320, 600, 0.75, 17]], np.float32)
    assert frame.boxes_to_source(boxes).tolist() == [[0, 0, 960, 1080, 0.75, 17]]
    assert boxes[0, 0] == -5
    assert frame.points_to_source([[[10, 130, 0.5]]]).tolist() == [[[30, -30, 0.5]]]
    assert frame.boxes_to_source([]).shape == (0, 4)
    assert frame.boxes_to_source(np.empty((0, 6))).shape == (0, 6)
    assert frame.masks_to_source(np.empty((0, 160, 160))).shape == (0, 1080, 1920)
    for convert in (frame.boxes_to_source, frame.points_to_source, frame.masks_to_source):
        with pytest.raises(ImageError, match="must be numbers"):
            convert([1])


def test_masks_equal_opencvs_crop_and_resize_and_are_zero_where_unseen(photo):
    mask = np.random.default_rng(0).random((96, 128), np.float32)
    restored = build(LETTERBOX).prepare(photo, "rgb").masks_to_source(mask)
    np.testing.assert_allclose(restored, cv2.resize(mask[:, 32:96], (333, 500)), atol=1e-4)
    labels = build(CROP).prepare(photo, "rgb").masks_to_source(np.full((96, 128), 2**40))
    assert np.unique(labels).tolist() == [0, 2**40]
    assert bounds(labels) == [0, 125, 333, 375]
