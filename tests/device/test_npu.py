"""The NPU's two stages are told from the host's, and the mock is held to the real things."""

import json
import os
import runpy
import subprocess

import numpy as np
import pytest

from preproc_guard.spec.loading import load_spec
from preproc_guard.targets.conversion.build import built_model
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.targets.rknn.toolkit import TapSimulator
from tests.device_helpers import (
    ARM_PYTHON,
    MEAN,
    MOCK_NPU,
    SPEC,
    STD,
    bundle,
    device,
    errors,
    needs_arm,
    refusal,
    report_of,
    run_bundle,
    spec_with,
)

pytestmark = pytest.mark.extras

SIGNATURES = """
import inspect, json
from rknnlite.api import RKNNLite
methods = {name: each for name, each in vars(RKNNLite).items() if callable(each)}
print(json.dumps({name: str(inspect.signature(each)) for name, each in methods.items()}))
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A folder with model.onnx, which averages each channel, and model.rknn from the real toolkit."""
    onnx = pytest.importorskip("onnx")
    folder, helper = tmp_path_factory.mktemp("model"), onnx.helper
    source = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, 48, 64])
    result = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 3, 1, 1])
    graph = helper.make_graph([helper.make_node("GlobalAveragePool", ["x"], ["y"])], "g", [source], [result])
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "model.onnx")
    with built_model(load_spec(SPEC), folder / "model.onnx") as built:
        built.export(folder / "model.rknn")
    return folder


@pytest.fixture(scope="module")
def whole(model):
    files = ["--rknn", model / "model.rknn", "--onnx", model / "model.onnx"]
    return bundle(model / "bundle", "prepare.py:as_floats", *files)


@needs_arm
def test_the_mock_has_the_signatures_of_the_real_rknnlite():
    real, mock = (
        json.loads(
            subprocess.check_output([ARM_PYTHON, "-Bc", SIGNATURES], env={**os.environ, "PYTHONPATH": path})
        )
        for path in ("", str(MOCK_NPU))
    )
    assert "list_devices" in real and "list_devices" not in mock
    assert mock == {name: real[name] for name in mock}


def test_the_mock_has_the_arithmetic_of_the_simulator(whole):
    mock = runpy.run_path(str(MOCK_NPU / "rknnlite/api.py"))["RKNNLite"]()
    mock.load_rknn(whole / "models/tap.rknn")
    pixels = np.random.default_rng(1).integers(0, 256, (48, 64, 3), np.uint8)
    with TapSimulator("rk3588") as simulator:
        for array in (pixels, pixels.view(np.int8), pixels / np.float32(255)):
            expected = simulator.first_layer(NpuStage(MEAN, STD, ""), array)
            (found,) = mock.inference([array[None]])
            np.testing.assert_allclose(found[0].transpose(1, 2, 0), expected, atol=0.004)


def test_all_three_stages_pass_and_none_claims_a_device(whole):
    report = report_of(whole)
    assert report["verdict"] == "match"
    stages = [line.partition(",")[0] for line in report["checked"]]
    assert {"host preprocessing", "NPU normalisation", "model execution"} <= set(stages)
    assert "on device" not in json.dumps(report)


def test_a_fault_in_normalising_is_blamed_on_neither_host_nor_model(whole):
    report = report_of(whole, fault="no-mean")
    assert errors(report) == ["normalization.npu"]
    assert report["findings"][0]["observed"].startswith("mean [0, 0, 0], std [58.")


def test_a_fault_in_execution_is_blamed_on_the_model_alone(whole):
    assert errors(report_of(whole, fault="halved-outputs")) == ["model.execution"]


def test_an_array_that_the_runtime_refuses_is_no_pass(whole):
    report = report_of(whole, fault="uint8-only")
    assert report["verdict"] == "inconclusive"
    assert "refused deployment's float32 array" in report["undecided"][0]


@pytest.mark.parametrize(
    ("run", "words"), [({"fault": "crash"}, "RKNNLite was killed"), ({"npu": None}, "rknn-toolkit-lite2")]
)
def test_a_failed_run_takes_the_earlier_results_away(whole, run, words):
    (whole / "results.zip").touch()
    done = run_bundle(whole, **run)
    assert done.returncode == 2 and words in done.stderr
    assert "There is no file" in refusal(device("report", whole))


def test_a_quantised_model_is_held_to_a_quantised_simulator(model, photo_folder, photos, tmp_path):
    samples = [np.resize(photo, (1, 48, 64, 3)) for photo in photos]
    with built_model(load_spec(SPEC), model / "model.onnx", samples) as built:
        built.export(tmp_path / "int8.rknn")
    files = ["--rknn", tmp_path / "int8.rknn", "--onnx", model / "model.onnx", "--calibration", photo_folder]
    report = report_of(bundle(tmp_path / "b", "prepare.py:faulty", *files))
    assert any(line.startswith("model execution") for line in report["checked"])
    assert not any("Pass --calibration" in gap for gap in report["not_checked"])
    # The host's faults are not laid at the door of the later stages.
    assert "channel-order.swapped" in errors(report)
    assert not {"model.execution", "normalization.npu"} & set(errors(report))


def test_a_model_for_another_platform_is_refused(model, tmp_path):
    words = ["--deploy", "a.py:b", "--rknn", model / "model.rknn", "-o", tmp_path / "b"]
    assert "built for rk3588" in refusal(device("bundle", spec_with(tmp_path, "rk3588", "rk3562"), *words))
