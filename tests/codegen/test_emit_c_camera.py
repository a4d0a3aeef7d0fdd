"""NV12 and NV21 frames through the generated C."""

import shlex
from typing import get_args

import cv2
import numpy as np
import pytest

import preproc_guard
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.model import Orientation
from tests.c_builds import EMULATORS, build, make_spec, run

CAMERA = {"format": "nv12", "size": {"width": 94, "height": 62}, "stride": {"width": 96, "height": 64}}
FRAME = np.random.default_rng(0).integers(0, 256, (96, 96), np.uint8)


def through_c(spec, folder, kind):
    FRAME.tofile(folder / "in")
    run([*build(spec, folder, kind, "camera.c"), folder / "in", folder / "out"])
    return np.fromfile(folder / "out", np.uint8).reshape(spec.size.height, spec.size.width, -1)


@pytest.mark.parametrize("kind", ["plain", "sanitized", "aarch64", "armv7"])
@pytest.mark.parametrize(
    ("layout", "color", "code"),
    [("nv12", "rgb", cv2.COLOR_YUV2RGB_NV12), ("nv21", "bgr", cv2.COLOR_YUV2BGR_NV21)],
)
def test_bt601_gives_opencvs_bytes(layout, color, code, kind, tmp_path):
    """The crop starts on an odd row and column, and ends with the frame."""
    resize = {"fit": "crop", "rescale": False, "anchor": "bottom-right"}
    spec = make_spec(resize, color=color, source=CAMERA | {"format": layout})
    assert np.array_equal(through_c(spec, tmp_path, kind), cv2.cvtColor(FRAME, code)[25:62, 41:94])


@pytest.mark.parametrize(("matrix", "levels"), [("bt601", "full"), ("bt709", "limited"), ("bt709", "full")])
def test_other_colour_spaces_are_within_one_level_of_prepare(matrix, levels, tmp_path):
    spec = make_spec(
        {"fit": "none"}, size=CAMERA["size"], source=CAMERA | {"matrix": matrix, "range": levels}
    )
    expected = Preprocessor(spec).prepare(FRAME, "nv12").array[0]
    assert np.abs(through_c(spec, tmp_path, "plain") - expected.astype(int)).max() <= 1


@pytest.mark.parametrize(("matrix", "levels"), [("bt601", "full"), ("bt709", "limited"), ("bt709", "full")])
def test_neon_splits_every_colour_spaces_gains_exactly(matrix, levels, tmp_path):
    spec = make_spec(
        {"fit": "none"}, size=CAMERA["size"], source=CAMERA | {"matrix": matrix, "range": levels}
    )
    expected = through_c(spec, tmp_path, "plain")
    for kind in EMULATORS:
        assert np.array_equal(through_c(spec, tmp_path, kind), expected), kind


@pytest.mark.parametrize(("index", "orientation"), list(enumerate(get_args(Orientation))))
def test_frames_are_turned_padded_and_made_grey_as_prepare_does(index, orientation, tmp_path):
    order = "fit-first" if index % 2 else "resize-first"
    resize = {"fit": "letterbox", "interpolation": "pillow-bilinear", "order": order}
    spec = make_spec(resize, color=("bgr", "rgb", "gray")[index % 3], orientation=orientation, source=CAMERA)
    expected = Preprocessor(spec).prepare(FRAME, "nv12").array[0]
    assert np.array_equal(through_c(spec, tmp_path, "plain"), expected)


def test_passes_check_as_a_program_that_takes_frames(tmp_path):
    camera = {"format": "nv21", "size": {"width": 602, "height": 338}, "matrix": "bt709"}
    resize = {"fit": "letterbox", "interpolation": "opencv-linear"}
    spec = make_spec(resize, size={"width": 128, "height": 128}, source=camera)
    command = shlex.join(build(spec, tmp_path, "plain", "camera.c")) + " {frame} {output}"
    assert preproc_guard.check(Preprocessor(spec), deploy=command).verdict == "match"
