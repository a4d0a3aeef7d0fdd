"""Checking an unmodified application, live and from its captures."""

import json
import subprocess
import sys
import zlib
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.errors import SideError
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import BASE_SIZE, Probe
from preproc_guard.probes.standard import write_probes
from preproc_guard.sides.captures.faults import PartialBufferError
from preproc_guard.sides.resolve import Hints, open_side
from tests.capture_builds import SOURCES, build, captures_in

SPEC = """
version: 1
size: {height: 48, width: 168}
color: rgb
layout: nchw
resize: {fit: stretch, interpolation: opencv-nearest}
normalize: {units: 0-1, mean: [0, 0, 0], std: [1, 1, 1]}
"""
CONVERT = """
import onnx
from onnx import helper
from rknn.api import RKNN
x, y = (helper.make_tensor_value_info(name, 1, [1, 3, 48, 168]) for name in ("images", "y"))
graph = helper.make_graph([helper.make_node("Relu", ["images"], ["y"])], "g", [x], [y])
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "m.onnx")
rknn = RKNN()
rknn.config(target_platform="rk3588", mean_values=[[127.5] * 3], std_values=[[127.5] * 3])
assert rknn.load_onnx("m.onnx") == rknn.build(do_quantization=False) == rknn.export_rknn("real.rknn") == 0
"""


@pytest.fixture
def built(tmp_path_factory, monkeypatch):
    built = build(tmp_path_factory.getbasetemp(), "x86-64")
    monkeypatch.setenv("PREPROC_GUARD_PRELOAD", str(built.library))
    return built


@pytest.fixture
def check(tmp_path):
    (tmp_path / "spec.yaml").write_text(SPEC)
    return lambda deploy, **more: preproc_guard.check(tmp_path / "spec.yaml", deploy=deploy, **more)


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probes")
    write_probes(folder, file_format="ppm")
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def images(photos, tmp_path_factory):
    files = [tmp_path_factory.mktemp("images") / f"{name}.ppm" for name in ("first", "second")]
    for file, pixels in zip(files, (photos[0], photos[1]), strict=True):
        Image.fromarray(pixels).save(file)
    return files


def codes(findings):
    return sorted(finding.code for finding in findings)


def families(report):
    return sorted(finding.family for finding in report.findings)


def test_an_endless_application_that_warms_up_matches_with_a_library_built_on_demand(
    built, check, monkeypatch
):
    monkeypatch.setenv("PREPROC_GUARD_PRELOAD", str(SOURCES / "rknn_api.h"))
    report = check(built.command("zero-copy,warm-up,forever"))
    assert (report.verdict, report.findings) == ("match", ())


def test_uint8_pixels_with_the_type_left_at_zero(built, check):
    (finding,) = check(built.command("as-float")).findings
    assert (finding.code, finding.severity, finding.side) == ("dtype.declared", "error", "deploy")
    assert finding.fix == "input.type = RKNN_TENSOR_UINT8;"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("as-float,as-nchw,bgr", ["channel-order", "dtype", "layout"]),
        ("zero-copy,packed,bgr", ["channel-order", "stride"]),
        ("pass,bgr", ["channel-order", "normalization"]),
        ("pass,quantise", []),
        ("quantise", ["dtype"]),
        ("planes", ["layout"]),
        ("padded", ["stride"]),
        ("square", ["geometry"]),
    ],
)
def test_each_cause_is_named_once(built, check, probes, tmp_path, options, expected):
    for file in probes:
        if str(BASE_SIZE) in file.name:
            built.run(options, [file], tmp_path / "captures", name=file)
    assert families(check(tmp_path / "captures")) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("floats,as-float", []),
        ("threads,apart", []),
        ("waits", []),
        ("zero-copy,as-int8,quantise", []),
        ("as-int8", ["dtype.declared"]),
        ("zero-copy,as-int8", ["dtype.declared"]),
        ("zero-copy,as-float,packed", ["dtype.declared", "stride.packed"]),
        ("floats", ["dtype.declared"]),
        ("as-nchw", ["layout.declared"]),
        ("planes,as-nchw", ["layout.unsupported"]),
    ],
)
def test_the_buffer_is_read_as_what_it_is(built, tmp_path, options, expected):
    probe = Probe("scene", BASE_SIZE, tmp_path)
    with closing(open_side(built.command(options), "deploy")) as side:
        (output,) = side.run([probe])
    assert codes(side.info.findings) == expected
    array = np.moveaxis(output.array[0], 0, 2) if output.data_format == "nchw" else output.array[0]
    truth = cv2.resize(probe.pixels(), (168, 48), interpolation=cv2.INTER_NEAREST)
    np.testing.assert_allclose(array * (255 if output.pass_through else 1), truth, atol=1e-3)


@pytest.mark.parametrize(("native", "expected"), [("float16", []), ("int8", ["dtype.declared"])])
def test_float16_passed_through_with_the_type_left_at_zero(built, check, probes, tmp_path, native, expected):
    for file in (each for each in probes if str(BASE_SIZE) in each.name):
        built.run("pass", [file], tmp_path / "captures", name=file)
    for capture in captures_in(tmp_path / "captures"):
        data = (capture.data / 255).astype(np.float16).tobytes()
        first, line, _ = capture.file.read_bytes().split(b"\n", 2)
        header = json.loads(line) | {"bytes": len(data)}
        header["declared"] |= {"type": "float32", "fmt": "nchw", "size": len(data)}
        header["input"]["type"] = native
        content = b"\n".join([first, json.dumps(header).encode(), data])
        capture.file.write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
    assert codes(check(tmp_path / "captures").findings) == expected


@pytest.mark.parametrize(
    ("options", "code", "size"),
    [
        ("floats,as-float,no-sizeof", "dtype.size", 48 * 168 * 3 * 4),
        ("floats,no-sizeof", "dtype.declared", 48 * 168 * 3 * 4),
        ("no-channels", "layout.size", 48 * 168 * 3),
    ],
)
def test_a_size_that_leaves_out_part_of_the_picture(built, tmp_path, options, code, size):
    with (
        closing(open_side(built.command(options), "deploy")) as side,
        pytest.raises(PartialBufferError) as raised,
    ):
        side.run([Probe("scene", BASE_SIZE, tmp_path)])
    assert raised.value.finding.code == code and f"input.size = {size};" in raised.value.finding.fix


def test_the_first_model_is_taken_unless_another_is_named(built, tmp_path):
    for model, red_channel, other in ((None, 0, "second.rknn"), ("second.rknn", 2, "m.rknn")):
        with closing(open_side(built.command("cascade"), "deploy", hints=Hints(model=model))) as side:
            (output,) = side.run([Probe("red", BASE_SIZE, tmp_path)])
        assert output.array[0, 0, 0].argmax() == red_channel
        assert any(f"other models: {other}" in gap for gap in [gap.text for gap in side.info.not_checked])


def test_captures_from_aarch64_are_paired_by_order(check, probes, tmp_path_factory, tmp_path):
    folder = tmp_path / "captures"
    build(tmp_path_factory.getbasetemp(), "aarch64").run("zero-copy,warm-up", probes, folder)
    with pytest.raises(SideError, match="PREPROC_GUARD_CAPTURE_NAME"):
        check(folder)
    (folder / "order.txt").write_text("\n".join(map(str, [*probes, "a.png", "b.png"])))
    with pytest.raises(SideError, match="cannot be paired by order"):
        check(folder)
    (folder / "order.txt").write_text("\n".join(map(str, probes)))
    assert check(folder).verdict == "match"


def test_captures_of_photos_that_each_ran_twice(built, check, images, tmp_path):
    built.run("as-int8,bgr", [images[0]] * 2 + [images[1]] * 2, tmp_path / "captures")
    assert families(check(tmp_path / "captures", images=images)) == ["channel-order", "dtype"]


def test_black_print_on_white_is_not_taken_for_signed_values(built, tmp_path):
    page = np.full((48, 168, 3), 255, np.uint8)
    cv2.putText(page, "preproc 0123", (2, 34), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2)
    Image.fromarray(page).save(tmp_path / "page.png")
    with closing(open_side(built.command("copy"), "deploy")) as side:
        (output,) = side.run([Photo(tmp_path / "page.png")])
    assert not side.info.findings and np.array_equal(output.array[0], page)


def test_a_stale_or_truncated_folder_is_refused(built, check, images, tmp_path):
    folder = tmp_path / "captures"
    for options in ("bgr", "mended"):
        built.run(options, images[:1], folder, name=images[0])
    with pytest.raises(SideError, match=r"two runs on first\.ppm"):
        check(folder, images=images)
    file = min(folder.glob("*.rkcap"))
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(SideError, match=f"{file.name} is cut short"):
        check(folder, images=images)


def test_what_cannot_be_recorded_says_why(built, check, tmp_path, monkeypatch):
    with pytest.raises(SideError, match="no input was recorded"):
        check("true {ppm}")
    with pytest.raises(SideError, match="Nothing could be read"):
        check(built.command("zero-copy,wild"))
    with pytest.raises(SideError, match="Leave out --data-format"):
        check(built.command("copy"), data_format="nchw")
    monkeypatch.setenv("PREPROC_GUARD_PRELOAD", str(tmp_path))
    with pytest.raises(SideError, match="not a library"):
        check(built.command("copy"))
    (tmp_path / "rknn_api.h").write_text("#error another SDK")
    with pytest.raises(SideError, match=r"(?s)does not build.*another SDK"):
        check(built.command("copy"))


@pytest.mark.extras
def test_the_constants_come_from_the_model_that_was_loaded(built, check, tmp_path):
    subprocess.run([sys.executable, "-c", CONVERT], cwd=tmp_path, check=True, capture_output=True)
    report = check(built.command("from-memory", tmp_path / "real.rknn"))
    assert codes(report.findings) == ["normalization.values"]
