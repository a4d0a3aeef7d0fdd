"""`emit --to aipp`: what it writes passes `check`, and lints clean."""

import re

import numpy as np
import pytest

import preproc_guard
from preproc_guard.codegen.aipp import generate
from preproc_guard.errors import SpecError
from preproc_guard.spec.loading import preset_names
from tests.aipp_helpers import CAMERA, TO_RGB, checked, command, make_spec

CUT = {"fit": "crop", "rescale": False}
GRAY = {"color": "gray", "normalize": {"units": "0-1", "mean": 0.1307, "std": 0.3081}}


def emitted(spec):
    return generate(spec, name="a")["a.cfg"]


def fields_of(text):
    return dict(re.findall(r"^ +(\w+): (\S+)$", text, re.MULTILINE))


@pytest.mark.parametrize("preset", preset_names())
def test_a_presets_config_passes_check_and_the_lint(tmp_path, preset):
    spec = preproc_guard.load(preset).spec
    report = checked(tmp_path, emitted(spec), spec=spec)
    # Their pad of 127.5 does not fit uint8.
    expected = ["padding.value"] if preset in ("ppocr-rec", "deeplabv3-upstream") else []
    assert (report.verdict, [finding.code for finding in report.findings]) == ("match", expected)
    for flags in ([], ["--spec", preset]):
        assert command("inspect", tmp_path / "aipp.cfg", "--strict", *flags).exit_code == 0


@pytest.mark.parametrize(
    ("fields", "input_format", "crops"),
    [
        (GRAY, "YUV400_U8", False),
        ({"color": "bgr", "rknn": {"normalize_on": "host"}}, "RGB888_U8", False),
        ({"resize": {"fit": "stretch", "interpolation": "torch-bilinear"}}, "RGB888_U8", False),
        ({"source": CAMERA | {"format": "nv21"}, "color": "bgr"}, "YUV420SP_U8", False),
        ({"source": CAMERA, **GRAY}, "YUV420SP_U8", False),
        ({"source": CAMERA | {"stride": {"width": 384, "height": 192}}, "resize": CUT}, "YUV420SP_U8", True),
        ({"source": CAMERA | {"matrix": "bt709"}, "resize": CUT, **GRAY}, "YUV420SP_U8", True),
        ({"source": CAMERA, "resize": CUT, "size": {"height": 66, "width": 96}}, "YUV420SP_U8", False),
        ({"source": CAMERA, "size": {"height": 65, "width": 65}}, "RGB888_U8", False),
    ],
)
def test_other_specs_pass_too(tmp_path, fields, input_format, crops):
    spec = make_spec(**fields)
    text = emitted(spec)
    assert (fields_of(text)["input_format"], "crop" in fields_of(text)) == (input_format, crops)
    report = checked(tmp_path, text, spec=spec)
    assert (report.verdict, report.findings) == ("match", ())
    assert command("inspect", tmp_path / "aipp.cfg", "--strict").exit_code == 0


@pytest.mark.parametrize(("standard", "levels"), TO_RGB)
def test_the_matrices_are_those_of_huaweis_guide(standard, levels):
    fields = fields_of(emitted(make_spec(source=CAMERA | {"matrix": standard, "range": levels})))
    assert tuple(int(value) for name, value in fields.items() if "matrix" in name) == TO_RGB[standard, levels]
    assert fields["input_bias_0"] == ("16" if levels == "limited" else "0")


def test_a_mean_is_split_within_both_ranges():
    spec = make_spec(normalize={"units": "0-255", "mean": [123.675, 0.25, 300.5], "std": 2})
    fields = fields_of(emitted(spec))
    assert [int(fields[f"mean_chn_{index}"]) for index in range(3)] == [123, 0, 255]
    assert np.allclose([float(fields[f"min_chn_{index}"]) for index in range(3)], [0.675, 0.25, 45.5])


@pytest.mark.parametrize(
    "fields",
    [
        {"normalize": {"units": "0-255", "mean": -1}},
        {"normalize": {"units": "0-255", "std": 1e5}},
        {"size": {"height": 64, "width": 5000}},
    ],
)
def test_what_aipp_cannot_hold_is_refused(fields):
    with pytest.raises(SpecError, match="AIPP"):
        emitted(make_spec(**fields))


def test_the_command_says_what_stays_on_the_host(tmp_path):
    words = ("emit", "yolov8", "--to", "aipp", "-o", tmp_path / "yolo.aippconfig")
    result = command(*words)
    assert result.exit_code == 0
    assert "stay on the host" in result.stdout and "letterbox" in result.stdout
    assert "letterbox" in (tmp_path / "yolo.aippconfig").read_text()
    assert command(*words, "--check").exit_code == 0
