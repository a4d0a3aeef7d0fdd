"""Training whose size follows the source, against a model of one size."""

import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.api.checking import recover_spec
from preproc_guard.cli.main import app
from preproc_guard.errors import SideError
from preproc_guard.spec.fields import Size
from tests.pipelines import as_train, check_steps, errors, letterbox, stretch, warnings


def least_rectangle(image):
    """As ultralytics predicts: padded only up to a multiple of 32."""
    picture = keeping_aspect(image, 128, 128)
    down, across = (-side % 32 for side in picture.shape[:2])
    edges = (down // 2, down - down // 2, across // 2, across - across // 2)
    return cv2.copyMakeBorder(picture, *edges, cv2.BORDER_CONSTANT, value=(114,) * 3)


def keeping_aspect(image, shorter=96, longer=160):
    """As DETR does."""
    h, w = image.shape[:2]
    scale = min(shorter / min(h, w), longer / max(h, w))
    return cv2.resize(image, (round(w * scale), round(h * scale)))


def padded(picture, side=160):
    return np.pad(picture, ((0, side - picture.shape[0]), (0, side - picture.shape[1]), (0, 0)))


def text_line(image, widest=np.inf):
    """As PaddleOCR recognises: the canvas grows for a long line."""
    width = int(min(np.ceil(32 * image.shape[1] / image.shape[0]), widest))
    return np.pad(cv2.resize(image, (width, 32)), ((0, 0), (0, max(160 - width, 0)), (0, 0)))


@pytest.mark.parametrize(
    ("train", "deploy"),
    [
        (least_rectangle, letterbox),
        (keeping_aspect, lambda image: padded(keeping_aspect(image))),
        (text_line, lambda image: text_line(image, 160)),
    ],
)
def test_another_canvas_alone_is_a_warning(train, deploy, photo_folder):
    report = check_steps(train, deploy, images=photo_folder)
    assert (report.verdict, warnings(report), report.probes.sad.images.count) == (
        "match",
        ["geometry.canvas"],
        8,
    )


@pytest.mark.parametrize(
    ("train", "deploy", "codes"),
    [
        (least_rectangle, lambda image: letterbox(image, 64), ["geometry.size"]),
        (least_rectangle, lambda image: letterbox(image, pad=0), ["padding.value"]),
        (least_rectangle, lambda image: letterbox(image, centred=False), ["geometry.anchor"]),
        (least_rectangle, lambda image: stretch(image, size=(128, 128)), ["geometry.fit"]),
        (keeping_aspect, lambda image: stretch(image, size=(160, 96)), ["geometry.fit"]),
        (keeping_aspect, lambda image: letterbox(image, 64), ["geometry.size"]),
    ],
)
def test_scale_pad_and_placement_are_still_compared(train, deploy, codes):
    report = check_steps(train, deploy)
    assert errors(report) == codes
    assert "stretch" not in report.sides["train"].recovered["geometry"]


@pytest.mark.parametrize(
    ("train", "fixed"), [(least_rectangle, letterbox), (text_line, lambda image: text_line(image, 160))]
)
def test_init_writes_the_fixed_spec(train, fixed, photos):
    height, width, _ = fixed(photos[0]).shape
    pre = preproc_guard.Preprocessor(
        recover_spec(as_train(train), size=Size(height=height, width=width)).spec
    )
    for photo in photos:
        np.testing.assert_array_equal(pre.prepare(photo, color="rgb").array[0], fixed(photo))


def test_init_needs_the_size_only_where_it_varies():
    with pytest.raises(SideError, match="--size WxH"):
        recover_spec(as_train(keeping_aspect))
    with pytest.raises(SideError, match="always gives 96x64"):
        recover_spec(as_train(stretch), size=Size(height=32, width=32))


def test_init_fixes_the_size_of_a_detr_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = {
        "image_processor_type": "DetrImageProcessor",
        "size": {"shortest_edge": 800, "longest_edge": 1333},
    }
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    assert CliRunner().invoke(app, ["init", "--from", ".", "--size", "1333x800"]).exit_code == 0
    frame = (
        preproc_guard.load("preprocess.yaml").prepare(np.zeros((480, 640, 3), np.uint8), color="rgb").array[0]
    )
    assert (frame.shape, frame[:, :1067].any(), frame[0, 1067].tolist()) == (
        (800, 1333, 3),
        False,
        [124, 116, 104],
    )
