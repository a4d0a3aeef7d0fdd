"""`inspect` on AIPP configs, and their parser against protobuf's own."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc_guard.errors import ModelError
from preproc_guard.inspection.aipp_file import AippFile
from preproc_guard.spec.model import CheckSettings
from preproc_guard.targets.aipp.config import read_ops
from preproc_guard.targets.aipp.fields import FIELDS
from preproc_guard.targets.auditing import AuditRequest
from tests.aipp_helpers import CAMERA, MEAN, STD, command, config, crop, each, make_spec, source, yuv

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=100)
PADDED = {"padding": "true", "top_padding_size": 4, **source(96, 60)}
UNIT = each("min_chn", [0] * 3) | each("var_reci_chn", [1 / 255] * 3)


def findings(text, spec=None):
    return AippFile("a.cfg", text).audit(AuditRequest(CheckSettings(), spec, "spec")).findings


def line_of(name, text):
    return next(number for number, line in enumerate(text.split("\n"), 1) if f" {name}:" in line)


@pytest.mark.parametrize(
    ("fields", "code", "severity", "at"),
    [
        (yuv() | source(97, 64), "geometry.aipp-even", "error", "src_image_size_w"),
        (yuv() | source(128, 80) | crop(0, 3), "geometry.aipp-even", "error", "load_start_pos_h"),
        (yuv() | source(128, 80) | crop(0, 0, 95), "geometry.aipp-even", "warning", "crop_size_w"),
        (source(128, 80) | crop(33, 0), "geometry.aipp-crop", "error", "load_start_pos_w"),
        (source(None, None) | crop(0, 0), "geometry.aipp-crop", "error", "crop"),
        ({"mean_chn_1": 116.28}, "normalization.fractional-mean", "error", "mean_chn_1"),
        ({"mean_chn_1": "116.0"}, "normalization.fractional-mean", "error", "mean_chn_1"),
        (each("var_reci_chn", STD), "normalization.reciprocal", "error", "var_reci_chn_0"),
        (each("var_reci_chn", (0.229, 0.224, 0.225)), "normalization.reciprocal", "error", "var_reci_chn_0"),
        (each("var_reci_chn", (4.37, 4.46, 4.44)), "normalization.units", "warning", "var_reci_chn_0"),
        ({"var_reci_chn_2": 0}, "normalization.values", "error", "var_reci_chn_0"),
        ({"rbuv_swap": "true"}, "model.aipp-key", "error", "rbuv_swap"),
        ({"input_format": "BGR888_U8"}, "model.aipp-value", "error", "input_format"),
        ({"input_format": '"RGB888_U8"'}, "model.aipp-value", "warning", "input_format"),
        ({"min_chn_0": -1}, "model.aipp-value", "error", "min_chn_0"),
        ({"crop": "yes"}, "model.aipp-value", "error", "crop"),
        ({"resize": "true"}, "model.aipp-value", "error", "resize"),
        (PADDED | {"top_padding_size": 140}, "model.aipp-value", "error", "top_padding_size"),
        (PADDED | {"padding_value": 114}, "padding.value", "error", "padding_value"),
        ({"crop_size_w": 32}, "model.aipp-idle", "warning", "crop_size_w"),
    ],
)
def test_each_fault_is_named_once_at_its_line(fields, code, severity, at):
    text = config(**fields)
    found = [(each.code, each.severity, each.location) for each in findings(text)]
    assert found == [(code, severity, f"a.cfg:{line_of(at, text)}")]


@pytest.mark.parametrize(
    "text", [config(aipp_mode=None), config() + config(), config().replace("}", "min_chn_0: 1 }")]
)
def test_missing_and_repeated_fields(text):
    assert [each.code for each in findings(text)] == ["model.aipp-key"]


@pytest.mark.parametrize(
    ("fields", "stated", "codes"),
    [
        ({}, {}, []),
        (source(129, 81) | crop(3, 5, 0, 0), {}, []),
        (source(100, 64) | crop(8, 0, 0, 0), {}, ["geometry.aipp-crop"]),
        (source(64, 96), {}, ["model.input"]),
        (each("min_chn", MEAN[::-1]), {}, ["normalization.values"]),
        (each("var_reci_chn", STD), {}, ["normalization.reciprocal"]),
        (each("min_chn", (0.485, 0.456, 0.406)), {}, ["normalization.units"]),
        ({"input_format": "YUV400_U8"}, {}, ["channel-order.gray"]),
        (yuv(), {"source": CAMERA}, []),
        (yuv(), {"source": CAMERA | {"range": "full"}}, ["color-space.range"]),
        (yuv(), {"color": "bgr"}, ["channel-order.swapped"]),
        (
            PADDED | UNIT,
            {"resize": {"fit": "letterbox", "interpolation": "opencv-linear"}, "normalize": {"units": "0-1"}},
            ["padding.value"],
        ),
    ],
)
def test_it_is_held_to_a_spec(fields, stated, codes):
    assert [each.code for each in findings(config(**fields), make_spec(**stated))] == codes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk"])
def test_the_command_reads_any_encoding(tmp_path, encoding):
    text = "# 图像预处理配置\n" + config(mean_chn_0=0.5)
    (tmp_path / "insert_op.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    result = command("inspect", tmp_path / "insert_op.txt", "--json")
    (finding,) = json.loads(result.stdout)["findings"]
    assert result.exit_code == 1
    assert finding["location"].endswith(f"insert_op.txt:{line_of('mean_chn_0', text)}")


def test_the_command_describes_a_config_and_leaves_a_dynamic_one_undecided():
    result = command("inspect", "-", given=config(**yuv("bt709")))
    assert result.exit_code == 0
    assert "from NV12, BT.709, limited range, to RGB" in result.stdout and "ImageNet" in result.stdout
    result = command("inspect", "-", given="aipp_op { aipp_mode: dynamic max_src_image_size: 752640 }")
    assert result.exit_code == 3
    assert "dynamic AIPP" in result.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("aipp_op {\n crop: true\n", "a:1: `aipp_op` is never closed"),
        ("aipp_op {\n aipp_mode:\n crop: true }", "a:2: `aipp_mode` has no value"),
        ("aipp_op {\n crop = true }", "a:2: .*Write `name: value`"),
        ("aipp_op {\n crop\uff1atrue }", "a:2: .*full-width colon"),
        ("aipp_op {\n\n // note\n }", "a:3: .*starts with #"),
        ("aipp_op { min_chn_0: 0,5 }", "found `5`"),
        ("aipp_mode: static", "outside any"),
        ("aipp_ops { }", "Did you mean `aipp_op`"),
        ("# aipp_op { }", "holds no"),
        pytest.param("aipp_op { " + "a: 1 " * 3000, "more than 2000 fields", id="many"),
        pytest.param("aipp_op { }" + " " * 300_000, "larger than the limit", id="large"),
    ],
)
def test_broken_syntax_is_refused_with_its_line(text, message):
    with pytest.raises(ModelError, match=message):
        read_ops(text, "a")


_SPELLINGS = {
    "crop": ["true", "True", "t", "1", "false", "False", "f", "0"],
    "mean_chn_0": ["0", "104", "0x7f", "010"],
    "matrix_r1c1": ["-100", "298", "-0x10"],
    "min_chn_0": ["0", "1.", ".5", "127.5f", "3.90625e-3", "1E2"],
    "related_input_name": ['"data"', "'a # b'", '""'],
    "aipp_mode": ["static", "dynamic", "1"],
}


@st.composite
def spelt(draw):
    gaps = st.sampled_from([" ", "\t", "\n", "  # crop: true } 均值\n"])
    text = draw(st.sampled_from(["aipp_op {", "aipp_op:{", "# x\naipp_op\n{"]))
    for name in draw(st.lists(st.sampled_from(sorted(_SPELLINGS)), unique=True)):
        colon, value = draw(st.sampled_from([":", " : ", " :"])), draw(st.sampled_from(_SPELLINGS[name]))
        text += f"{draw(gaps)}{name}{colon}{value}{draw(st.sampled_from(['', ',']))}"
    return f"{text}{draw(gaps)}}}"


@pytest.mark.extras
def test_values_are_read_as_protobuf_reads_them():
    from google.protobuf import descriptor_pb2, message_factory, text_format

    file = descriptor_pb2.FileDescriptorProto(name="aipp.proto")
    op = file.message_type.add(name="Op")
    modes = op.enum_type.add(name="Mode")
    for number, name in enumerate(["undefined", "static", "dynamic"]):
        modes.value.add(name=name, number=number)
    kinds = ("BOOL", "INT32", "INT32", "FLOAT", "STRING", "ENUM")
    for number, (name, kind) in enumerate(zip(_SPELLINGS, kinds, strict=True), 1):
        op.field.add(name=name, number=number, type=f"TYPE_{kind}", label="LABEL_OPTIONAL")
    op.field[-1].type_name = ".Op.Mode"
    file.message_type.add(name="Ops").field.add(name="aipp_op", number=1, type_name=".Op", label=3, type=11)
    message = message_factory.GetMessages([file])["Ops"]

    @SEEDED
    @given(spelt())
    def agree(text):
        theirs = {
            field.name: value for field, value in text_format.Parse(text, message()).aipp_op[0].ListFields()
        }
        if "aipp_mode" in theirs:
            theirs["aipp_mode"] = modes.value[theirs["aipp_mode"]].name
        assert read_ops(text, "a")[0].values == theirs

    agree()


_VALUES = [
    "0",
    "1",
    "-3",
    "7",
    "0.5",
    "4097",
    "1e300",
    "1e999",
    "nan",
    "true",
    "YUV420SP_U8",
    "[1, 2]",
    '"x"',
]


@SEEDED
@given(
    st.dictionaries(st.sampled_from(sorted(FIELDS)), st.sampled_from(_VALUES), max_size=8),
    st.sampled_from([{}, yuv(), PADDED, crop(2, 2)]),
    st.booleans(),
)
def test_any_values_give_a_report_whose_findings_have_lines(fields, base, has_spec):
    file = AippFile("a.cfg", config(**base | fields))
    report = file.audit(AuditRequest(CheckSettings(), make_spec() if has_spec else None, "spec"))
    assert next(file.rows(None)) and list(file.rows(None))
    assert all(finding.location.removeprefix("a.cfg:").isdigit() for finding in report.findings)


@SEEDED
@given(st.integers(0, 200), st.integers(0, 9), st.text("{}<>[]:,;#\"'-= \n\x1ba0", max_size=4))
def test_damaged_text_is_read_or_refused_with_the_files_name(start, length, insert):
    text = config()
    try:
        assert read_ops(text[:start] + insert + text[start + length :], "a.cfg")
    except ModelError as error:
        assert str(error).startswith("a.cfg") and str(error).isprintable()
