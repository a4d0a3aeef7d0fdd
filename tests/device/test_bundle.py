"""Bundles drive every form of side, and their reports agree with `check`."""

import ast
import inspect
import io
import json
import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.device.board import agent
from preproc_guard.worker.images import PLAIN_FORMATS, encode_png
from tests.device_helpers import APP, SPEC, bundle, device, errors, refusal, report_of, run_bundle, spec_with

CAMERA = "source: {format: nv12, size: {height: 120, width: 176}}\nresize:"


def host_report(tmp_path, deploy, *flags, spec=SPEC, **run):
    return report_of(bundle(tmp_path / "bundle", deploy, "--host-only", *flags, spec=spec), **run)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("faulty", "mismatch"),
        ("turned", "mismatch"),
        ("never_resizes", "match"),
        ("jittered", "inconclusive"),
        ("from_frame({image}, size=(64, 48))[0]", "inconclusive"),
    ],
)
def test_a_function_gets_the_report_that_check_gives(tmp_path, name, verdict):
    report = host_report(tmp_path, f"prepare.py:{name}")
    direct = json.loads(preproc_guard.check(SPEC, deploy=f"{APP}/prepare.py:{name}").to_json())
    assert report["verdict"] == direct["verdict"] == verdict
    assert report.keys() == direct.keys()
    assert [each["code"] for each in report["findings"]] == [each["code"] for each in direct["findings"]]


def test_photos_travel_with_the_bundle(tmp_path, photo):
    (tmp_path / "photos").mkdir()
    Image.fromarray(photo[:301]).save(tmp_path / "photos/a 'b'.jpg")
    flags = ["--images", tmp_path / "photos", "--deploy-takes", "bgr"]
    folder = bundle(tmp_path / "bundle", "prepare:from_frame", "--host-only", *flags)
    shutil.rmtree(tmp_path / "photos")
    report = report_of(folder)
    assert report["verdict"] == "match"
    assert [each["name"] for each in report["probes"]["sad"]["images"]["worst"]] == [
        f"{tmp_path}/photos/a 'b'.jpg"
    ]


@pytest.mark.parametrize(("name", "codes"), [("from_nv12", []), ("from_nv21", ["color-space.chroma-order"])])
def test_camera_frames(tmp_path, name, codes):
    spec = spec_with(tmp_path, "resize:", CAMERA)
    assert errors(host_report(tmp_path, f"prepare.py:{name}", "--deploy-takes", "frame", spec=spec)) == codes


def test_a_program_is_driven_by_a_runner_that_has_only_numpy(tmp_path):
    subprocess.run(["gcc", "-O1", APP / "planar.c", "-o", tmp_path / "app"], check=True)
    absent = tmp_path / "absent"
    absent.mkdir()
    for name in ("cv2", "PIL", "pydantic", "yaml", "preproc_guard"):
        (absent / f"{name}.py").write_text("raise ImportError")
    report = host_report(tmp_path, "./app {ppm} {output}", workdir=tmp_path, npu=absent)
    assert [code.partition(".")[0] for code in errors(report)] == ["interpolation", "layout"]


def test_the_runner_is_written_for_python_3_8(tmp_path):
    files = list(bundle(tmp_path / "bundle", "a.py:b", "--host-only").rglob("*.py"))
    assert len(files) > 20
    for text in [*(file.read_text() for file in files), inspect.getsource(agent)]:
        tree = ast.parse(text, feature_version=(3, 8))
        assert not {"removeprefix", "removesuffix", "is_relative_to", "unparse", "cache"} & {
            node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)
        }


@pytest.mark.parametrize(
    "encode", [partial(encode_png, level=1), encode_png, *map(PLAIN_FORMATS.get, ("ppm", "bmp"))]
)
def test_pillow_reads_the_files_that_the_runner_writes(photo, encode):
    np.testing.assert_array_equal(Image.open(io.BytesIO(encode(photo))), photo)


def test_a_side_that_hangs_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("PREPROC_GUARD_TIMEOUT", "0.5")
    done = run_bundle(bundle(tmp_path / "b", f"{APP}/prepare.py:hangs", "--host-only"), workdir=tmp_path)
    assert done.returncode == 2 and "after 0.5 s" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--deploy", "yolov8"], "On a board, a side is"),
        (["--deploy", "a.py:f(open('x'))"], "not a literal"),
        (["--deploy", "./app {image}"], "needs {image}"),
        (["--deploy", "./app {image} > {output}"], "without a shell"),
        (["--deploy", "sudo python3 a.py"], "Leave out sudo"),
        (["--deploy", "python3 -I a.py"], "Leave out -I"),
        (["--deploy", "python3 a.py", "--deploy-takes", "bgr"], "does not apply to a script"),
        (["--deploy-takes", "frame"], "`source` section"),
        (["--onnx", "m.onnx"], "source of the --rknn model"),
        (["--mean-values", "1,2"], "for 2 channels"),
    ],
)
def test_bad_arguments_leave_no_folder(tmp_path, flags, words):
    command = ["bundle", SPEC, "--deploy", "a.py:b", "--host-only", "-o", tmp_path / "b", *flags]
    assert words in refusal(device(*command))
    assert not any(tmp_path.iterdir())


def test_only_a_bundle_is_replaced_and_only_when_asked(tmp_path):
    folder = bundle(tmp_path / "b", "a.py:b", "--host-only")
    again = ["bundle", SPEC, "--deploy", "a.py:other", "--host-only", "-o", folder]
    assert "--force" in refusal(device(*again))
    assert device(*again, "--force").exit_code == 0
    assert "a.py:other" in (folder / "bundle.json").read_text()
    (folder / "notes.txt").write_text("mine")
    assert "more than a bundle" in refusal(device(*again, "--force"))
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_board_picks_the_same_image_from_a_dict_as_a_pc(tmp_path):
    shutil.copytree(APP, tmp_path / "app")
    with (tmp_path / "app/prepare.py").open("a") as file:
        file.write(
            "\n\ndef both(path):\n    return {'preview': faulty(path), 'pixel_values': correct(path)}\n"
        )
    report = host_report(tmp_path, "prepare.py:both", workdir=tmp_path / "app")
    assert report["verdict"] == preproc_guard.check(SPEC, deploy=f"{tmp_path}/app/prepare.py:both").verdict
    assert report["verdict"] == "match"
