"""What `inspect` says of outputs. tests/targets/test_split_outputs.py has the real toolkit's files."""

import json

import pytest
from typer.testing import CliRunner

from preproc_guard.cli.main import app
from tests.outputs_helpers import write_rknn

NINE = [((c, n, n), (0, 1) if c < 64 else (-5, 20)) for n in (40, 20, 10) for c in (64, 3, 1)]


def inspect(*arguments, **more):
    result = CliRunner().invoke(app, ["inspect", *arguments, "--json"], **more)
    report = json.loads(result.stdout)
    return result.exit_code, [each["code"] for each in report["findings"]], report


@pytest.mark.parametrize(
    ("outputs", "status", "found"),
    [
        ([((84, 2100), (-0.1, 323))], 1, ["quantization.shared-output"]),
        ([((6300, 7), (0, 330))], 1, ["quantization.shared-output"]),
        ([((300, 6), (-4, 330))], 1, ["quantization.shared-output"]),
        ([((84, 2100), (0, 1.01))], 0, []),
        ([((4, 2100), (0, 323)), ((80, 2100), (0, 0.9))], 0, []),
        (NINE, 0, []),
        ([*NINE[:7], ((3, 10, 10), (0, 0.2)), NINE[8]], 0, ["quantization.score-range"]),
        ([((1000,), (-9, 30))], 0, []),
        # A transformer's tokens, and a feature map, with as many rows as a grid has cells.
        ([((400, 384), (-31, 44))], 0, []),
        ([((400, 384), (-170, 210))], 0, []),
        ([((400, 384), (-40, 400))], 0, []),
        ([((100, 10, 10), (0, 255))], 0, []),
        # A depth map, and an embedding.
        ([((100, 100), (0, 900))], 0, []),
        ([((512,), (0, 0.3))], 0, []),
    ],
)
def test_ruined_scores_are_named(outputs, status, found, tmp_path):
    write_rknn(outputs, name=tmp_path / "m.rknn")
    assert inspect(str(tmp_path / "m.rknn"))[:2] == (status, found)
    assert inspect(str(tmp_path / "m.rknn"), "--allow", "quantization")[:2] == (0, found)


def test_a_log_shows_it_too():
    log = """input tensors:
      index=0, name=images, dims=[1, 640, 640, 3], fmt=NHWC, type=INT8, zp=-128, scale=0.003922
    output tensors:
      index=0, name=output0, dims=[1, 84, 8400], type=INT8, qnt_type=AFFINE, zp=-128, scale=2.521569"""
    status, found, report = inspect("-", input=log)
    assert (status, found) == (1, ["quantization.shared-output"])
    assert (report["outputs"][0]["step"], report["outputs"][0]["zero_point"]) == (
        pytest.approx(2.521569),
        -128,
    )
