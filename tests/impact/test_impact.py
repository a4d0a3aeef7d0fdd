"""`impact` from end to end: scores, verdicts, errors and the simulator."""

import json
import shlex
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.api.arguments import Arguments
from preproc_guard.cli.main import app
from preproc_guard.impact.measuring import measure_impact
from preproc_guard.impact.study import Settings
from preproc_guard.impact.terminal import render
from tests import ROOT
from tests.impact_helpers import (
    MEAN,
    SIDE,
    STD,
    colour_classifier,
    measure,
    pixels,
    rows_of,
    save_model,
    tensor,
)

pytestmark = pytest.mark.extras

EXAMPLE = ROOT / "examples" / "impact"
SPEC = f"""
version: 1
size: {{height: {SIDE}, width: {SIDE}}}
color: rgb
resize: {{fit: stretch, interpolation: opencv-linear}}
normalize: {{units: 0-1}}
"""
SIDES = """
import cv2, numpy as np

def bgr(path):
    return cv2.resize(cv2.imread(path, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION), (60, 60))[None]

def noisy(path):
    return bgr(path) // np.random.randint(1, 200, (60, 60, 1), np.uint8)

def is_red(outputs, path, geometry):
    assert geometry in ("train", "deploy")
    return outputs[0].argmax() == 0 and "a-red" in path

def broken(outputs, path):
    raise KeyError("no annotation")
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, photo):
    """Two red photos, two green and two blue, in class folders."""
    root = tmp_path_factory.mktemp("project")
    for channel, name in enumerate(("a-red", "b-green", "c-blue")):
        (root / "val" / name).mkdir(parents=True)
        for number in range(2):
            image = photo[100 * number :][:90, :120] // 4
            image[:, :, channel] += 180
            Image.fromarray(image).save(root / "val" / name / f"{number}.png")
    (root / "spec.yaml").write_text(SPEC)
    (root / "impact_sides.py").write_text(SIDES)
    colour_classifier(root / "model.onnx")
    return root


@pytest.fixture
def impact(project, monkeypatch):
    monkeypatch.chdir(project)
    command = "impact spec.yaml --onnx model.onnx --no-simulator"
    return lambda more="", images="val": CliRunner().invoke(
        app, shlex.split(f"{command} --images {images} {more}")
    )


def test_class_folders_give_accuracy_and_a_drop_fails(impact):
    result = impact("--deploy impact_sides.py:bgr --json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["schema"], report["verdict"]) == (1, 1, "fail")
    assert "a-red = 0" in report["sample"]["labels"]
    scores = {row["kind"]: row["accuracy"] for row in report["rows"] if row["images"]}
    assert scores["reference"]["value"]["value"] == 1
    assert scores["finding"]["drop"]["value"] == scores["deployed"]["drop"]["value"] == pytest.approx(400 / 6)
    assert report["fix_first"].startswith("Fix channel-order.swapped first")
    assert "fewer than 100" in report["warnings"][0]
    assert impact("--deploy impact_sides.py:bgr --max-drop 70").exit_code == 0


def test_labels_in_another_order_cannot_pass(impact, tmp_path):
    (tmp_path / "classes.txt").write_text("b-green\nc-blue\na-red\n")
    result = impact(f"--classes {tmp_path}/classes.txt")
    assert result.exit_code == 3
    assert "right on only 0%" in result.stdout


def test_without_labels_only_a_stated_limit_fails(impact):
    assert impact("--deploy impact_sides.py:bgr", "val/a-red").exit_code == 0
    assert impact("--deploy impact_sides.py:bgr --max-drop 5", "val/a-red").exit_code == 1


def test_a_metric_is_held_to_the_limit(impact):
    result = impact("--deploy impact_sides.py:bgr --metric impact_sides.py:is_red --json", "'val/[ab]*/*'")
    deployed = next(row for row in json.loads(result.stdout)["rows"] if row["kind"] == "deployed")
    assert (result.exit_code, deployed["metric"]["drop"]["value"]) == (1, pytest.approx(50))


def test_a_random_side_is_inconclusive(impact):
    assert impact("--deploy impact_sides.py:noisy").exit_code == 3


def test_an_unreadable_photo_is_listed_and_its_name_stays_text(impact, tmp_path):
    (tmp_path / "\x1b[31m.jpg").write_bytes(b"no photo")
    result = impact(f"--images {tmp_path}", "val/a-red")
    assert result.exit_code == 0
    assert "2, and 1 skipped" in result.stdout
    assert "\\x1b[31m.jpg" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--onnx absent.onnx", "no file absent.onnx"),
        ("--onnx {tmp}/cut.onnx", "damaged"),
        ("--onnx {tmp}/external.onnx", "weights.bin"),
        ("--onnx {tmp}/small.onnx", "60 high and 60 wide"),
        ("--metric impact_sides.py:broken", "no annotation"),
        ("--metric impact_sides.py:absent", "must be a function"),
        ("--output-name boxes", "It has: scores"),
        ("--task segment", "suits none"),
        ("--max-drop nan", "--max-drop takes"),
    ],
)
def test_bad_input_exits_with_2(impact, project, tmp_path, arguments, message):
    (tmp_path / "cut.onnx").write_bytes((project / "model.onnx").read_bytes()[:90])
    external = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    colour_classifier(tmp_path / "external.onnx", **external)
    (tmp_path / "weights.bin").unlink()
    save_model(tmp_path / "small.onnx", [("Relu", ["x"], "y", {})], {"y": (1, 3, 8, 8)}, shape=(1, 3, 8, 8))
    result = impact(arguments.format(tmp=tmp_path))
    assert result.exit_code == 2
    assert message in result.output
    assert "Unexpected" not in result.output


def test_the_first_rows_need_no_toolkit(project, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rknn", None)
    report = measure(colour_classifier(tmp_path / "m.onnx", batch=4), project / "val", simulator=True)
    assert [row.images for row in report.rows] == [6, 6, 0, 0, 0]
    assert "needs rknn-toolkit2" in report.rows[-1].note
    assert report.verdict == "pass"


def test_a_segmenter_is_judged_by_its_pixels(tmp_path, photo_paths):
    nodes = [("Identity", ["x"], "out", {}), ("Neg", ["x"], "aux", {})]
    model = save_model(tmp_path / "m.onnx", nodes, dict.fromkeys(("out", "aux"), (1, 3, SIDE, SIDE)))
    files = photo_paths[:2]
    report = measure(model, files, {"bgr": True})
    for sign, figures in zip((1, -1), rows_of(report)["deployed"].outputs, strict=True):
        same = [(sign * tensor(f)).argmax(1) == (sign * tensor(f, bgr=True)).argmax(1) for f in files]
        assert figures.agreement.value == pytest.approx(np.mean(same))
    assert sum("same pixels" in line for line, _ in render(report)) == 2


def test_memory_does_not_grow_with_the_photos(project, tmp_path, photo, monkeypatch):
    model = save_model(tmp_path / "m.onnx", [("Relu", ["x"], "y", {})], {"y": (1, 3, SIDE, SIDE)})
    for number in range(60):
        Image.fromarray(photo[: 70 + number, :90]).save(tmp_path / f"{number}.png")
    held = {}

    def note(step, detail):
        if detail == "10 of 60":
            tracemalloc.start()
        held[detail] = tracemalloc.get_traced_memory()[0]

    monkeypatch.setattr("preproc_guard.impact.study.doing", note)
    sides = Arguments(project / "spec.yaml", deploy=lambda path: pixels(path), images=tmp_path)
    try:
        measure_impact(sides, Settings(model, simulator=False))
    finally:
        tracemalloc.stop()
    one_output = 3 * SIDE * SIDE * 4
    assert held["60 of 60"] - held["20 of 60"] < 4 * one_output


def test_the_simulator_takes_nhwc_a_dynamic_batch_and_the_deployed_constants(project, tmp_path):
    model = colour_classifier(tmp_path / "m.onnx", nhwc=True, batch="N")
    wrong_mean = MEAN - np.float32([0, 0, 40])
    calibration = [str(path) for path in project.glob("val/*/0.png")]
    report = measure(model, project / "val", mean=wrong_mean, simulator=True, calibration=calibration)
    errors = {kind: row.outputs[0].relative_error.value for kind, row in rows_of(report).items()}
    right, wrong = (
        np.array([tensor(path, mean).mean((0, 2, 3)) for path in project.glob("val/*/*")])
        for mean in (MEAN, wrong_mean)
    )
    truth = np.mean(np.linalg.norm(wrong - right, axis=1) / np.linalg.norm(right, axis=1))
    assert errors["float16"] < 0.005
    assert errors["float16"] < errors["int8"] < 0.05
    assert errors["deployed"] == pytest.approx(truth, rel=1e-3)
    # Calibration on correct photos clips what lies beyond their range.
    assert 0.5 * truth < errors["deployed-int8"] < 1.05 * truth
    assert report.sample.calibration.startswith("3 photos from")


def test_scores_that_share_an_int8_scale_with_boxes(tmp_path, photo_paths):
    weights = {
        "w": np.random.default_rng(0).normal(0, 0.1, (7, 3, 6, 6)).astype(np.float32),
        "flat": np.int64([1, 7, 100]),
        "units": np.float32([640] * 4 + [1] * 3).reshape(1, 7, 1),
    }
    nodes = [
        ("Conv", ["x", "w"], "cells", {"strides": [6, 6]}),
        ("Sigmoid", ["cells"], "shares", {}),
        ("Reshape", ["shares", "flat"], "anchors", {}),
        ("Mul", ["anchors", "units"], "detections", {}),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, {"detections": (1, 7, 100)}, weights)
    check = preproc_guard.check(
        train=tensor, deploy=pixels, mean_values=MEAN.tolist(), std_values=STD.tolist()
    )
    assert check.verdict == "match"
    assert any("preproc-guard impact" in step for step in check.next_steps)

    report = measure(model, photo_paths[:3], simulator=True)
    deployed, float16, int8 = (rows_of(report)[kind].outputs[0] for kind in ("deployed", "float16", "int8"))
    assert max(part.relative_error for part in (*deployed.parts, *float16.parts)) < 0.01
    boxes, scores = int8.parts
    assert int8.cosine.value > 0.99
    assert boxes.relative_error < 0.05
    assert (scores.index, scores.is_constant) == ("[:, 4:7]", True)
    assert report.fix_first.startswith("Fix quantisation first: in detections, the values of [:, 4:7]")
    assert "error of [:, 4:7]" in "".join(line for line, _ in render(report))


def test_the_walk_through_on_resnet18(tmp_path, photo_paths, monkeypatch):
    import timm
    import torch

    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "photos").mkdir()
    files = [shutil.copy(path, tmp_path / "photos") for path in photo_paths[:4]]
    monkeypatch.chdir(tmp_path)
    lines = [line for line in (EXAMPLE / "README.md").read_text().splitlines() if line.startswith("    p")]
    export, before, after = (shlex.split(line)[1:] for line in lines if "pip " not in line)
    subprocess.run([sys.executable, *export], check=True, capture_output=True)
    faulty, mended = (
        json.loads(CliRunner().invoke(app, [*command, "--json", "--no-simulator"]).stdout)
        for command in (before, after)
    )
    assert {"channel-order.swapped", "geometry.fit", "interpolation.kernel"} <= {
        row["code"] for row in faulty["rows"] if row["images"]
    }
    assert mended["check"]["findings"] == []

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    batch = torch.stack([transform(Image.open(file)) for file in files])
    mean, std = (torch.tensor(each).view(3, 1, 1) for each in (MEAN, STD))
    with torch.no_grad():
        right, swapped = model(batch), model(((batch * std + mean).flip(1) - mean) / std)
    (figures,) = next(row["outputs"] for row in faulty["rows"] if row["code"] == "channel-order.swapped")
    assert figures["agreement"]["value"] == (right.argmax(1) == swapped.argmax(1)).float().mean()
    assert figures["cosine"]["value"] == pytest.approx(
        float(torch.cosine_similarity(right, swapped).mean()), abs=1e-5
    )
