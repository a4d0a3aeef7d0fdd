"""The mock RGA's pixels, against OpenCV and Pillow."""

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.applications.bindings import Buffer, Rect, library

RGBA, RGB, BGRA, BGR, NV12, I420, NV21, YUYV = 0x000, 0x200, 0x300, 0x700, 0xA00, 0xB00, 0xE00, 0x1C00
SUCCESS, NOT_SUPPORTED = 1, -1
RANDOM = np.random.default_rng(0)


@pytest.fixture
def process(tmp_path_factory):
    def run(source, kind, size, to_size, to_kind=RGB, rects=((), ()), usage=0, mode=0, platform="rk3588"):
        result = np.zeros((*to_size[::-1], 3), np.uint8)
        buffers = (
            Buffer(source.ctypes.data, None, 0, *size, *size, kind),
            Buffer(result.ctypes.data, None, 0, *to_size, *to_size, to_kind, mode),
        )
        rga = library(tmp_path_factory.getbasetemp(), "librga.so", platform)
        status = rga.improcess(*buffers, Buffer(), *(Rect(*each) for each in rects), Rect(), usage)
        return result if status == SUCCESS else status

    return run


def noise(*shape, low=0, high=256):
    return RANDOM.integers(low, high, shape, np.uint8)


@pytest.mark.parametrize(
    ("kind", "shape", "code"),
    [
        (BGR, (32, 48, 3), cv2.COLOR_BGR2RGB),
        (RGBA, (32, 48, 4), cv2.COLOR_RGBA2RGB),
        (BGRA, (32, 48, 4), cv2.COLOR_BGRA2RGB),
        (NV12, (48, 48), cv2.COLOR_YUV2RGB_NV12),
        (NV21, (48, 48), cv2.COLOR_YUV2RGB_NV21),
        (I420, (48, 48), cv2.COLOR_YUV2RGB_I420),
        (YUYV, (32, 48, 2), cv2.COLOR_YUV2RGB_YUYV),
    ],
)
def test_formats_are_read_as_opencv_reads_them(process, kind, shape, code):
    source = noise(*shape, low=16, high=236)
    assert (
        np.abs(process(source, kind, (48, 32), (48, 32)) - cv2.cvtColor(source, code).astype(int)).max() <= 1
    )


def test_the_other_colour_matrices(process):
    def decoded(yuv, mode):
        frame = np.concatenate([np.full(32 * 48, yuv[0]), np.tile(yuv[1:], 8 * 48)]).astype(np.uint8)
        return process(frame, NV12, (48, 32), (48, 32), mode=mode)[5, 5].astype(int)

    jpeg = Image.new("YCbCr", (1, 1), (120, 90, 170)).convert("RGB").getpixel((0, 0))
    assert np.abs(decoded((120, 90, 170), mode=2) - jpeg).max() <= 1
    # The red of BT.709's colour bars.
    assert np.abs(decoded((63, 102, 240), mode=3) - (255, 0, 0)).max() <= 1


@pytest.mark.parametrize(
    ("usage", "turn"),
    [
        (1, lambda a: np.rot90(a, -1)),
        (2, lambda a: a[::-1, ::-1]),
        (4, np.rot90),
        (8, np.fliplr),
        (16, np.flipud),
    ],
)
def test_rotations_and_flips(process, usage, turn):
    source = noise(32, 48, 3)
    assert np.array_equal(
        process(source, RGB, (48, 32), turn(source).shape[1::-1], usage=usage), turn(source)
    )


def test_a_crop_is_averaged_into_its_rectangle_and_the_rest_is_left(process):
    source = noise(80, 96, 3)
    result = process(source, RGB, (96, 80), (48, 40), rects=((7, 3, 81, 70), (4, 6, 30, 25)))
    expected = np.zeros_like(result, int)
    expected[6:31, 4:34] = Image.fromarray(source[3:73, 7:88]).resize((30, 25), Image.Resampling.BILINEAR)
    assert np.abs(result - expected).max() <= 1


@pytest.mark.parametrize(
    ("size", "to_size", "platform", "is_taken"),
    [
        ((36, 32), (32, 32), "rk3588", False),
        ((36, 32), (32, 32), "rk3566", True),
        ((34, 32), (32, 32), "rk3566", False),
        ((256, 32), (16, 32), "rk3588", True),
        ((272, 32), (16, 32), "rk3588", False),
    ],
)
def test_the_chips_limits(process, size, to_size, platform, is_taken):
    result = process(noise(*size[::-1], 3), RGB, size, to_size, platform=platform)
    assert isinstance(result, np.ndarray) if is_taken else result == NOT_SUPPORTED


def test_a_function_that_it_lacks_says_its_name(tmp_path_factory, capfd):
    assert library(tmp_path_factory.getbasetemp(), "librga.so").imblend_t() == NOT_SUPPORTED
    assert "imblend: the mock RGA lacks" in capfd.readouterr().err
