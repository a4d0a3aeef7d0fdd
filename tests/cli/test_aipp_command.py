"""`check --aipp` from the command line and from Python, and the example."""

import shutil

import pytest

import preproc_guard
from preproc_guard.errors import PreprocGuardError
from tests import ROOT
from tests.aipp_helpers import command
from tests.project.test_manual import run_commands

EXAMPLE = ROOT / "examples" / "aipp"


def test_the_example_runs_as_its_page_says(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "aipp")
    linted, faulty, mended, _, emitted = run_commands("examples/aipp/README.md", tmp_path / "aipp")
    assert "error[normalization.reciprocal]" in linted and "channel-order" not in linted
    assert "faulty.cfg:7" in faulty and "rbuv_swap_switch: true" in faulty and "rknn.config" not in faulty
    assert "match: no findings" in mended and "match: no findings" in emitted


@pytest.mark.parametrize(
    "flags", [["--rknn", "m.rknn"], ["--convert", "python c.py"], ["--mean-values", "0"], ["--simulate"]]
)
def test_a_second_npu_stage_is_refused(flags):
    result = command("check", "yolov8", "--aipp", EXAMPLE / "mended.cfg", *flags)
    assert "--aipp" in str(result.exception) + result.stderr
    assert flags[0] in str(result.exception) + result.stderr


def test_python_takes_it_too(tmp_path):
    (tmp_path / "a.cfg").write_text("aipp_op { aipp_mode: dynamic max_src_image_size: 752640 }")
    with pytest.raises(PreprocGuardError, match="dynamic AIPP"):
        preproc_guard.check("yolov8", aipp=tmp_path / "a.cfg")
