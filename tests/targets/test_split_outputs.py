"""Scores that share an int8 output, and float16 overflow, with the real toolkit and its simulator."""

import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from preproc_guard.cli.main import app
from preproc_guard.targets.rknn.model_file import read_rknn_file
from tests.impact_helpers import save_model
from tests.outputs_helpers import write_spec
from tests.toy_detector import write_detector, write_photos

pytestmark = pytest.mark.extras


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convert(*arguments):
    return CliRunner().invoke(app, ["convert", write_spec(), *arguments, "--force"])


def test_a_dead_model_is_reported_and_splitting_brings_its_scores_back():
    write_photos()
    before = write_detector().read_bytes()
    dead = convert("one.onnx", "--images", "photos")
    assert dead.exit_code == 1 and "error[quantization.shared-output]" in dead.output
    assert read_rknn_file("one.rknn").outputs[0].quantizer[0] > 1

    split = convert("one.onnx", "--images", "photos", "--split-outputs")
    assert split.exit_code == 0 and "np.concatenate(outputs[0:2], axis=1)" in split.output
    simulated, own = map(float, re.search(r"is ([\d.]+), against ([\d.]+) before", split.output).groups())
    assert own > 0.99 and simulated == pytest.approx(own, abs=0.01)
    assert [each.shape for each in read_rknn_file("one.rknn").outputs] == [(1, 4, 100), (1, 2, 100)]
    assert Path("one.onnx").read_bytes() == before


@pytest.mark.parametrize("by_rows", [False, True])
def test_no_tensor_of_the_split_graph_holds_both(by_rows):
    import onnx
    import onnxruntime

    from preproc_guard.targets.conversion.splitting import split_outputs

    model, feed = (
        onnx.load(write_detector(by_rows=by_rows)),
        {"x": np.random.default_rng(0).random((1, 3, 320, 320), "f")},
    )
    (whole,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    split_outputs(model, {"x": [1, 3, 320, 320]}, (320, 320))
    onnx.checker.check_model(model)
    parts = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    np.testing.assert_array_equal(np.concatenate(parts, 1 + by_rows), whole)
    assert not {"Concat", "Slice"} & {node.op_type for node in model.graph.node}


def test_an_overflow_names_its_node():
    nodes = [
        ("Conv", ["x", "w"], "large", {}),
        ("Mul", ["large", "large"], "squared", {"name": "norm/square"}),
        ("ReduceMean", ["squared"], "mean", {"axes": [1]}),
        ("Sqrt", ["mean"], "y", {}),
    ]
    save_model(
        "m.onnx", nodes, {"y": (1, 1, 320, 320)}, {"w": np.full((4, 3, 1, 1), 3000, "f")}, (1, 3, 320, 320)
    )
    result = convert("m.onnx")
    assert result.exit_code == 0 and "Float16 overflows at the node norm/square" in result.output, (
        result.output
    )
