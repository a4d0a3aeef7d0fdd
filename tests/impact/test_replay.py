"""Each finding's row holds the tensor that real code with only that fault makes."""

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.impact_helpers import MEAN, SIDE, STD, measure, pixels, rows_of, save_model, tensor

pytestmark = pytest.mark.extras

RECORDER = """
import itertools, pathlib
import numpy as np

rows = itertools.count()

class Recorder:
    def __init__(self):
        self.file, self.seen = pathlib.Path(__file__).with_name(f"{next(rows)}.npy"), []
    def update(self, outputs, path):
        self.seen.append(outputs[0])
    def compute(self):
        np.save(self.file, self.seen)
        return 1
"""
HALVES = {"mean": np.float32([127.5] * 3), "std": np.float32([127.5] * 3)}


def reshaped(image):
    return image.transpose(2, 0, 1).reshape(image.shape)


def strided(image):
    return np.pad(image, ((0, 0), (0, 4), (0, 0))).reshape(-1)[: image.size].reshape(image.shape)


def sharpened(image):
    return cv2.addWeighted(image, 2, cv2.blur(image, (5, 5)), -1, 0)


CASES = {
    "usual": (
        {"fit": "crop"},
        {
            "channel-order.swapped": {"bgr": True},
            "geometry.fit": {"fit": "stretch"},
            "interpolation.antialias": {"resizer": "opencv"},
            "normalization.values": HALVES,
        },
    ),
    "letterbox": (
        {},
        {
            "padding.value": {"pad": 0},
            "geometry.anchor": {"corner": True},
            "orientation.flip": {"flip": True},
            "layout.reshaped": {"then": reshaped},
        },
    ),
    "crop": ({"fit": "crop"}, {"geometry.size": {"shorter": 80}, "geometry.anchor": {"corner": True}}),
    "pad of its own": ({"fit": "crop"}, {"geometry.fit": {"fit": "letterbox", "pad": 30}}),
    "turned": ({}, {"orientation.rotation": {"turn": True}, "stride.padded": {"then": strided}}),
    "grid": ({"resizer": "opencv"}, {"interpolation.grid": {"resizer": "fx"}}),
    "exif": (
        {},
        {"orientation.exif": {"exif": True}, "dtype.signed": {"then": lambda image: image.view(np.int8)}},
    ),
}


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "identity.onnx"
    return save_model(path, [("Identity", ["x"], "y", {})], {"y": (1, 3, SIDE, SIDE)})


@pytest.fixture(scope="module")
def files(tmp_path_factory, photo):
    """At sizes that no probe has, one of them with an EXIF turn."""
    folder, tag = tmp_path_factory.mktemp("photos"), Image.Exif()
    tag[0x0112] = 6
    Image.fromarray(photo[:217, :311]).save(folder / "wide.png")
    Image.fromarray(photo[:431, :263]).save(folder / "tagged.jpg", exif=tag)
    return sorted(folder.iterdir())


def recorded(tmp_path, *arguments, **settings):
    (tmp_path / "recorder.py").write_text(RECORDER)
    report = measure(*arguments, task="other", metric=f"{tmp_path}/recorder.py:Recorder", **settings)
    rows = enumerate(report.rows)
    return {row.code or row.kind: np.load(tmp_path / f"{index}.npy") for index, row in rows if row.images}


@pytest.mark.parametrize("case", CASES)
def test_each_row_holds_its_fault_alone(tmp_path, identity, files, case):
    right, causes = CASES[case]
    faults = {name: value for fault in causes.values() for name, value in fault.items()}
    constants = {"mean": faults.pop("mean", MEAN), "std": faults.pop("std", STD)}
    seen = recorded(tmp_path, identity, files, faults, right=right, **constants)

    truths = {"reference": {}, **causes, "deployed": {**faults, **constants}}
    assert set(seen) == set(truths)
    for row, fault in truths.items():
        truth = np.array([tensor(file, **{**right, **fault}) for file in files])
        levels = np.abs(seen[row] - truth) * STD.max()
        assert np.mean(levels > 2) < 0.001, row


@pytest.mark.parametrize(
    ("code", "cast", "std"),
    [
        ("dtype.wrapped", lambda image: image - np.uint8([124, 116, 104]), STD),
        ("dtype.clipped", lambda image: cv2.subtract(image, (124, 116, 104, 0)), STD),
        ("dtype.truncated", lambda image: ((image - MEAN) / STD).astype(np.int8), np.ones(3)),
    ],
)
def test_casts_are_replayed(tmp_path, identity, files, code, cast, std):
    seen = recorded(tmp_path, identity, files, {"then": cast}, mean=np.zeros(3), std=std)
    truth = np.array([tensor(file, 0, std, then=cast) for file in files])
    assert np.abs(seen[code] - truth).max() * STD.max() < 1


def test_an_unexplained_difference_gets_no_figure_but_is_blamed(identity, files):
    report = measure(identity, files, {"then": sharpened}, task="other", max_drop=1)
    rows = rows_of(report)
    assert (rows["unexplained"].images, rows["unexplained"].outputs) == (0, ())
    assert rows["deployed"].images == 2
    assert report.fix_first.startswith("Fix unexplained first")


@pytest.mark.parametrize(
    ("code", "sides"),
    [
        (
            "layout.declared",
            {"deploy": lambda path: pixels(path).transpose(0, 3, 1, 2), "data_format": "nhwc"},
        ),
        ("geometry.size", {"deploy": lambda path: cv2.resize(pixels(path)[0], (48, 48))[None]}),
    ],
)
def test_an_array_that_rknn_refuses_gets_no_figure(identity, files, code, sides):
    report = measure(identity, files, sides=sides)
    rows = rows_of(report)
    assert rows[code].images == rows["deployed"].images == 0
    assert report.exit_code == 1
    assert report.fix_first.startswith(f"Fix {code} first")
