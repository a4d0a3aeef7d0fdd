"""RGA's documented limits, and what is reported of a resampler that matches no known one."""

import json
import re

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from preproc_guard.spec.loading import preset_text
from tests.pipelines import as_train, check_steps, errors, pillow_resize, read, stretch


def rga(*arguments):
    result = CliRunner().invoke(app, ["rga", *map(str, arguments), "--json"])
    findings = json.loads(result.stdout)["findings"] if result.exit_code != 2 else []
    return result.exit_code, {finding["code"]: finding for finding in findings}


def test_full_hd_fits_a_detector():
    assert rga("yolov8", "--source-size", "1920x1080") == (0, {})


def test_the_rk3588_is_stricter_about_strides(tmp_path):
    code, findings = rga("yolov8", "--source-size", "1000x750")
    assert (code, list(findings)) == (1, ["stride.rga"])
    assert "992 or 1008" in findings["stride.rga"]["fix"]
    (tmp_path / "spec.yaml").write_text(preset_text("yolov8").replace("rk3588", "rk3568"))
    assert rga(tmp_path / "spec.yaml", "--source-size", "1000x750") == (0, {})


@pytest.mark.parametrize(("source", "severity"), [("1920x1080", "warning"), ("3840x2160", "error")])
def test_the_source_suggested_for_a_steep_scale_fits(source, severity):
    finding = rga("vit", "--source-size", source)[1]["geometry.rga-scale"]
    assert finding["severity"] == severity
    assert rga("vit", "--source-size", re.search(r"\d+x\d+", finding["fix"])[0]) == (0, {})


def test_an_odd_crop_of_a_frame_is_a_warning(tmp_path):
    source = "source: {format: nv12, size: {width: 1920, height: 1080}}\n"
    (tmp_path / "spec.yaml").write_text(preset_text("imagenet") + source)
    code, findings = rga(tmp_path / "spec.yaml")
    assert (code, list(findings)) == (0, ["geometry.rga-even"])


@pytest.mark.parametrize(
    ("platform", "source", "outcome"),
    [
        ("rk3568", "8200x4000", (1, ["geometry.rga-size"])),
        ("rv1103b", "3840x2160", (1, ["geometry.rga-size"])),
        ("rv1106", "3840x2160", (0, [])),
        ("rv1126b", "1920x1080", (3, [])),
    ],
)
def test_each_chip_has_its_own_largest_source_or_none_that_is_known(tmp_path, platform, source, outcome):
    (tmp_path / "spec.yaml").write_text(preset_text("yolov8").replace("rk3588", platform))
    code, findings = rga(tmp_path / "spec.yaml", "--source-size", source)
    assert (code, list(findings)) == outcome


def test_rga_lists_no_bt709_at_full_range(tmp_path):
    source = "source: {format: nv12, size: {width: 1920, height: 1080}, matrix: bt709, range: full}\n"
    (tmp_path / "spec.yaml").write_text(preset_text("yolov8") + source)
    assert list(rga(tmp_path / "spec.yaml")[1]) == ["color-space.rga"]


def test_a_source_is_needed():
    assert rga("yolov8")[0] == 2


def averaging_late(image, size=(160, 120)):
    """A box as wide as the ratio, that starts at the sample instead of centring on it."""
    width, height = (
        max(round(side / wanted), 1) for side, wanted in zip(image.shape[1::-1], size, strict=True)
    )
    return cv2.resize(cv2.blur(image, (width, height), anchor=(0, 0)), size, interpolation=cv2.INTER_LINEAR)


def test_an_unknown_resampler_is_described():
    report = check_steps(lambda image: stretch(image, size=(160, 120)), averaging_late)
    (finding,) = (each for each in report.findings if each.severity == "error")
    assert finding.code == "interpolation.unknown"
    assert "nearest known" in finding.evidence
    assert "--allow interpolation.unknown" in finding.fix
    kernel = report.sides["deploy"].kernel
    assert kernel.source == (1829, 1031)
    assert kernel.width == pytest.approx(11, abs=1)
    assert kernel.shift == pytest.approx(5, abs=0.3)


def test_a_known_kernels_measured_shape_is_its_own():
    report = check_steps(lambda image: pillow_resize(image, 160, 120), lambda i: stretch(i, size=(160, 120)))
    assert report.sides["train"].kernel.width == pytest.approx(1829 / 160, abs=0.7)
    assert report.sides["deploy"].kernel.width == pytest.approx(1, abs=0.15)


def test_a_filter_in_dumps_is_not_blamed_on_the_resampler(tmp_path, request):
    for probe in (request.config.rootpath / "probes").glob("*.png"):
        np.save(tmp_path / probe.stem, cv2.GaussianBlur(stretch(read(probe)), (3, 3), 0)[None])
    assert errors(preproc_guard.check(train=as_train(stretch), deploy=str(tmp_path))) == ["unexplained"]
