"""Calibration faults and disagreeing sources, from unmodified conversion and inference scripts."""

import shlex
import sys

import pytest
import yaml

import preproc_guard
from tests.quantized_builds import HEIGHT, WIDTH, built

pytestmark = pytest.mark.extras

CONVERT = """from rknn.api import RKNN
rknn = RKNN()
rknn.config(target_platform="rk3588", {settings})
rknn.load_onnx("model.onnx")
rknn.build(do_quantization=True, dataset={listing!r})
rknn.export_rknn("model.rknn")
"""
INFER = """import cv2
import numpy as np
from rknnlite.api import RKNNLite
lite = RKNNLite()
lite.load_rknn({model!r})
lite.init_runtime()
image = cv2.resize(cv2.cvtColor(cv2.imread("photo.jpg"), cv2.COLOR_BGR2RGB), {size})
lite.inference(inputs=[{fed}[None]])
"""
BY_255 = "mean_values=[[0, 0, 0]], std_values=[[255, 255, 255]]"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photo.jpg").write_bytes((built() / "jpeg0.jpg").read_bytes())
    (tmp_path / "model.onnx").write_bytes((built() / "m.onnx").read_bytes())


def check(folder, *, fit="stretch", size=(WIDTH, HEIGHT), **scripts):
    spec = {
        "version": 1,
        "size": {"width": size[0], "height": size[1]},
        "color": "rgb",
        "exif": "apply",
        "resize": {"fit": fit, "interpolation": "opencv-linear"},
        "normalize": {"units": "0-1"},
    }
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    for role, text in scripts.items():
        (folder / f"{role}.py").write_text(text)
    commands = {role: shlex.join([sys.executable, f"{role}.py"]) for role in scripts}
    report = preproc_guard.check("spec.yaml", **commands)
    return [(each.code, each.severity, each.location) for each in report.findings]


def convert(samples, settings=BY_255):
    return CONVERT.format(settings=settings, listing=str(built() / f"{samples}.txt"))


def infer(model, fed="image", size=(WIDTH, HEIGHT)):
    return INFER.format(model=str(built() / f"{model}.rknn"), fed=fed, size=size)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("raw", [("calibration.geometry", "warning", "convert.py:5")]),
        ("spaced", [("calibration.list", "error", "convert.py:5")]),
        ("missing", [("calibration.list", "warning", "convert.py:5")]),
        ("full", []),
    ],
)
def test_a_conversion_for_a_letterboxed_model(tmp_path, samples, expected):
    assert check(tmp_path, fit="letterbox", convert=convert(samples)) == expected


def test_floats_fed_to_a_model_calibrated_on_jpeg_files(tmp_path):
    deploy = infer("none", "(image / np.float32(255))")
    assert check(tmp_path, deploy=deploy, convert=convert("jpeg", "")) == [
        ("calibration.range", "error", "convert.py:5")
    ]
    assert check(tmp_path, deploy=deploy) == [("calibration.range", "error", "deploy.py:8")]


def test_a_script_that_loads_a_stale_file(tmp_path):
    assert check(tmp_path, deploy=infer("imagenet"), convert=convert("full")) == [
        ("normalization.conflict", "warning", "convert.py:3")
    ]


def test_a_script_that_loads_a_model_of_another_size(tmp_path):
    assert check(tmp_path, size=(96, 96), deploy=infer("unit", size=(96, 96))) == [
        ("model.input", "error", "deploy.py:8")
    ]
