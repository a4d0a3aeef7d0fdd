"""What only a whole script shows: its calls, its later frames, and the model that it names."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from preproc_guard.targets.rknn.model_file import read_rknn_file
from tests.pipelines import errors, warnings
from tests.script_helpers import PYTHON, make_project, write

SPEC = """
version: 1
size: {height: 32, width: 48}
color: rgb
exif: apply
resize: {fit: %s, interpolation: opencv-linear}
normalize: {units: 0-1, mean: 0, std: 1}
"""
UNIT = {"mean_values": [0], "std_values": [255]}
READS = "npu, x = load(), prepare(cv2.imread('x.jpg'))\n"
CONVERTS = """from rknn.api import RKNN
rknn = RKNN()
rknn.config(target_platform="rk3588", std_values=[[255, 255, 255]], %s)
rknn.load_onnx("m.onnx", inputs=["x"], input_size_list=[[1, 3, %d, 48]])
rknn.build(%s, "list.txt")
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    make_project(tmp_path, monkeypatch)
    for fit in ("stretch", "letterbox"):
        Path(f"{fit}.yaml").write_text(SPEC % fit)


def check(source, spec="stretch.yaml", **options):
    return preproc_guard.check(spec, deploy=f"{PYTHON} {write(source)}", **options)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("npu.inference([x.ravel()], data_format='NHWC')", ["layout.batch", "layout.declared"]),
        ("npu.inference((x,))", ["model.call"]),
        ("npu.inference([x]); npu.release(); npu.inference([x])", ["model.call"]),
    ],
)
def test_a_refused_call_is_an_error(call, code):
    assert errors(check(READS + call, **UNIT)) == code


def test_a_model_that_cannot_be_read_is_a_warning_and_the_last_line_says_what_is_assumed():
    command = f"{PYTHON} {write(READS + 'npu.inference([x])')}"
    result = CliRunner().invoke(app, ["check", "stretch.yaml", "--deploy", command])
    assert (result.exit_code, "warning[model.unreadable]" in result.stdout) == (0, True)
    assert result.stdout.endswith("match: 1 warning, assuming that the NPU applies the right mean and std\n")


def test_each_image_of_a_batch_and_each_call_is_checked():
    report = check(
        READS + "npu.inference([np.concatenate([x, x[:, :, ::-1], 0 * x, x[..., ::-1]])])\n"
        "npu.inference([x[:, ::-1]])",
        **UNIT,
    )
    assert [
        (each.severity, each.code, each.summary.partition(": ")[0])
        for each in report.findings
        if each.severity == "warning"
    ] == [("warning", "orientation.flip", "In image 2 of the batch")]
    places = {
        each.code: each.summary.partition(": ")[0] for each in report.findings if each.severity == "error"
    }
    assert places == {
        "channel-order.swapped": "In image 4 of the batch",
        "orientation.flip": "In the call at s.py:5",
    }


def test_one_frame_in_ten_is_never_passed():
    source = """
        npu, camera = load(), cv2.VideoCapture(0)
        for frame in range(1, 100):
            image = camera.read()[1]
            npu.inference([prepare(image if frame % 10 else np.roll(image, 1, axis=1))])
    """
    assert check(source, **UNIT).verdict != "match"


@pytest.mark.parametrize(("options", "found"), [({}, ["padding.stale"]), ({"source_size": "640x360"}, [])])
def test_a_canvas_that_is_never_cleared(options, found):
    source = """
        npu, canvas = load(), np.full((32, 48, 3), 114, np.uint8)
        for name in open("list.txt"):
            image = cv2.imread(name)[..., ::-1]
            scale = min(32 / image.shape[0], 48 / image.shape[1])
            h, w = (round(scale * side) for side in image.shape[:2])
            canvas[(32 - h) // 2 :, (48 - w) // 2 :][:h, :w] = cv2.resize(image, (w, h))
            npu.inference([canvas[None]])
    """
    assert errors(check(source, "letterbox.yaml", **UNIT, **options)) == found


@pytest.mark.parametrize(
    ("conversion", "call", "codes"),
    [
        (("", 64, False), "[x]", ["model.input"]),
        (("inputs_yuv_fmt=['nv12']", 32, True), "[x]", ["model.input"]),
        (("mean_values=[[0]]", 32, False), "[x, x[:, 0]]", ["model.config", "model.input"]),
        (("", 32, True), "[np.float32(x / 255)], inputs_pass_through=[1]", ["dtype.declared"]),
    ],
)
def test_the_conversion_is_compared_with_what_is_fed(conversion, call, codes):
    convert = f"{PYTHON} {write(CONVERTS % conversion, 'convert.py')}"
    cv2.imwrite("images/a.png", np.uint8([[[0] * 3, [255] * 3]]))
    assert errors(check(f"{READS}npu.inference({call})", convert=convert)) == codes


def test_a_swap_does_not_hide_the_calibrations_own():
    convert = f"{PYTHON} {write(CONVERTS % ('quant_img_RGB2BGR=True', 32, True), 'convert.py')}"
    cv2.imwrite("images/a.png", np.uint8([[[0] * 3, [255] * 3]]))
    report = check(READS + "npu.inference([x[..., ::-1]])", convert=convert)
    assert (errors(report), "calibration.channel-order" in warnings(report)) == (
        ["channel-order.swapped"],
        True,
    )


@pytest.mark.extras
def test_the_onnx_file_and_a_real_int8_model_are_compared_with_what_is_fed(photo_folder):
    from tests.source_models import write_identity

    write_identity(Path("m.onnx"), [1, 3, 32, 48])
    Path("imagenet.yaml").write_text((SPEC % "stretch").replace("mean: 0, std: 1", "mean: 0.45, std: 0.25"))
    words = ["convert", "imagenet.yaml", "m.onnx", "--images", str(photo_folder), "-o", "m.rknn", "--force"]
    assert CliRunner().invoke(app, words).exit_code == 0
    (stored,) = read_rknn_file("m.rknn").inputs
    scale = (stored.calibrated_max - stored.calibrated_min) / 255
    zero = -round(stored.calibrated_min / scale) - 128
    quantised = f"np.clip(np.rint((x / 255 - 0.45) / 0.25 / {scale}) + {zero}, -128, 127)"
    report = check(f"{READS}npu.inference([np.int8({quantised})], inputs_pass_through=[1])", "imagenet.yaml")
    assert (report.verdict, errors(report)) == ("match", [])

    write_identity(Path("m.onnx"), [1, 3, 64, 64])
    unsized = (CONVERTS % ("", 32, False)).replace('inputs=["x"], ', "")
    report = check(
        READS + "load('none.rknn').inference([x])", convert=f"{PYTHON} {write(unsized, 'convert.py')}"
    )
    assert [(each.code, each.observed) for each in report.findings] == [
        ("model.input", "64x64 with 3 channels")
    ]
    source = "import onnxruntime\nx = prepare(cv2.imread('x.jpg')).transpose(0, 3, 1, 2) / 255\n"
    source += "session = onnxruntime.InferenceSession('m.onnx')\n"
    source += "session.run(None, {session.get_inputs()[0].name: x})"
    assert errors(check(source, model="m.onnx")) == ["dtype.declared", "model.input"]
