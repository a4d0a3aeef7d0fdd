"""Specs as people save and mistype them."""

import codecs
import json
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc_guard.errors import SpecError
from preproc_guard.spec.loading import MAX_SPEC_BYTES, load_spec, parse_spec
from preproc_guard.spec.model import Spec
from preproc_guard.spec.platforms import PLATFORMS
from preproc_guard.text import decode_text
from tests.spec_strategies import specs

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

CLEAN = """\
version: 1
size: {height: 224, width: 320}
color: rgb
resize:
  fit: letterbox
  interpolation: opencv-linear
normalize:
  units: 0-1
  mean: [0.485, 0.456, 0.406]
  std: [0.25, 0.25, 0.25]
rknn:
  platform: rk3566
check:
  allow: [geometry.rounding]
  tolerance: 2.5
"""
EXPECTED = Spec.model_validate(yaml.safe_load(CLEAN))
CHINESE = "# 预处理\uff1a训练与部署一致\n" + CLEAN
MEAN, STD = "[0.485, 0.456, 0.406]", "[0.25, 0.25, 0.25]"


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


def with_constants(units, mean, std):
    return edited("0-1", units).replace(MEAN, str(mean)).replace(STD, str(std))


SAVED = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CHINESE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CHINESE.encode("utf-16-be"),
    "utf-16 unmarked": CHINESE.encode("utf-16-le"),
    "utf-32": CHINESE.encode("utf-32"),
    "gbk": CHINESE.encode("gbk"),
    "windows-1252": ("# café\n" + CLEAN).encode("cp1252"),
    "ctrl-z": CLEAN.encode() + b"\x1a",
}
TYPED = {
    "upper case": CLEAN.upper(),
    "title case": CLEAN.title(),
    "quoted numbers": edited(MEAN, """["0.485", '0.456', " 0.406"]""").replace(": 1\n", ': "1"\n'),
    "exponents": edited(MEAN, "[485e-3, 4.56E-1, .406]"),
    "whole floats": edited("224", "224.0").replace(": 1\n", ": 1.0\n"),
    "leading zero": edited("224", "0224"),
    "underscore": edited("opencv-linear", "OpenCV_Linear"),
    "tuple": edited(MEAN, "(0.485, 0.456, 0.406)"),
    "no brackets": edited(MEAN, "0.485,0.456,0.406").replace("[geometry.rounding]", "geometry.rounding"),
    "toolkit's nesting": edited(MEAN, f"[{MEAN}]"),
    "block style": yaml.safe_dump(yaml.safe_load(CLEAN)),
    "json": json.dumps(yaml.safe_load(CLEAN), separators=(",", ":")),
    "json with tabs": json.dumps({"$schema": "spec.schema.json", **yaml.safe_load(CLEAN)}, indent="\t"),
    "tabs": CLEAN.replace("  ", "\t").replace(": ", ":\t"),
    "no space after colons": edited(": ", ":"),
    "full-width": CLEAN.replace(": ", "\uff1a").replace(", ", "\uff0c").replace("  ", "\u3000"),
    "lenticular brackets": edited(MEAN, "\u30100.485\u30010.456\u30010.406\u3011"),
    "from a web page": edited(" ", "\xa0").replace("rgb", "\u201crgb\u200b\u201d").replace("0-1", "0\u20131"),
    "document marks": f"---\n{CLEAN}---\n",
    "fenced": f"```yaml\n// copied\n{CLEAN}```\n",
    "alias": edited(STD, "[&s 0.25, *s, *s]"),
}


@pytest.mark.parametrize("form", [*SAVED, *TYPED])
def test_an_ordinary_file_gives_the_clean_files_spec(form, tmp_path):
    path = tmp_path / "我的 spec.yaml"
    path.write_bytes(SAVED.get(form) or TYPED[form].encode())
    assert load_spec(path) == EXPECTED


def test_one_number_stands_for_every_channel():
    assert parse_spec(edited(STD, "0.25")).std_values == (63.75,) * 3


MISTAKES = [
    ("color:", "colour:", 3, "`colour` is not a field. Did you mean `color`?"),
    ("  fit:", "  banana:", 5, "`resize.banana` is not a field. Write fit, shorter_side"),
    ("  mean:", "  mean_values:", 9, "Did you mean `mean`?"),
    ("  std:", "std:", 10, "Write `std` under `normalize:`"),
    ("{height: 224, width: 320}", "[224, 320]", 2, "Write `size: {height: H, width: W}`"),
    ("{height: 224, width: 320}", "224x320", 2, "must name its sides"),
    ("224", "0", 2, "`size.height` is `0`. Write 1 or more"),
    ("224", "99999", 2, "Write 16384 or less"),
    ("224", "22.4", 2, "Write a whole number"),
    ("224", "true", 2, "Write a whole number"),
    ("opencv-linear", "bilinear", 6, "training used: opencv-linear, pillow-bilinear,"),
    ("opencv-linear", "cv2.INTER_AREA", 6, "Write `opencv-area`"),
    ("opencv-linear", "pilow-bicubic", 6, "Did you mean `pillow-bicubic`?"),
    ("  interpolation: opencv-linear\n", "", 4, "`resize.interpolation` is required"),
    ("  fit: letterbox", "  fit: stretch\n  pad_value: 9", 6, "`resize.pad_value` has no effect"),
    ("  fit: letterbox", "  fit: letterbox\n  pad_value: 300", 6, "Write 255 or less"),
    ("  units: 0-1\n", "", 7, "`normalize.units` is missing. Add `units:` and 0-1 or 0-255"),
    ("0-1", "[0, 1]", 8, "must be a single value: 0-1 or 0-255"),
    (STD, "[0.25, 0, 0.25]", 10, "`normalize.std` must be above 0"),
    (STD, "[0.25, 0.25]", 10, "has 2 values, but `color: rgb` needs three"),
    (STD, "nan", 10, "Write a number"),
    (STD, "1/255", 10, "Write a number"),
    (STD, "[]", 10, "is empty"),
    (MEAN, "", 9, "`normalize.mean` has no value"),
    ("rgb", "gray", 9, "`color: gray` needs one number"),
    ("rgb", "yuv", 3, "Write rgb, bgr or gray"),
    (MEAN, "[0,485, 0,456, 0,406]", 9, "`normalize.mean` has a decimal comma"),
    (MEAN, "[0,485; 0,456; 0,406]", 9, "decimal comma"),
    (MEAN, '["0,485", "0,456", "0,406"]', 9, "decimal comma"),
    (STD, "0,25", 10, "decimal comma"),
    ("2.5", "2,5", 15, "decimal comma"),
    ("version: 1", "novelty: 7\nversion: 2", 2, "Upgrade preproc-guard"),
    ("version: 1\n", "", 1, "Add `version: 1`"),
    ("rk3566", "rk3399", 12, "`rknn.platform` is `rk3399`, which rknn-toolkit2 does not know. Write rk2118"),
    ("geometry.rounding", "normalisation", 14, "Did you mean `normalization`?"),
    ("rknn:", "Color: bgr\nrknn:", 11, "`color` is a duplicate of the key on line 3"),
    ("0.406]", "0.406", 9, "Close each bracket"),
    ("color: rgb", "color = rgb", 3, "Write `key: value`"),
    ("  fit: letterbox\n  inter", "    fit: letterbox\n\tinter", 6, "holds tabs"),
    ("2.5\n", "2.5\n---\nversion: 1\n", 17, "A second document"),
    ("rgb", "!!python/object/apply:os.getcwd []", 3, "is not allowed"),
    ("rgb", "[" * 5000, 3, "deeper than the limit"),
    ("rgb", "[" + "a," * 5000 + "]", 3, "than the limit"),
    (MEAN, "&loop [*loop]", 9, "a flat list"),
    ("rgb", '"\\e[31m"', 3, "`\\x1b[31m`"),
    (CLEAN, "# nothing\n", 1, "empty"),
    (CLEAN, "hello", 1, "not a spec"),
    (CLEAN, '{"do_resize": true, "image_mean": 0.5}', 1, "init --from"),
]


@pytest.mark.parametrize(("old", "new", "line", "words"), MISTAKES, ids=range(len(MISTAKES)))
def test_an_error_names_file_line_and_cure(old, new, line, words, tmp_path):
    path = tmp_path / "spec.yaml"
    path.write_text(edited(old, new))
    with pytest.raises(SpecError) as caught:
        load_spec(path)
    assert str(caught.value).startswith(f"{path}:{line}: ")
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("units", "mean", "std", "words"),
    [
        ("0-255", [0.485, 0.456, 0.406], [0.229, 0.224, 0.225], "Write `units: 0-1`"),
        ("0-255", 0.5, 0.5, "Write `units: 0-1`"),
        ("0-255", 0.5, 1, "`normalize.mean` is in 0-1 units"),
        ("0-255", 123.675, 0.229, "`normalize.std` is in 0-1 units"),
        ("0-255", 127.5, 0.0078125, "Write its inverse: 128"),
        ("0-1", [123.675, 116.28, 103.53], [58.395, 57.12, 57.375], "Write `units: 0-255`"),
        ("0-1", [104, 117, 123], 1, "`normalize.mean` is in 0-255 units"),
        ("0-1", 0, 255, "`normalize.std` is in 0-255 units"),
    ],
)
def test_constants_that_contradict_their_units_are_refused(units, mean, std, words):
    with pytest.raises(SpecError, match=re.escape(words)):
        parse_spec(with_constants(units, mean, std))


@pytest.mark.parametrize(
    ("units", "mean", "std"),
    [
        ("0-255", 0, 1),
        ("0-255", 0, 255),
        ("0-255", 104, 1),
        ("0-255", 127.5, 128),
        ("0-255", -1, 256),
        ("0-1", 0, 1),
        ("0-1", 0.1307, 0.3081),
        ("0-1", 0.5, 256 / 255),
        ("0-1", 0.4, 1 / 255),
    ],
)
def test_real_constants_are_accepted(units, mean, std):
    normalize = parse_spec(with_constants(units, mean, std)).normalize
    assert (normalize.mean, normalize.std) == ((mean,), (std,))


def test_several_errors_come_in_line_order():
    with pytest.raises(SpecError, match=r"(?s)^spec:3: `color`.*\nspec:12: `rknn.platform`"):
        parse_spec(edited("rgb", "red").replace("rk3566", "x"))


def test_aliases_are_never_expanded():
    levels = ["&a0 [x, x]", *(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(100))]
    with pytest.raises(SpecError, match="flat list"):
        parse_spec(edited(MEAN, f"[{', '.join(levels)}]"))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"#" * (MAX_SPEC_BYTES + 1), "larger than the limit"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text"),
    ],
    ids=["large", "binary"],
)
def test_another_kind_of_file_is_refused(content, words, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(SpecError, match=words):
        load_spec(tmp_path / "file")


def test_a_presets_exact_name_wins_and_a_path_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("yolov8").write_text(CLEAN)
    assert load_spec("yolov8").size.width == 640
    assert load_spec("./yolov8") == load_spec(Path("yolov8")) == EXPECTED


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ImageNet", "Did you mean `imagenet`"),
        ("yolox.yaml", "Did you mean `yolox`"),
        ("./vit", "./vit does not exist"),
        (".", "is a folder"),
        ("x" * 300, "neither a file nor a preset"),
    ],
)
def test_a_name_that_is_no_spec_is_explained(name, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SpecError, match=words):
        load_spec(name)


@seeded
@given(
    specs(),
    st.sampled_from([yaml.safe_dump, json.dumps]),
    st.sampled_from([str, str.upper]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"]),
)
def test_any_spec_survives_any_way_of_saving(spec, dump, case, newline, encoding):
    text = "# 均值\n" + case(dump(spec.model_dump(mode="json")))
    assert parse_spec(decode_text(text.replace("\n", newline).encode(encoding))) == spec


@settings(seeded, max_examples=500)
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 12),
    st.text(max_size=6) | st.text("[]{}:,-?&*!|>'\"%#\\U\t\n 0e.", max_size=8),
)
def test_any_damage_gives_a_spec_or_a_located_error(start, length, insert):
    text = CLEAN[:start] + insert + CLEAN[start + length :]
    try:
        assert isinstance(parse_spec(text), Spec)
    except SpecError as error:
        for message in str(error).split("\n"):
            assert message.isprintable()
            assert 1 <= int(re.match(r"spec:(\d+): ", message)[1]) <= text.count("\n") + 1


@seeded
@given(st.sampled_from([b"", codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE]), st.binary())
def test_any_bytes_decode(mark, data):
    text = decode_text(mark + data)
    assert "\r" not in text
    with suppress(SpecError):
        parse_spec(text)


@pytest.mark.extras
def test_the_platforms_are_the_toolkits(tmp_path):
    script = (
        "import sys; from rknn.api import RKNN\n"
        "assert all(RKNN().config(target_platform=name) == 0 for name in sys.argv[1:])\n"
        "print(RKNN.config.__doc__)"
    )
    command = [sys.executable, "-c", script, *PLATFORMS]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    documented = set(re.findall(r"\br[kv]\d{4}[a-z]?\b", output))
    assert "rk3588" in documented
    assert documented <= set(PLATFORMS)
