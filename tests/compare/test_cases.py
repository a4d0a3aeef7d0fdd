"""Faults from users' public reports, each rebuilt with the libraries that they used."""

import math
import re

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

import preproc_guard

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def npu(mean, std):
    return {"mean_values": np.broadcast_to(mean, 3).tolist(), "std_values": np.broadcast_to(std, 3).tolist()}


NPU_IMAGENET = npu(MEAN * 255, STD * 255)
NPU_DIVIDES = npu(0, 255)
NPU_IDLE = npu(0, 1)


def codes(report, severity="error"):
    return sorted(finding.code for finding in report.findings if finding.severity == severity)


def families(report, severity="error"):
    return sorted(finding.family for finding in report.findings if finding.severity == severity)


def text_of_error(report):
    (finding,) = (finding for finding in report.findings if finding.severity == "error")
    return f"{finding.summary} {finding.expected} {finding.observed} {finding.evidence}"


def pillow_rgb(path):
    with Image.open(path) as image:
        return image.convert("RGB")


def opencv_rgb(path):
    # EXIF has tests of its own; ignoring it here keeps its warning out of the others.
    bgr = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def to_tensor(pixels, mean=0.0, std=1.0):
    return ((np.asarray(pixels, np.float32) / 255 - mean) / std).transpose(2, 0, 1)


def shorter_side(width, height, side):
    return int(side * width / min(width, height)), int(side * height / min(width, height))


def centre_crop(image, side=256):
    width, height = shorter_side(*image.size, side)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    return np.array(image.resize((width, height), Image.BILINEAR).crop((left, top, left + 224, top + 224)))


def imagenet_pixels(path):
    return centre_crop(pillow_rgb(path))[None]


def imagenet_train(path):
    return to_tensor(imagenet_pixels(path)[0], MEAN, STD)


def letterbox(path):
    image = opencv_rgb(path)
    ratio = 640 / max(image.shape[:2])
    height, width = (round(side * ratio) for side in image.shape[:2])
    top, left = (640 - height) // 2, (640 - width) // 2
    borders = (top, 640 - height - top, left, 640 - width - left)
    resized = cv2.resize(image, (width, height))
    return cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(114, 114, 114))


def letterbox_train(path):
    return to_tensor(letterbox(path))


def test_normalised_on_the_host_and_again_on_the_npu():
    def face(path):
        return (cv2.resize(opencv_rgb(path), (112, 112)).astype(np.float32) - 127.5) / 127.5

    report = preproc_guard.check(
        train=lambda path: face(path).transpose(2, 0, 1),
        deploy=lambda path: face(path)[None],
        **npu(127.5, 127.5),
    )
    assert codes(report) == ["normalization.double"]


def test_constants_in_0_1_for_pixels_in_0_255():
    report = preproc_guard.check(train=imagenet_train, deploy=imagenet_pixels, **npu(MEAN, STD))
    assert codes(report) == ["normalization.units"]
    assert report.verdict == "mismatch"
    assert any("123.675" in finding.fix and "58.395" in finding.fix for finding in report.findings)


def test_divided_by_255_and_never_normalised():
    def deploy(path):
        return imagenet_pixels(path).astype(np.float32) / 255

    report = preproc_guard.check(train=imagenet_train, deploy=deploy, **NPU_IDLE)
    assert codes(report) == ["normalization.missing"]


def test_constants_scaled_by_256_are_a_warning():
    report = preproc_guard.check(train=imagenet_train, deploy=imagenet_pixels, **npu(MEAN * 256, STD * 256))
    assert report.verdict == "match"
    assert families(report, "warning") == ["normalization"]


def test_rgb_for_a_bgr_model_is_not_also_wrong_constants():
    def train(path):
        bgr = cv2.resize(cv2.imread(str(path)), (320, 320)).astype(np.float32)
        return (bgr - np.float32([104, 117, 123])).transpose(2, 0, 1)

    def deploy(path):
        return cv2.resize(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB), (320, 320))[None]

    report = preproc_guard.check(train=train, deploy=deploy, **npu([104, 117, 123], 1))
    assert families(report) == ["channel-order"]
    assert codes(report, "warning") == []


def test_opencv_pixels_handed_to_pillow_unswapped():
    def deploy(frame):
        return centre_crop(Image.fromarray(frame))[None]

    report = preproc_guard.check(train=imagenet_train, deploy=deploy, deploy_takes="bgr", **NPU_IMAGENET)
    assert families(report) == ["channel-order"]


@pytest.mark.extras
def test_channels_first_array_declared_nhwc():
    from torchvision import transforms

    train = transforms.Compose(
        [transforms.Resize((448, 448)), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    )

    def deploy(path):
        return train(pillow_rgb(path))[None].numpy()

    report = preproc_guard.check(train=train, deploy=deploy, data_format="nhwc", **NPU_IDLE)
    assert families(report) == ["layout"]


def test_packed_rows_in_a_buffer_with_a_wider_stride():
    def plate(path):
        return cv2.resize(opencv_rgb(path), (168, 48))

    def as_the_npu_reads_it(path):
        buffer = np.zeros((1, 48, 176, 3), np.uint8)
        buffer.ravel()[: 48 * 168 * 3] = plate(path).ravel()
        return buffer[:, :, :168].copy()

    report = preproc_guard.check(
        train=lambda path: to_tensor(plate(path)), deploy=as_the_npu_reads_it, **NPU_DIVIDES
    )
    assert families(report) == ["stride"]
    assert "176" in text_of_error(report)


def test_opencv_for_pillow_with_the_crop_offset_floored():
    def train(path):
        return to_tensor(centre_crop(pillow_rgb(path), 224), MEAN, STD)

    def deploy(path):
        image = opencv_rgb(path)
        width, height = shorter_side(image.shape[1], image.shape[0], 224)
        left, top = (width - 224) // 2, (height - 224) // 2
        return cv2.resize(image, (width, height))[None, top : top + 224, left : left + 224].copy()

    report = preproc_guard.check(train=train, deploy=deploy, **NPU_IMAGENET)
    assert families(report) == ["interpolation"]
    assert codes(report, "warning") == ["geometry.rounding"]


@pytest.mark.extras
def test_tensors_resized_without_antialiasing():
    from torchvision import transforms as T

    finish = [T.CenterCrop(224), T.Normalize(MEAN, STD)]
    train = T.Compose([T.Resize(256), T.ToTensor(), *finish])
    on_tensors = T.Compose([T.ToTensor(), T.Resize(256, antialias=False), *finish])

    def deploy(path):
        return on_tensors(pillow_rgb(path))[None].numpy()

    report = preproc_guard.check(train=train, deploy=deploy, data_format="nchw", **NPU_IDLE)
    assert codes(report) == ["interpolation.antialias"]


def test_bilinear_without_the_half_pixel_offset():
    def deploy(path):
        image = opencv_rgb(path).astype(np.float32)
        for _ in ("rows", "columns"):
            position = np.arange(320) * (len(image) / 320)
            low = position.astype(int)
            weight = (position - low)[:, None, None]
            high = np.minimum(low + 1, len(image) - 1)
            image = (image[low] * (1 - weight) + image[high] * weight).swapaxes(0, 1)
        return np.ascontiguousarray(image[None], dtype=np.uint8)

    def train(path):
        return to_tensor(cv2.resize(opencv_rgb(path), (320, 320)))

    report = preproc_guard.check(train=train, deploy=deploy, **NPU_DIVIDES)
    assert codes(report) == ["interpolation.grid"]
    assert "asymmetric" in text_of_error(report)
    assert re.search(r"\d (source )?(px|pixel)", text_of_error(report))


def test_stretch_for_letterbox_is_not_also_a_wrong_pad():
    def deploy(path):
        return cv2.resize(opencv_rgb(path), (640, 640))[None]

    report = preproc_guard.check(train=letterbox_train, deploy=deploy, **NPU_DIVIDES)
    assert codes(report) == ["geometry.fit"]
    assert codes(report, "warning") == []
    assert report.findings[0].box_shift_px > 1


def test_padded_with_black_before_normalising_instead_of_zero_after():
    def text_line(path):
        image = cv2.imread(str(path))
        return cv2.resize(image, (min(320, math.ceil(48 * image.shape[1] / image.shape[0])), 48))

    def train(path):
        line = to_tensor(text_line(path), 0.5, 0.5)
        return np.pad(line, ((0, 0), (0, 0), (0, 320 - line.shape[2])))

    def deploy(path):
        line = text_line(path)
        return np.pad(line, ((0, 0), (0, 320 - line.shape[1]), (0, 0)))[None]

    report = preproc_guard.check(train=train, deploy=deploy, **npu(127.5, 127.5))
    assert families(report) == ["padding"]


@pytest.mark.parametrize(
    ("orientation", "errors", "warnings"),
    [(None, [], ["orientation.exif"]), (1, [], ["orientation.exif"]), (6, ["orientation.exif"], [])],
    ids=["no photo", "upright photo", "sideways photo"],
)
def test_exif_applied_on_one_side_is_an_error_once_a_photo_shows_it(tmp_path, orientation, errors, warnings):
    def deploy(path):
        return centre_crop(Image.fromarray(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)))[None]

    if orientation:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        coarse = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8))
        coarse.resize((500, 375), Image.BICUBIC).save(tmp_path / "phone.jpg", exif=exif)

    images = tmp_path if orientation else None
    report = preproc_guard.check(train=imagenet_train, deploy=deploy, images=images, **NPU_IMAGENET)
    assert (codes(report), codes(report, "warning")) == (errors, warnings)


def test_stale_lower_rows_are_unexplained_and_located():
    earlier_frame = np.random.default_rng(0).integers(0, 256, (1, 640, 640, 3), np.uint8)

    def deploy(path):
        buffer = earlier_frame.copy()
        buffer[0, :416] = letterbox(path)[:416]
        return buffer

    report = preproc_guard.check(train=letterbox_train, deploy=deploy, **NPU_DIVIDES)
    assert families(report) == ["unexplained"]
    assert re.search(r"rows\D+416\D+(639|640)", text_of_error(report))
