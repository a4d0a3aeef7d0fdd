"""Dumps of the user's own photos, with no probes among them."""

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from tests.pipelines import (
    MEAN,
    STD,
    as_train,
    centre_crop,
    errors,
    letterbox,
    pillow_resize,
    read,
    stretch,
    warnings,
)

SIZES = [(451, 300), (333, 500), (640, 427)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data = pytest.importorskip("skimage.data")
    folder = tmp_path_factory.mktemp("photos")
    for name, size in zip(("chelsea", "astronaut", "coffee"), SIZES, strict=True):
        Image.fromarray(getattr(data, name)()).resize(size).save(folder / f"{name}.jpg", quality=92)
    return folder


def check_dumps(tmp_path, folder, train, deploy, reader=read, **options):
    dumps = tmp_path / "dumps"
    dumps.mkdir()
    for photo in folder.iterdir():
        np.ascontiguousarray(deploy(reader(photo))).tofile(dumps / f"{photo.stem}.bin")
    options = {"mean_values": MEAN.tolist(), "std_values": STD.tolist(), **options}
    return preproc_guard.check(train=as_train(train), deploy=str(dumps), images=folder, **options)


def opencv_crop(image):
    h, w = image.shape[:2]
    width, height = int(128 * w / min(w, h)), int(128 * h / min(w, h))
    left, top = round((width - 112) / 2), round((height - 112) / 2)
    return cv2.resize(image, (width, height))[top : top + 112, left : left + 112]


def packed_into_wide_rows(image):
    buffer = np.zeros((64, 104, 3), np.uint8)
    buffer.ravel()[: image.size] = image.ravel()
    return buffer[:, :96]


FAULTS = {
    "bgr": (centre_crop, lambda i: centre_crop(i)[:, :, ::-1], ["channel-order.swapped"]),
    "normalised twice": (stretch, lambda i: (stretch(i) - MEAN) / STD, ["normalization.double"]),
    "planar": (letterbox, lambda i: letterbox(i).transpose(2, 0, 1), ["layout.reshaped"]),
    "stride": (stretch, lambda i: packed_into_wide_rows(stretch(i)), ["stride.packed"]),
    "stretch for letterbox": (letterbox, lambda i: stretch(i, size=(128, 128)), ["geometry.fit"]),
    "stretch for crop": (centre_crop, lambda i: pillow_resize(i, 112, 112), ["geometry.fit"]),
    "no margin": (centre_crop, lambda i: centre_crop(i, shorter=112), ["geometry.size"]),
    "black pad": (letterbox, lambda i: letterbox(i, pad=0), ["padding.value"]),
    "opencv for pillow": (centre_crop, opencv_crop, ["interpolation.antialias"]),
    "nearest": (stretch, lambda i: stretch(i, cv2.INTER_NEAREST), ["interpolation.kernel"]),
    "mirrored": (centre_crop, lambda i: centre_crop(i[:, ::-1].copy()), ["orientation.flip"]),
    "inverted": (stretch, lambda i: 255 - stretch(i), ["normalization.values"]),
    "blurred": (stretch, lambda i: cv2.GaussianBlur(stretch(i), (5, 5), 0), ["unexplained"]),
    "gamma": (stretch, lambda i: (255 * (stretch(i) / 255) ** 0.8).astype(np.uint8), ["unexplained"]),
    "four at once": (
        letterbox,
        lambda i: letterbox(i, pad=0, centred=False, resize=pillow_resize)[:, :, ::-1],
        ["channel-order.swapped", "geometry.anchor", "interpolation.antialias", "padding.value"],
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_photos_alone_name_the_fault(tmp_path, folder, name):
    train, deploy, codes = FAULTS[name]
    report = check_dumps(tmp_path, folder, train, deploy)
    assert (report.verdict, errors(report)) == ("mismatch", codes)


@pytest.mark.parametrize("steps", [stretch, letterbox, centre_crop])
def test_right_dumps_match_and_say_what_photos_cannot_show(tmp_path, folder, steps):
    report = check_dumps(tmp_path, folder, steps, steps)
    assert (report.verdict, warnings(report)) == ("match", [])
    assert any("photos alone cannot show" in line for line in report.not_checked)
    assert (report.probes.sad.probes, report.probes.sad.images.count) == (None, 3)


def test_grey_photos_leave_the_channel_order_open(tmp_path, folder):
    grey = tmp_path / "grey"
    grey.mkdir()
    Image.open(folder / "coffee.jpg").convert("L").save(grey / "coffee.png")
    report = check_dumps(tmp_path, grey, stretch, lambda image: stretch(image)[:, :, ::-1])
    assert report.verdict == "inconclusive"


def test_a_tagged_photo_shows_exif_handling(tmp_path, folder):
    tagged = tmp_path / "tagged"
    tagged.mkdir()
    for index, photo in enumerate(sorted(folder.iterdir())):
        exif = Image.Exif()
        exif[0x0112] = 1 if index else 6
        Image.open(photo).save(tagged / photo.name, exif=exif)
    report = check_dumps(tmp_path, tagged, letterbox, letterbox, lambda p: cv2.imread(str(p))[:, :, ::-1])
    assert errors(report) == ["orientation.exif"]


def test_dumps_of_other_pictures_are_refused(tmp_path, folder, photos):
    with pytest.raises(preproc_guard.PreprocGuardError, match="do not look like the photos"):
        check_dumps(
            tmp_path, folder, stretch, lambda _: np.tile(stretch(photos[0], size=(32, 32)), (2, 3, 1))
        )
