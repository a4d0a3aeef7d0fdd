"""Calibration findings and disagreeing sources, held to models and harm from the real toolkit."""

import functools
import json
import re
from contextlib import closing

import cv2
import numpy as np
import pytest

import preproc_guard
from preproc_guard.api.diagnose import CheckRequest, diagnose
from preproc_guard.findings.collector import Collector, NotChecked, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.sides.resolve import open_side
from preproc_guard.spec.model import CheckSettings
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.targets.rknn.model_file import read_rknn_file
from preproc_guard.targets.rknn.stage import NpuStage
from tests.quantized_builds import HEIGHT, IMAGENET, NONE, RAMP, UNIT, WIDTH, built, simulated

pytestmark = pytest.mark.extras


def pixels(path, fit="stretch", order="rgb"):
    image = cv2.imread(str(path))[..., :: -1 if order == "rgb" else 1]
    if fit == "stretch":
        return cv2.resize(image, (WIDTH, HEIGHT))
    if fit == "crop":
        return cv2.resize(image, (WIDTH + 16, HEIGHT + 12))[6:-6, 8:-8]
    ratio = min(HEIGHT / image.shape[0], WIDTH / image.shape[1])
    width, height = (max(round(side * ratio), 1) for side in image.shape[1::-1])
    top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
    canvas = np.full((HEIGHT, WIDTH, 3), 114, np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(image, (width, height))
    return canvas


def side(constants=None, **steps):
    def prepare(path):
        image = pixels(path, **steps)[None]
        return np.float32((image - np.array(constants[0])) / constants[1]) if constants else image

    return prepare


def check(model, trained, host=None, **flags):
    return preproc_guard.check(
        train=side(trained), deploy=side(host), rknn=built() / f"{model}.rknn", **flags
    )


def codes(findings):
    return [(each.code, each.severity) for each in findings]


@functools.cache
def compared(fit="stretch", order="rgb", host_scales=False, deployed=None):
    steps = {"fit": fit, "order": order}
    deploy = side(UNIT if host_scales else None, **{**steps, **dict([deployed] if deployed else [])})
    with closing(open_side(side(UNIT, **steps), "train")) as a, closing(open_side(deploy, "deploy")) as b:
        npu = stage(NONE if host_scales else UNIT)
        return diagnose(CheckRequest({"train": a, "deploy": b}, CheckSettings(), facts=ModelFacts(npu))).pair


def stage(constants, source="convert.py"):
    return NpuStage(*map(tuple, constants), source)


def conversion(name, constants=UNIT, **more):
    listing = built() / f"{name}.txt"
    samples = tuple(built() / line.split()[0] for line in listing.read_text().splitlines())
    locations = {"config_location": "convert.py:3", "build_location": "convert.py:5"}
    return Conversion(stage(constants), True, listing, samples, **locations, **more)


def found(given, file=None, **sides):
    model = read_rknn_file(built() / f"{file}.rknn") if file else None
    return Collector(*ModelFacts(None, model, given).judge(compared(**sides))).of(Finding)


def test_floats_fed_to_a_model_calibrated_on_jpeg_files_collapse():
    report = check("none", UNIT, UNIT)
    assert (report.verdict, codes(report.findings)) == ("mismatch", [("calibration.range", "error")])
    seen = simulated("none", "scaled")
    assert f"uses {len(np.unique(seen))} of the 256 int8 steps" in report.findings[0].evidence
    assert report.findings[0].size.mean == pytest.approx(np.abs(seen * 255 - RAMP).mean(), rel=0.02)


@pytest.mark.parametrize("model", ["none-float", "none-scaled"])
def test_the_same_floats_suit_a_float_build_and_one_calibrated_alike(model):
    assert np.abs(simulated(model, "scaled") * 255 - RAMP).max() < 1
    assert check(model, UNIT, UNIT).findings == ()


def test_an_int16_input_has_more_steps_to_spare():
    assert np.abs(simulated("none-int16", "scaled") * 255 - RAMP).max() < 2
    assert check("none-int16", UNIT, UNIT).verdict == "match"


@pytest.mark.parametrize(
    ("model", "trained", "severity"),
    [
        ("imagenet-twice", IMAGENET, "error"),
        ("unit-twice", UNIT, "error"),
        ("none-scaled", NONE, "error"),
        ("unit-dark", UNIT, "warning"),
    ],
)
def test_the_clipping_that_is_reported_is_the_simulators(model, trained, severity):
    (finding,) = check(model, trained).findings
    assert (finding.code, finding.severity) == ("calibration.range", severity)
    mean, std = (np.reshape(values, (3, 1, 1)) for values in trained)
    errors = np.abs(simulated(model, "pixels") * std + mean - RAMP)
    assert finding.size.mean == pytest.approx(errors.mean(), rel=0.02)
    assert int(re.search(r"(\d+)% of the grey", finding.evidence)[1]) / 100 == pytest.approx(
        np.mean(errors > 1), abs=0.02
    )


@pytest.mark.parametrize("model", ["imagenet", "imagenet-photo"])
def test_ordinary_photos_give_nothing(model):
    report = check(model, IMAGENET)
    assert report.findings == ()
    assert any("calibration samples" in gap for gap in report.not_checked)


@pytest.mark.parametrize(
    ("model", "trained", "host", "code"),
    [
        ("imagenet", IMAGENET, IMAGENET, "normalization.double"),
        ("imagenet-01", IMAGENET, None, "normalization.units"),
        ("none", IMAGENET, UNIT, "normalization.missing"),
        ("none-scaled", UNIT, None, "normalization.missing"),
        ("half", IMAGENET, None, "normalization.values"),
    ],
)
def test_wrong_constants_are_not_also_a_calibration_fault(model, trained, host, code):
    assert codes(check(model, trained, host).findings) == [(code, "error")]


def test_wrong_constants_and_wrong_samples_are_two_faults():
    assert {each.family for each in check("unit-twice", IMAGENET).findings} == {
        "normalization",
        "calibration",
    }


def test_calibration_is_listed_as_not_checked_when_nothing_shows_it():
    assert [gap.topic for gap in Collector(*ModelFacts().judge(compared())).of(NotChecked)] == [
        Topic.CALIBRATION
    ]


def test_raw_photos_for_a_letterboxed_model_warn_and_lose_the_pad():
    (finding,) = found(conversion("raw"), fit="letterbox")
    assert (finding.code, finding.severity, finding.location) == (
        "calibration.geometry",
        "warning",
        "convert.py:5",
    )
    # These photos are darker than the pad, which only a letterboxed sample shows to the toolkit.
    pad = RAMP == 114
    assert np.abs(simulated("unit-letterboxed", "pixels")[pad] * 255 - 114).max() < 1
    assert np.abs(simulated("unit-stretched", "pixels")[pad] * 255 - 114).min() > 20


@pytest.mark.parametrize(
    ("samples", "sides", "expected"),
    [
        ("full", {"fit": "letterbox"}, []),
        ("large-photos", {"fit": "letterbox"}, []),
        ("pixels", {"fit": "letterbox"}, []),
        ("raw", {}, []),
        ("raw", {"fit": "letterbox", "deployed": ("fit", "stretch")}, [("calibration.geometry", "warning")]),
        ("large-photos", {"fit": "crop"}, [("calibration.geometry", "warning")]),
        ("full", {"order": "bgr"}, [("calibration.channel-order", "warning")]),
        ("full", {"order": "bgr", "deployed": ("order", "rgb")}, [("calibration.channel-order", "warning")]),
        ("pixels", {"order": "bgr"}, []),
        ("scaled", {}, [("calibration.range", "error")]),
        ("dark", {}, [("calibration.range", "warning")]),
        ("reshaped", {}, [("calibration.samples", "warning")]),
        ("one", {}, [("calibration.count", "warning")]),
    ],
)
def test_samples(samples, sides, expected):
    assert codes(found(conversion(samples), **sides)) == expected


def test_the_bgr_setting_must_follow_the_model():
    red, swapped = (read_rknn_file(built() / f"{name}.rknn").inputs[0] for name in ("red", "red-bgr"))
    assert (red.calibrated_max, swapped.calibrated_max) == (1, 0.5)
    in_bgr = conversion("full", calibrates_in_bgr=True)
    assert found(in_bgr, order="bgr") == []
    assert [(each.code, each.location) for each in found(in_bgr)] == [
        ("calibration.channel-order", "convert.py:3")
    ]


@pytest.mark.parametrize("file", [None, "none"])
def test_host_scaling_with_image_samples_is_one_finding_however_many_sources_show_it(file):
    (finding,) = found(conversion("jpeg", NONE), file, host_scales=True)
    assert (finding.code, finding.severity, finding.location) == (
        "calibration.range",
        "error",
        "convert.py:5",
    )
    assert found(conversion("scaled", NONE), host_scales=True) == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("missing", "gone.png"),
        ("spaced", "a space"),
        ("empty", "no samples"),
        ("webp", ".webp"),
        ("junk", "junk.jpg"),
        ("nhwc", "(1, 48, 64, 3)"),
        ("large", "(1, 3, 48, 128)"),
    ],
)
def test_each_list_that_the_toolkit_refuses_is_reported(name, words):
    assert name in json.loads((built() / "refused.json").read_text())
    (finding,) = found(conversion(name), "unit")
    assert (finding.family, finding.severity) == ("calibration", "warning" if name == "missing" else "error")
    assert words in finding.observed


def test_a_float_conversion_has_no_calibration():
    facts = ModelFacts(None, None, Conversion(stage(UNIT), quantized=False))
    entries = Collector(*facts.judge(compared()))
    assert not entries.of(Finding) and Topic.CALIBRATION not in [gap.topic for gap in entries.of(NotChecked)]


def test_each_disagreement_between_sources_is_reported_once():
    file, flags = read_rknn_file(built() / "imagenet.rknn"), stage(UNIT, "flags")
    (finding,) = Collector(*ModelFacts(flags, file, conversion("full")).judge(compared())).of(Finding)
    assert (finding.code, finding.location) == ("normalization.conflict", "convert.py:3")
    assert "flags and convert.py" in finding.summary and "imagenet.rknn" in finding.summary
    three = Collector(*ModelFacts(flags, file, conversion("full", NONE)).judge(compared())).of(Finding)
    assert codes(three) == [("normalization.conflict", "warning")] * 3


def test_a_spec_that_stands_in_for_deployment_is_no_rival_source():
    assert [each.code for each in preproc_guard.check("vit", mean_values=[0]).findings] == [
        "normalization.missing"
    ]


def test_a_channels_last_model_that_was_misread():
    assert codes(check("nhwc", UNIT, UNIT).findings) == [("model.layout", "error")]
