"""Written specs, the `rknn.config` line, the presets' text, the schema and the manual's page."""

import ast
import json
import re

import jsonschema
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc_guard.errors import SpecError
from preproc_guard.spec.loading import load_spec, parse_spec, preset_description, preset_names, preset_text
from preproc_guard.spec.model import CheckSettings, Normalize, Rknn, Spec
from preproc_guard.spec.platforms import PLATFORMS
from preproc_guard.spec.recipes.processors import DEFAULTS
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.spec.resize import Resize
from preproc_guard.spec.schema import spec_schema
from preproc_guard.spec.writing import rknn_config_line, spec_to_yaml
from tests import ROOT
from tests.spec_strategies import specs

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
DOCS = ROOT / "docs"
SCHEMA = jsonschema.Draft202012Validator(spec_schema())


@seeded
@given(specs())
def test_a_written_spec_reads_back_exactly(spec):
    text = spec_to_yaml(spec)
    assert parse_spec(text) == spec
    assert Spec.model_validate(yaml.safe_load(text)) == spec
    SCHEMA.validate(yaml.safe_load(text))


@seeded
@given(st.lists(st.text() | st.text("a:# \n\r\x85\u2028\x1b\0\udc80"), max_size=3))
def test_a_header_stays_a_comment(header):
    spec = load_spec("vit")
    text = spec_to_yaml(spec, header)
    assert yaml.safe_load(text.encode()) == yaml.safe_load(spec_to_yaml(spec))
    assert parse_spec(text) == spec


def test_only_resize_fields_that_matter_are_written():
    text = spec_to_yaml(load_spec("yolov8"), ["one\ntwo", "模型"])
    assert text.startswith("# one\n# two\n# 模型\nversion: 1\n")
    assert yaml.safe_load(text)["resize"] == {"fit": "letterbox", "interpolation": "opencv-linear"}


@pytest.mark.parametrize(("units", "value", "in_pixels"), [("0-255", 0.5, 0.5), ("0-1", 100, 25500)])
def test_odd_constants_are_written_so_that_they_load(units, value, in_pixels):
    spec = load_spec("vit").model_copy(update={"normalize": Normalize(units=units, mean=value, std=value)})
    again = parse_spec(spec_to_yaml(spec))
    assert again.mean_values == again.std_values == (in_pixels,) * 3


def test_the_config_line_is_python_source():
    config = {
        "mean_values": [[123.675, np.float32(0.5), 0.0]],
        "std_values": [[255.0, 1e-05, np.float64(57.375)]],
        "target_platform": "rk3588",
        "quant_img_RGB2BGR": False,
        "custom_string": 'a "b"\n\\',
    }
    line = rknn_config_line(config)
    assert line.startswith("rknn.config(mean_values=[[123.675, 0.5, 0.0]], std_values=[[255.0, ")
    call = ast.parse(line, mode="eval").body
    assert {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords} == config


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_is_plain_yaml_with_a_description(name):
    values = yaml.safe_load(preset_text(name))
    SCHEMA.validate(values)
    assert load_spec(name) == Spec.model_validate(values)
    assert re.fullmatch(r"\w.{20,105}\.", preset_description(name))


def test_a_preset_is_named_and_never_a_path():
    with pytest.raises(SpecError, match="no preset named"):
        preset_text("../specs/vit")


@pytest.mark.parametrize(
    "change", [{"size": [224, 224]}, {"colour": "rgb"}, {"normalize": {"units": "0-1", "std": 0}}]
)
def test_the_schema_refuses_mistakes(change):
    assert not SCHEMA.is_valid(yaml.safe_load(preset_text("vit")) | change)


def test_the_published_schema_is_current():
    assert json.loads((DOCS / "spec.schema.json").read_text()) == spec_schema(), "Run `make docs`."


def test_the_manual_covers_every_name_and_its_examples_load():
    page = (DOCS / "spec.md").read_text(encoding="utf-8")
    fields = [name for part in (Spec, Resize, Normalize, Rknn, CheckSettings) for name in part.model_fields]
    names = [*fields, *preset_names(), *RESAMPLERS, *PLATFORMS, *DEFAULTS]
    assert [name for name in names if not re.search(rf"[`.]{name}`", page)] == []
    examples = re.findall(r"(?s)```yaml\n(.*?)```", page)
    assert [parse_spec(example).size.height for example in examples] == [224, 28]
