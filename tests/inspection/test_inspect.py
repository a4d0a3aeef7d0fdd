"""`preproc-guard inspect`, on files and quantisation figures from the real toolkit."""

import json

import pytest
import yaml
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from tests.quantized_builds import HEIGHT, IMAGENET, NONE, UNIT, WIDTH, built, quantization

HALF = ([127.5] * 3, [127.5] * 3)
LINE = (
    "  index=0, name={name}, n_dims=4, dims=[1, {h}, {w}, 3], fmt=NHWC, type={kind}, qnt_type=AFFINE, "
    "zp={zp}, scale={scale:f}\n"
)


def run(*arguments, given=None):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], input=given)


def verdict(*arguments, given=None):
    result = run(*arguments, "--json", given=given)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.exit_code == {"match": 0, "mismatch": 1, "inconclusive": 3}[report["verdict"]]
    return [report["verdict"], *(each["code"] for each in report["findings"])]


def line(scale=0.018658, zp=-14, kind="INT8", name="x", h=HEIGHT, w=WIDTH):
    return LINE.format(scale=scale, zp=zp, kind=kind, name=name, h=h, w=w)


def model(name):
    return built() / f"{name}.rknn"


@pytest.fixture
def spec(tmp_path):
    def write(constants, on="npu", **fields):
        document = {
            "version": 1,
            "size": {"height": HEIGHT, "width": WIDTH},
            "color": "rgb",
            "resize": {"fit": "stretch", "interpolation": "opencv-linear"},
            "normalize": {"units": "0-255", "mean": constants[0], "std": constants[1]},
            "rknn": {"normalize_on": on},
        }
        (tmp_path / "spec.yaml").write_text(yaml.safe_dump({**document, **fields}))
        return tmp_path / "spec.yaml"

    return write


@pytest.mark.extras
def test_a_model_is_described():
    result = run(model("imagenet"))
    assert result.exit_code == 0
    for words in ("rk3588", "[1, 3, 48, 64]", "123.675", "57.375", "-2.118 to 2.64", "uint8 (1, 48, 64, 3)"):
        assert words in result.stdout
    assert "v1 \\x1b[31m" in result.stdout
    described = json.loads(run("-", "--json", given=model("imagenet").read_bytes()).stdout)
    (only,) = described["inputs"]
    assert (described["schema"], described["kind"], described["file"]) == (1, "rknn", "standard input")
    assert (only["mean_values"], only["std_values"], only["quantized_type"]) == (*IMAGENET, "int8")


@pytest.mark.extras
@pytest.mark.parametrize(
    ("name", "words"),
    [("none-scaled", "from about 0 to 1"), ("none-float", "on the host"), ("nhwc", "took its height")],
)
def test_what_to_feed_follows_the_model(name, words):
    assert words in json.loads(run(model(name), "--json").stdout)["inputs"][0]["feed"]


@pytest.mark.extras
@pytest.mark.parametrize(
    ("name", "constants", "on", "from_file", "from_log"),
    [
        ("imagenet", IMAGENET, "npu", ["match"], None),
        ("unit", UNIT, "npu", ["match"], None),
        ("none", NONE, "npu", ["match"], None),
        ("imagenet", HALF, "npu", ["mismatch", "normalization.values"], None),
        ("half", IMAGENET, "npu", ["mismatch", "normalization.values"], None),
        ("unit", HALF, "npu", ["mismatch", "normalization.values"], None),
        ("none", IMAGENET, "npu", ["mismatch", "normalization.missing"], None),
        ("none", UNIT, "npu", ["mismatch", "normalization.missing"], None),
        ("imagenet-01", IMAGENET, "npu", ["mismatch", "normalization.units"], None),
        ("unit", NONE, "npu", ["mismatch", "normalization.units"], None),
        ("imagenet", UNIT, "host", ["mismatch", "normalization.double"], None),
        ("none", UNIT, "host", ["mismatch", "calibration.range"], None),
        ("imagenet-twice", IMAGENET, "npu", ["mismatch", "calibration.range"], None),
        ("unit-twice", UNIT, "npu", ["mismatch", "calibration.range"], None),
        ("imagenet-256", IMAGENET, "npu", ["match", "normalization.values"], ["match"]),
        ("128", HALF, "npu", ["match", "normalization.values"], ["match"]),
        ("imagenet-photo", IMAGENET, "npu", ["match"], ["inconclusive"]),
        ("imagenet-warm", IMAGENET, "npu", ["match"], ["inconclusive"]),
        ("unit-dark", UNIT, "npu", ["match", "calibration.range"], ["inconclusive"]),
        ("none-scaled", UNIT, "host", ["match"], ["inconclusive"]),
        ("unit", UNIT, "host", ["mismatch", "normalization.double"], ["inconclusive"]),
    ],
)
def test_a_file_and_its_log_line_against_a_spec(spec, name, constants, on, from_file, from_log):
    path = spec(constants, on)
    assert verdict(model(name), "--spec", path) == from_file
    assert [each.code for each in preproc_guard.check(path, rknn=model(name)).findings] == from_file[1:]
    assert verdict("-", "--spec", path, given=line(*quantization(name))) == (from_log or from_file)


@pytest.mark.extras
def test_a_bare_scale_and_zero_point_show_imagenet_constants_on_a_half_half_model():
    scale, zero_point = quantization("imagenet")
    pasted = f"zp={zero_point}, scale={scale:f}"
    assert pasted == "zp=-14, scale=0.018658"
    assert verdict("-", "--spec", "vit", given=pasted) == ["mismatch", "normalization.values"]


@pytest.mark.extras
@pytest.mark.parametrize(
    ("name", "constants", "caveat"),
    [
        ("imagenet", IMAGENET, "order of the channels"),
        ("unit", ([0], [255]), "Mean 0 and std 1, calibrated on .npy samples from 0 to 1"),
        ("half", ([127.5], [127.5]), "128/128"),
        ("128", ([128], [128]), "127.5/127.5"),
    ],
)
def test_a_log_suggests_the_constants_that_were_built_in(name, constants, caveat):
    (only,) = json.loads(run("-", "--json", given=line(*quantization(name))).stdout)["inputs"]
    assert (only["suggestions"][0]["mean_values"], only["suggestions"][0]["std_values"]) == constants
    assert caveat in " ".join(only["caveats"])


@pytest.mark.extras
@pytest.mark.parametrize(
    ("name", "constants", "fields", "expected"),
    [
        ("unit", UNIT, {"size": {"height": WIDTH, "width": HEIGHT}}, ["mismatch", "model.input"]),
        ("unit", ([0], [255]), {"color": "gray"}, ["mismatch", "model.input"]),
        ("nhwc", UNIT, {}, ["mismatch", "model.layout"]),
        ("half", HALF, {"rknn": {"platform": "rk3588"}}, ["match", "model.platform"]),
        ("half", HALF, {"rknn": {"platform": "rk3568"}}, ["match"]),
    ],
)
def test_size_channels_layout_and_platform(spec, name, constants, fields, expected):
    assert verdict(model(name), "--spec", spec(constants, **fields)) == expected


@pytest.mark.parametrize("given", [line(1, 0, "FP16"), line(0.000122, 0, "INT16"), "zp=0 scale=1.000000"])
def test_an_input_that_is_not_8_bit_shows_nothing(spec, given):
    assert verdict("-", "--spec", spec(UNIT), given=given) == ["inconclusive"]
    assert json.loads(run("-", "--json", given=given).stdout)["inputs"][0]["suggestions"] == []


def test_an_encrypted_file_is_inconclusive(tmp_path):
    (tmp_path / "secret.bin").write_bytes(b"CYPTRKNN" + bytes(range(256)))
    assert verdict(tmp_path / "secret.bin", "--spec", "vit") == ["inconclusive"]
    assert "encrypted" in run(tmp_path / "secret.bin").stdout


def test_allow_and_strict(spec):
    arguments = ("-", "--spec", spec(HALF), "--allow", "normalization", "--strict")
    assert verdict(*arguments, given=line()) == ["match", "normalization.values"]
    assert verdict(*arguments, given=line(h=99)) == ["mismatch", "model.input", "normalization.values"]


def test_a_log_of_two_models(spec, tmp_path):
    log = tmp_path / "board.log"
    log.write_text(f"input tensors:\n{line()}input tensors:\n{line(0.003922, -128, name='y')}", "utf-16")
    assert "--input" in run(log, "--spec", spec(UNIT)).stderr
    assert verdict(log, "--spec", spec(UNIT), "--input", "y") == ["match"]
    assert f"{log}:2" in run(log, "--spec", spec(UNIT), "--input", "x").stdout


@pytest.mark.parametrize(
    ("arguments", "given", "cause"),
    [
        (["missing.rknn"], None, "missing.rknn"),
        (["."], None, "directory"),
        (["-"], "", "empty"),
        (["-"], b"\x89PNG\0\0\xff", "neither"),
        (["-"], b"RKNN\0\0\0\0\6", "standard input is cut short"),
        (["-"], "output tensors:\n" + line(), "only output"),
        (["-", "--input", "y"], line(), "no input called y"),
        (["-", "--allow", "model"], line(), "--spec"),
        (["-", "--spec", "vit", "--allow", "colour"], line(), "--allow"),
    ],
)
def test_bad_input_names_its_cause(arguments, given, cause):
    result = run(*arguments, given=given)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr and "Unexpected" not in result.stderr
