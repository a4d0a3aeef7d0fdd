"""`convert` and the emitted conversion script, with the real toolkit and its simulator."""

import json
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from preproc_guard.spec.fingerprint import stamp
from preproc_guard.targets.conversion.build import built_model
from preproc_guard.targets.conversion.calibration import PreparedImages
from preproc_guard.targets.rknn.model_file import read_rknn_file
from tests.source_models import write_graph, write_identity, write_network

pytestmark = pytest.mark.extras

SPEC = """
version: 1
size: {height: 32, width: 48}
color: bgr
layout: nchw
resize: {fit: letterbox, interpolation: opencv-linear, pad_value: 114}
normalize: {units: 0-255, mean: [100, 110, 120.5], std: [50, 57.5, 60]}
rknn: {normalize_on: npu}
"""
SHAPE = [1, 3, 32, 48]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Both the project's path and the temporary folder's have spaces."""
    for name in ("my project", "temporary files"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "my project")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary files"))
    monkeypatch.setattr(tempfile, "tempdir", None)


def write_spec(old="", new="", name="spec.yaml"):
    Path(name).write_text(SPEC.replace(old, new))
    return preproc_guard.load(name)


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == code, result.output
    return result.output


def assert_agrees(output, network, pre, photo, tolerance):
    import torch

    wanted = network(torch.from_numpy(pre.tensor(photo, "rgb"))).numpy()
    np.testing.assert_allclose(output, wanted, atol=tolerance)


@pytest.mark.parametrize("normalize_on", ["npu", "host"])
def test_calibration_sees_what_inference_feeds(normalize_on):
    """The largest value is the pad's blue and the smallest is the picture's red: neither survives a stretch
    and a swap."""
    pre = write_spec("npu", normalize_on)
    Path("my photos").mkdir()
    Image.new("RGB", (90, 20), (10, 90, 60)).save("my photos/a b.png")
    Path("my photos/broken.jpg").write_text("no image")
    write_identity(Path("m.onnx"), SHAPE)
    options = ["--config", "custom_string=run 7", "--config", "target_platform=rk3566"]
    said = run("convert", "spec.yaml", "m.onnx", "--images", "my photos", *options)

    assert "calibrated on 1 of 2 images" in said and "broken.jpg" in said
    model = read_rknn_file("m.rknn")
    assert model.inputs[0].calibrated_range == pytest.approx(((10 - 120.5) / 60, (114 - 100) / 50), abs=1e-4)
    assert (model.inputs[0].quantized_type, model.platform) == ("int8", "rk3566")
    assert model.custom_string == f"run 7 {stamp(pre.spec)}"
    pre.verify_model("m.rknn")
    assert sorted(path.name for path in Path().iterdir()) == ["m.onnx", "m.rknn", "my photos", "spec.yaml"]


@pytest.mark.parametrize(
    ("file", "layout", "scripted", "quantized"),
    [
        ("m.onnx", "nhwc", False, False),
        ("m.onnx", "nhwc", False, True),
        ("m.pt", "nhwc", False, False),
        ("m.pt", "nchw", True, False),
    ],
)
def test_the_simulator_agrees_with_pytorch(file, layout, scripted, quantized, photo, photo_paths):
    pre = write_spec("nchw", layout)
    network = write_network(Path(file), layout, 32, 48, scripted=scripted)
    samples = PreparedImages(pre.spec, photo_paths) if quantized else None
    with built_model(pre.spec, Path(file), samples) as built:
        (output,) = built.infer(pre.prepare(photo, "rgb").array)
        built.export(Path("m.rknn"))
    assert_agrees(output, network, pre, photo, 0.08 if quantized else 0.01)
    pre.verify_model("m.rknn")


# The script's own process is the only one that can simulate what it built.
SIMULATING = """
import numpy as np, convert_rknn, preprocess
from rknn.api import RKNN

def simulate(rknn):
    rknn.init_runtime()
    np.save("output.npy", preprocess.infer(rknn, "photo.png")[0])

RKNN.release = simulate
convert_rknn.main()
"""


@pytest.mark.parametrize("file", ["m.onnx", "m.pt"])
def test_the_emitted_script_converts_an_nhwc_model(file, photo, photo_folder):
    pre = write_spec("nchw", "nhwc")
    network = write_network(Path(file), "nhwc", 32, 48)
    Image.fromarray(photo).save("photo.png")
    shutil.copytree(photo_folder, "my photos")
    for target in ("rknn", "python"):
        run("emit", "spec.yaml", "--to", target)
    subprocess.run([sys.executable, "-c", SIMULATING, file, "m.rknn", "--images", "my photos"], check=True)
    assert_agrees(np.load("output.npy"), network, pre, photo, 0.08)
    assert read_rknn_file("m.rknn").inputs[0].quantized_type == "int8"
    pre.verify_model("m.rknn")


def test_a_model_from_another_spec_is_noticed_everywhere():
    write_spec()
    write_identity(Path("m.onnx"), SHAPE)
    run("convert", "spec.yaml", "m.onnx")
    other = write_spec("114", "0", "other.yaml")
    with pytest.raises(preproc_guard.PreprocGuardError, match="built from another spec"):
        other.verify_model("m.rknn", require_fingerprint=False)

    for spec, codes in (("spec.yaml", []), ("other.yaml", ["model.fingerprint"])):
        run("emit", spec, "--to", "python")
        deploy = ["--deploy", "preprocess.py:preprocess_image", "--rknn", "m.rknn"]
        for command in (["inspect", "m.rknn", "--spec", spec], ["check", spec, *deploy]):
            report = json.loads(run(*command, "--json", code=len(codes)))
            assert [finding["code"] for finding in report["findings"]] == codes
        if not codes:
            runpy.run_path("preprocess.py")["verify_model"]("m.rknn")
    with pytest.raises(ValueError, match="another spec"):
        runpy.run_path("preprocess.py")["load_model"]("m.rknn")

    whole = Path("m.rknn").read_bytes()
    Path("newer.rknn").write_bytes(whole.replace(b"preproc-guard:v1", b"preproc-guard:v9"))
    Path("plain.rknn").write_bytes(whole.replace(b"preproc-guard:v1", b"someone's string"))
    assert "another version" in run("inspect", "newer.rknn", "--spec", "other.yaml")
    for file, words in (("newer.rknn", "another version"), ("plain.rknn", "no spec fingerprint")):
        with pytest.raises(preproc_guard.PreprocGuardError, match=words):
            other.verify_model(file)
        other.verify_model(file, require_fingerprint=False)
    for old, new, words in (("npu", "host", "mean"), ("57.5", "58", "std"), ("48", "64", "takes")):
        with pytest.raises(preproc_guard.PreprocGuardError, match=words):
            write_spec(old, new).verify_model("plain.rknn", require_fingerprint=False)


def test_a_crash_is_an_error_and_the_old_file_survives():
    from onnx import helper, numpy_helper

    write_spec()
    scales = numpy_helper.from_array(np.array([1, 1, 2, 2], np.float32), "scales")
    node = helper.make_node("Resize", ["x", "", "scales"], ["y"], "enlarge", mode="cubic")
    write_graph(Path("m.onnx"), [node], {"x": SHAPE}, weights=[scales])
    Path("m.rknn").write_text("old")
    assert "--force" in run("convert", "spec.yaml", "m.onnx", code=2)
    said = run("convert", "spec.yaml", "m.onnx", "--force", code=2)
    assert "Segmentation fault" in said and "enlarge is a cubic Resize" in said
    assert Path("m.rknn").read_text() == "old"


def test_the_image_input_is_found_among_others(photo_folder):
    from onnx import helper

    pre = write_spec()
    write_graph(Path("m.onnx"), [helper.make_node("Add", ["mask", "x"], ["y"])], {"mask": SHAPE, "x": SHAPE})
    assert "--input" in run("convert", "spec.yaml", "m.onnx", code=2)
    convert = ["convert", "spec.yaml", "m.onnx", "--input", "x"]
    assert "several inputs" in run(*convert, "--images", photo_folder, code=2)
    run(*convert)
    assert [each.mean for each in read_rknn_file("m.rknn").inputs] == [(0,), (100, 110, 120.5)]
    pre.verify_model("m.rknn")


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ([1, 3, 48, 32], "takes x [1, 3, 48, 32], but the spec makes [1, 3, 32, 48]"),
        (["n", 1, "h", "w"], "takes x [?, 1, ?, ?]"),
        ([1, 32, 48, 3], "Write `layout: nhwc`"),
        ([4, 3, 32, 48], "batch size of 1"),
    ],
)
def test_an_input_that_contradicts_the_spec_is_refused(shape, words):
    write_spec()
    write_identity(Path("m.onnx"), shape)
    assert words in run("convert", "spec.yaml", "m.onnx", code=2)
    assert not Path("m.rknn").exists()


def test_files_that_are_no_model_are_refused():
    import onnx
    import torch

    write_spec()
    torch.save(write_network(Path("whole.onnx"), "nchw", 32, 48).state_dict(), "weights.pt")
    Path("cut.onnx").write_bytes(Path("whole.onnx").read_bytes()[:200])
    onnx.save(
        onnx.load("whole.onnx"), "split.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    Path("w").unlink()
    for file, words in {
        "weights.pt": "torch.save is not TorchScript",
        "cut.onnx": "is damaged",
        "split.onnx": "weights in another file",
        "absent.onnx": "No such file",
    }.items():
        assert words in run("convert", "spec.yaml", file, code=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--dtype", "int8"], "needs calibration images"),
        (["--config", "std_values=[[1,1,1]]"], "Edit `normalize`"),
        (["--config", "op_target=dict(a=1)"], "as Python writes it"),
        (["--config", "verbose"], "NAME=VALUE"),
        (["--config", "custom_string=" + "x" * 1000], "too long"),
        (["--config", "quantized_algorithm=best"], "mmse"),
        (["-o", "m.onnx", "--force"], "is the output too"),
        (["out.rknn"], "with -o"),
    ],
)
def test_bad_options_are_refused(arguments, words):
    write_spec()
    write_identity(Path("m.onnx"), SHAPE)
    assert words in run("convert", "spec.yaml", "m.onnx", *arguments, code=2)


def test_resnet18_keeps_pytorchs_top_1_in_float16(photo_paths):
    import timm
    import torch

    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval().requires_grad_(False)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    torch.onnx.export(network, torch.zeros(1, 3, 224, 224), "resnet18.onnx")
    pre = preproc_guard.load("timm-resnet")
    with built_model(pre.spec, Path("resnet18.onnx")) as built:
        found = [built.infer(pre.prepare(path).array)[0].argmax() for path in photo_paths]
    wanted = [network(transform(Image.open(path))[None]).argmax().item() for path in photo_paths]
    assert found == wanted
    assert len(set(wanted)) > len(wanted) / 2
