"""Every resampler and its taps, against the library that it names."""

from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image

from preproc_guard.pixels.kernels import taps, taps_at
from preproc_guard.pixels.resize import resize, resize_by_taps
from preproc_guard.spec.resamplers import RESAMPLERS

OPENCV = {
    "opencv-linear": cv2.INTER_LINEAR,
    "opencv-linear-exact": cv2.INTER_LINEAR_EXACT,
    "opencv-nearest": cv2.INTER_NEAREST,
    "opencv-cubic": cv2.INTER_CUBIC,
    "opencv-area": cv2.INTER_AREA,
    "opencv-lanczos": cv2.INTER_LANCZOS4,
}
PILLOW = {
    "pillow-bilinear": Image.BILINEAR,
    "pillow-bicubic": Image.BICUBIC,
    "pillow-nearest": Image.NEAREST,
    "pillow-box": Image.BOX,
    "pillow-lanczos": Image.LANCZOS,
    "pillow-hamming": Image.HAMMING,
}
TORCH = {
    "torch-bilinear": {"mode": "bilinear"},
    "torch-bilinear-antialias": {"mode": "bilinear", "antialias": True},
    "torch-bicubic": {"mode": "bicubic"},
    "torch-bicubic-antialias": {"mode": "bicubic", "antialias": True},
    "torch-nearest": {"mode": "nearest"},
    "torch-nearest-exact": {"mode": "nearest-exact"},
    "torch-area": {"mode": "area"},
    "torch-bilinear-align-corners": {"mode": "bilinear", "align_corners": True},
    "torch-bicubic-align-corners": {"mode": "bicubic", "align_corners": True},
}
EVERY_NAME = [
    pytest.param(name, marks=[pytest.mark.extras] if resampler.gives_floats else [])
    for name, resampler in RESAMPLERS.items()
]
# Source width and height, then the target's.
SIZES = [
    (1829, 131, 455, 56),
    (333, 500, 224, 336),
    (97, 61, 224, 160),
    (600, 32, 320, 48),
    (1920, 12, 640, 4),
    (64, 48, 32, 24),
    (3, 3, 1, 1),
    (1665, 35, 333, 7),
    (2240, 14, 320, 2),
    (90, 31, 30, 10),
    (50, 30, 100, 60),
    (50, 30, 50, 17),
    (1, 1, 5, 3),
    (7, 5, 1, 1),
    (2, 3, 9, 2),
    *np.random.default_rng(0).integers(2, 400, (40, 4)).tolist(),
]


def noise(width, height, low=0, high=256):
    return np.random.default_rng(width).integers(low, high, (height, width, 3), dtype=np.uint8)


def with_torch(image, name, width, height):
    import torch

    batch = torch.tensor(image).permute(2, 0, 1)[None].float().contiguous()
    return torch.nn.functional.interpolate(batch, (height, width), **TORCH[name])[0].permute(1, 2, 0).numpy()


@cache
def onnx_resize():
    import onnx.parser
    import onnxruntime

    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13]>
        resize (float[1, 3, H, W] x, int64[4] sizes) => (float[1, 3, h, w] y) {
            y = Resize <mode = "linear", coordinate_transformation_mode = "asymmetric"> (x, , , sizes)
        }""")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def with_onnxruntime(image, width, height):
    feed = {"x": image.transpose(2, 0, 1)[None].astype(np.float32), "sizes": np.array([1, 3, height, width])}
    return onnx_resize().run(None, feed)[0][0].transpose(1, 2, 0)


def as_rockchip_documents(image, width, height):
    """Four neighbours at `i * scale` in float32, mirrored at the far edge, and truncated."""

    def axis(span, resized):
        position = np.arange(resized, dtype=np.float32) * (np.float32(span) / np.float32(resized))
        near = position.astype(int)
        return near, np.where(near == span - 1, max(span - 2, 0), near + 1), position - np.floor(position)

    (x0, x1, dx), (y0, y1, dy) = axis(image.shape[1], width), axis(image.shape[0], height)
    dx, dy = dx[None, :, None], dy[:, None, None]
    a, b, c, d = (image[y][:, x] for y in (y0, y1) for x in (x0, x1))
    return (a * (1 - dx) * (1 - dy) + b * dx * (1 - dy) + c * dy * (1 - dx) + d * dx * dy).astype(np.uint8)


@pytest.fixture(autouse=True)
def torchs_usual_kernels(request):
    """On one thread torch takes another bilinear kernel for three channels, which rounds otherwise."""
    if not request.node.get_closest_marker("extras"):
        yield
        return
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


def with_library(image, name, width, height):
    if name in OPENCV:
        return cv2.resize(image, (width, height), interpolation=OPENCV[name])
    if name in PILLOW:
        return np.asarray(Image.fromarray(image).resize((width, height), PILLOW[name]))
    if name in TORCH:
        return with_torch(image, name, width, height)
    if name == "onnx-linear-asymmetric":
        return with_onnxruntime(image, width, height)
    assert name == "rockchip-bilinear"
    return as_rockchip_documents(image, width, height)


@pytest.mark.parametrize("name", EVERY_NAME)
def test_resize_gives_the_librarys_pixels(name):
    for *source, width, height in SIZES:
        image = noise(*source)
        expected, got = with_library(image, name, width, height), resize(image, name, width, height)
        assert got.dtype == expected.dtype
        tolerance = 1e-5 * 255 if RESAMPLERS[name].gives_floats else 0
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=f"{source, width, height}")


@pytest.mark.parametrize("name", EVERY_NAME)
def test_taps_reproduce_the_library_up_to_its_rounding(name):
    for source_width, source_height, width, height in SIZES:
        # Mid-range values keep overshoot from being clipped.
        image = noise(source_width, source_height, 64, 192)
        x = taps(name, source_width, width, other_axis_enlarges=height > source_height)
        y = taps(name, source_height, height, other_axis_enlarges=width > source_width)
        error = np.abs(resize_by_taps(image, x, y) - with_library(image, name, width, height)).max()
        limit = 0 if RESAMPLERS[name].kernel == "nearest" else 1.25
        assert error <= limit, (source_width, source_height, width, height)


@pytest.mark.parametrize("name", [case for case in EVERY_NAME if "nearest" in case.values[0]])
def test_nearest_taps_are_the_librarys_indices(name):
    for span in (*range(1, 40), 333, 500, 1080, 1829, 1920):
        index = np.arange(span)
        ruler = np.stack([index // 256, index % 256, index % 256], axis=1).astype(np.uint8)[None]
        for resized in (*range(1, 40), 224, 256, 300, 416, 640):
            picked = with_library(ruler, name, resized, 1)[0].astype(int)
            expected = picked[:, 0] * 256 + picked[:, 1]
            assert np.array_equal(taps(name, span, resized).indices[:, 0], expected), (span, resized)


@pytest.mark.parametrize("name", RESAMPLERS)
def test_grey_and_extra_channels_are_resized_alike(name):
    image = noise(61, 47)
    expected = resize(image, name, 23, 31).astype(float)
    for channels in (0, [0], [0, 1, 2, 0]):
        got = resize(image[:, :, channels], name, 23, 31)
        np.testing.assert_allclose(got, expected[:, :, channels], rtol=0, atol=1)


@pytest.mark.parametrize("name", [name for name in PILLOW if name != "pillow-nearest"])
def test_taps_at_follow_pillows_fractional_box(name):
    profile = noise(200, 1)[0, :, 0].astype(np.float32)
    left, right, resized = 10.25, 171.625, 47
    expected = Image.fromarray(profile[None]).resize((resized, 1), PILLOW[name], box=(left, 0, right, 1))
    step = (right - left) / resized
    got = taps_at(name, 200, left + (np.arange(resized) + 0.5) * step - 0.5, step).apply(profile)
    np.testing.assert_allclose(got, np.asarray(expected)[0], atol=1e-3)


@pytest.mark.parametrize("name", ["opencv-linear", "opencv-cubic", "opencv-lanczos", "opencv-area"])
def test_taps_at_follow_opencvs_scale_factor(name):
    image = np.tile(noise(200, 1)[0, :, 0].astype(np.float32), (8, 1))
    expected = cv2.resize(image, None, fx=0.352, fy=1, interpolation=OPENCV[name])[4]
    got = taps_at(name, 200, (np.arange(len(expected)) + 0.5) / 0.352 - 0.5, 1 / 0.352).apply(image[0])
    np.testing.assert_allclose(got, expected, atol=0.1)


@pytest.mark.parametrize("name", RESAMPLERS)
def test_taps_at_keep_a_flat_profile_flat_even_outside_the_source(name):
    for step in (0.3, 1.0, 2.7):
        got = taps_at(name, 20, np.linspace(-30, 50, 57), step).apply(np.full(20, 9.0))
        np.testing.assert_allclose(got, 9)


def test_equal_weights_are_one_object():
    assert taps("torch-bilinear", 500, 224) is taps("opencv-linear", 500, 224)
    assert taps("pillow-bilinear", 100, 224) is taps("opencv-linear", 100, 224)
    assert taps("pillow-bilinear", 500, 224) is not taps("opencv-linear", 500, 224)
