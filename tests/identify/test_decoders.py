"""The benchmark's plain decoders: each fault once, and each head and style without one."""

import pytest

import preproc_guard
from benchmarks.decoding.cases import FAULTS, HEADS, STYLES, draw_case
from preproc_guard.reports.html.rendering import check_page
from tests.outputs_helpers import codes, way_back

SMALL = {"size": (320, 320), "has_onnx": False, "loops": False, "classes": 3}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("index", "fault"), list(enumerate(FAULTS)))
def test_a_fault_is_named_alone(index, fault, tmp_path):
    case = draw_case(0, index, fault=fault, most=100, **SMALL)
    assert codes(way_back(**case.write(tmp_path))) == case.truth


@pytest.mark.parametrize(("index", "head", "style"), list(zip(range(7), HEADS, STYLES, strict=True)))
def test_a_right_decoder_passes(index, head, style, tmp_path):
    case = draw_case(0, index, fault=None, head=head, style=style, **SMALL | {"loops": index % 2})
    report = way_back(**case.write(tmp_path))
    assert (report.verdict, report.findings) == ("match", ())
    assert any("boxes come back to the source" in each for each in report.checked)


@pytest.mark.parametrize("settings", [{"threshold": 0.99}, {"most": 1}, {"threshold": 0.0001}])
def test_no_threshold_or_limit_is_a_fault(settings, tmp_path):
    case = draw_case(0, 0, fault=None, head="yolov8", style="source", **SMALL, **settings)
    report = way_back(**case.write(tmp_path))
    assert (report.verdict, report.findings) == ("match", ())


def test_a_whole_check_states_the_error_and_draws_it(tmp_path):
    case = draw_case(0, 0, fault="pad-kept", head="yolov8", style="source", clips=False, most=9, **SMALL)
    arguments = case.write(tmp_path) | {"source_size": "1920x1080"}
    report = preproc_guard.check(**arguments)
    (finding,) = report.findings
    assert (finding.code, finding.at_source_size) == ("mapping.pad", "shown")
    assert finding.box_shift_px == pytest.approx((1920 - 1080) / 2, abs=2)
    assert "pad-kept" in (tmp_path / "app.py").read_text().splitlines()[int(finding.location[7:]) - 1]
    page, pictures = check_page(report), report.outputs.pictures
    assert page.count('<rect class="object"') == sum(len(each.planted) for each in pictures) > 0
    assert page.count('<rect class="reported"') == sum(len(each.seen) for each in pictures)

    plain = preproc_guard.check(**arguments | {"outputs": False})
    assert plain.verdict == "match" and "--outputs" in plain.next_steps[-1] and plain.outputs is None


@pytest.mark.extras
@pytest.mark.parametrize(
    ("fault", "logits"), [("sigmoid-twice", False), ("sigmoid-missing", True), (None, True)]
)
def test_the_onnx_model_says_whether_it_holds_the_sigmoid(fault, logits, tmp_path):
    case = draw_case(0, 0, fault=fault, head="yolov5", logits=logits, most=9, **SMALL | {"has_onnx": True})
    assert codes(way_back(**case.write(tmp_path))) == case.truth
