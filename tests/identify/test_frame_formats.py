"""Planar and packed frames, with OpenCV as the truth."""

import cv2
import numpy as np
import pytest

import preproc_guard
from preproc_guard.codegen.python.forms import shared_module
from preproc_guard.errors import SpecError

SPEC = """
version: 1
size: {{height: 48, width: 64}}
color: rgb
layout: nchw
resize: {{fit: stretch, interpolation: opencv-linear}}
normalize: {{units: 0-1, mean: [0, 0, 0], std: [1, 1, 1]}}
source: {{format: {}, size: {{width: 200, height: 120}}{}}}
"""


@pytest.fixture
def spec(tmp_path):
    def write(name, more=""):
        (tmp_path / "spec.yaml").write_text(SPEC.format(name, more))
        return tmp_path / "spec.yaml"

    return write


def by_opencv(frame, name):
    rows = frame.reshape(120, 200, 2) if name in ("yuyv", "yvyu") else frame.reshape(180, 200)
    return cv2.resize(cv2.cvtColor(rows, getattr(cv2, f"COLOR_YUV2RGB_{name.upper()}")), (64, 48))[None]


@pytest.mark.parametrize("name", ["i420", "yv12", "yuyv", "yvyu"])
def test_prepare_gives_opencvs_bytes(spec, name):
    frame = np.random.default_rng(0).integers(0, 256, 48000 if name in ("yuyv", "yvyu") else 36000, np.uint8)
    assert np.array_equal(preproc_guard.load(spec(name)).prepare(frame, name).array, by_opencv(frame, name))


def test_padded_planes_may_end_at_their_last_sample(spec):
    frame = np.random.default_rng(0).integers(0, 256, 36000, np.uint8)
    luma, chroma = frame[:24000].reshape(120, 200), frame[24000:].reshape(2, 60, 100)
    parts = np.pad(luma, 2 * [(0, 8)]), np.pad(chroma, [(0, 0), (0, 4), (0, 4)])
    padded = np.concatenate([each.ravel() for each in parts])[: -4 * 104 - 4]
    pre = preproc_guard.load(spec("i420", ", stride: {width: 208, height: 128}"))
    assert np.array_equal(pre.prepare(padded, "i420").array, by_opencv(frame, "i420"))
    with pytest.raises(preproc_guard.PreprocGuardError, match="stride"):
        pre.prepare(padded[:-1], "i420")


@pytest.mark.parametrize(
    ("name", "more", "read", "codes"),
    [
        ("i420", "", "i420", []),
        ("i420", "", "yv12", ["color-space.chroma-order"]),
        ("yuyv", "", "yuyv", []),
        ("yuyv", ", matrix: bt709", "yvyu", ["color-space.chroma-order", "color-space.matrix"]),
    ],
)
def test_check_names_a_misread_frame(spec, name, more, read, codes):
    report = preproc_guard.check(
        spec(name, more), deploy=lambda frame: by_opencv(frame, read), deploy_takes="frame"
    )
    assert sorted(each.code for each in report.findings) == codes


def test_another_layout_is_no_match(spec):
    report = preproc_guard.check(
        spec("i420"), deploy=lambda frame: by_opencv(frame, "nv12"), deploy_takes="frame"
    )
    assert report.verdict == "mismatch"


def test_generated_code_refuses_them_by_name(spec):
    with pytest.raises(SpecError, match="the spec's source is yuyv"):
        shared_module(preproc_guard.load(spec("yuyv")).spec, name="m")
