"""Files as people save them, against Pillow's and OpenCV's readers."""

import itertools
import struct
import zlib
from typing import get_args

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from preproc_guard.errors import ImageError
from preproc_guard.pixels.images import exif_orientation, read_image
from preproc_guard.pixels.orientation import axes_of, compose, inverse, orient, orient_packed
from preproc_guard.spec.model import Orientation

# Pillow counts its rotations anticlockwise.
PILLOW_TURNS = {
    "flip-horizontal": Image.Transpose.FLIP_LEFT_RIGHT,
    "flip-vertical": Image.Transpose.FLIP_TOP_BOTTOM,
    "rotate-90": Image.Transpose.ROTATE_270,
    "rotate-180": Image.Transpose.ROTATE_180,
    "rotate-270": Image.Transpose.ROTATE_90,
    "transpose": Image.Transpose.TRANSPOSE,
    "transverse": Image.Transpose.TRANSVERSE,
}


@pytest.mark.parametrize("turn", PILLOW_TURNS)
def test_turns_are_pillows(photo, turn):
    expected = np.asarray(Image.fromarray(photo).transpose(PILLOW_TURNS[turn]))
    assert np.array_equal(orient(photo, turn), expected)
    assert np.shares_memory(orient(photo, turn), photo)
    assert np.array_equal(orient_packed(photo, turn), expected)
    assert np.array_equal(orient_packed(photo[:, :, :1], turn), expected[:, :, :1])
    assert np.array_equal(orient(expected, inverse(turn)), photo)
    assert axes_of(turn)[0] == (expected.shape != photo.shape)


def test_composed_turns_equal_one_after_the_other():
    image = np.arange(6).reshape(2, 3)
    for first, second in itertools.product(get_args(Orientation), repeat=2):
        assert np.array_equal(orient(image, compose(first, second)), orient(orient(image, first), second))


@pytest.mark.parametrize(
    ("mode", "suffix", "options"),
    [
        ("RGB", "jpg", {"progressive": True}),
        ("RGB", "webp", {}),
        ("RGB", "bmp", {}),
        ("CMYK", "jpg", {}),
        ("L", "png", {}),
        ("LA", "png", {}),
        ("1", "png", {}),
        ("P", "png", {}),
        ("P", "png", {"transparency": bytes(range(200))}),
        ("RGBA", "png", {}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_every_kind_of_file_reads_as_opencv_reads_it(tmp_path, photo, mode, suffix, options):
    path = tmp_path / f"猫 photo.{suffix}"
    Image.fromarray(photo).convert(mode).save(path, **options)
    got = read_image(path, apply_exif=False)
    expected = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)[:, :, ::-1]
    assert got.dtype == np.uint8
    np.testing.assert_allclose(got.astype(int), expected, rtol=0, atol=2 if mode == "CMYK" else 0)


@pytest.mark.parametrize(("suffix", "channels"), [("png", 0), ("pgm", 0), ("tif", 0), ("png", [0, 1, 2])])
def test_16_bit_files_keep_their_high_byte(tmp_path, photo, suffix, channels):
    path = tmp_path / f"deep.{suffix}"
    cv2.imwrite(str(path), photo[:, :, channels].astype(np.uint16) * 256 + 100)
    assert np.array_equal(read_image(path, apply_exif=False), cv2.imread(str(path))[:, :, ::-1])


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("tag", range(10))
def test_exif_is_applied_only_when_asked(tmp_path, photo, tag, suffix):
    path, exif = tmp_path / f"turned.{suffix}", Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(photo[:40, :60]).save(path, exif=exif)
    stored, upright = np.asarray(Image.open(path)), np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert np.array_equal(read_image(path, apply_exif=False), stored)
    assert np.array_equal(read_image(path, apply_exif=True), upright)
    assert np.array_equal(orient(stored, exif_orientation(path)), upright)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp"])
def test_a_truncated_file_is_named(tmp_path, photo, suffix):
    path = tmp_path / f"half.{suffix}"
    Image.fromarray(photo).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ImageError, match=path.name):
        read_image(path, apply_exif=False)


@pytest.mark.parametrize("read", [exif_orientation, lambda path: read_image(path, apply_exif=True)])
def test_what_is_no_image_is_named(tmp_path, read):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "folder.jpg").mkdir()
    Image.new("RGB", (4, 4)).save(tmp_path / "program.jpg", "EPS")
    for name, reason in {
        "missing.jpg": "no such file",
        "folder.jpg": "not a file",
        "empty.jpg": "known image format",
        "program.jpg": "known image format",
    }.items():
        with pytest.raises(ImageError, match=f"{name}: .*{reason}"):
            read(tmp_path / name)


@pytest.mark.parametrize("side", [13100, 60000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    path = tmp_path / "huge.png"
    Image.new("RGB", (1, 1)).save(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(ImageError, match=r"huge\.png.*million pixels"):
        read_image(path, apply_exif=False)
