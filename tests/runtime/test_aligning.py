"""`aligned`, against scikit-image's estimate and OpenCV's warp."""

import cv2
import numpy as np
import pytest
from skimage.transform import estimate_transform

import preproc_guard
from preproc_guard.spec.align import ARCFACE
from preproc_guard.spec.fingerprint import fingerprint
from preproc_guard.spec.writing import spec_to_yaml
from tests.outputs_helpers import write_spec

TEMPLATE = np.reshape(ARCFACE, (5, 2))


@pytest.fixture
def load(tmp_path):
    def loaded(more, size="{height: 112, width: 112}"):
        return preproc_guard.load(write_spec(more, size, name=tmp_path / "spec.yaml"))

    return loaded


def test_it_gives_the_usual_warps_pixels(load, photo):
    random = np.random.default_rng(0)
    faces = (
        TEMPLATE @ np.array([[1.5, 0.4], [-0.4, 1.5]])
        + random.uniform(0, 200, (3, 1, 2))
        + random.normal(0, 3, (3, 5, 2))
    )
    crops = load("align: {template: arcface}").aligned(photo[..., ::-1], faces, color="bgr")
    for crop, face in zip(crops, faces, strict=True):
        matrix = estimate_transform("similarity", face, TEMPLATE).params[:2]
        np.testing.assert_allclose(crop, cv2.warpAffine(photo, matrix, (112, 112)), atol=1)


@pytest.mark.parametrize(
    "landmarks", [np.zeros((1, 5, 2)), np.ones((2, 4, 2)), "eyes", np.full((5, 2), np.nan)]
)
def test_bad_landmarks_are_refused(load, photo, landmarks):
    with pytest.raises(preproc_guard.PreprocGuardError, match="landmarks"):
        load("align: {template: arcface}").aligned(photo, landmarks, color="rgb")


def test_the_template_is_in_the_fingerprint_and_the_head_is_not(load):
    plain, named, listed, headed = (
        load(each).spec
        for each in (
            "",
            "align: {template: arcface}",
            f"align: {{landmarks: {TEMPLATE.tolist()}}}",
            "outputs: {head: yolov5, anchors: [[1, 2], [3, 4]]}",
        )
    )
    assert fingerprint(plain) == fingerprint(headed) != fingerprint(named) == fingerprint(listed)
    assert headed.outputs.anchors == (1, 2, 3, 4)
    for spec in (named, listed, headed):
        sections = spec_to_yaml(spec).partition("\nalign:" if spec.align else "\noutputs:")
        assert (
            load(sections[1] + sections[2].partition("\nnormalize:" if spec.align else "\nrknn:")[0]).spec
            == spec
        )


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("align: {}", "needs either"),
        ("align: {landmarks: [1, 2, 3]}", "x and y"),
        ("align: {template: arcface}", "112x112 and its multiples"),
        ("outputs: {strides: [32, 8]}", "must rise"),
        ("outputs: {anchors: [1, 2, 3]}", "a width and a height"),
    ],
)
def test_contradictions_are_refused(load, section, message):
    with pytest.raises(ValueError, match=message):
        load(section, "{height: 96, width: 96}")
