"""`preproc-guard emit`: where files go, what it may replace, and --check."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from preproc_guard.cli.main import app
from preproc_guard.spec.loading import preset_text


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def emit(arguments, code=0):
    result = CliRunner().invoke(app, ["emit", *arguments.split()])
    assert result.exit_code == code, result.output
    return result.output


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ("--to python", ["preprocess.py"]),
        ("--to torchvision -o data", ["data/transform.py"]),
        ("--to rknn -o v1.0/", ["v1.0/convert_rknn.py"]),
        ("--to python -o a/b.py", ["a/b.py"]),
        ("--to c", ["preprocess.c", "preprocess.h"]),
        ("--to c -o src/detector.c", ["src/detector.c", "src/detector.h"]),
        ("--to c --timing -o a.c", ["a.c", "a.h", "a_timing.c"]),
    ],
)
def test_files_are_missing_then_written_then_current_then_stale(arguments, wanted):
    assert "is missing" in emit(f"yolov8 {arguments} --check", 1)
    assert files() == []
    emit(f"yolov8 {arguments}")
    assert files() == wanted
    emit(f"yolov8 {arguments} --check")
    assert "another spec" in emit(f"imagenet {arguments} --check", 1)
    emit(f"imagenet {arguments}")
    emit(f"imagenet {arguments} --check")


def test_line_endings_and_comments_in_the_spec_make_no_difference():
    emit("yolov8 --to python")
    path = Path("preprocess.py")
    path.write_bytes(converted := path.read_bytes().replace(b"\n", b"\r\n"))
    Path("mine.yaml").write_text(f"# Mine.\n{preset_text('yolov8')}check: {{strict: true}}\n")
    emit("mine.yaml --to python --check")
    assert "up to date" in emit("mine.yaml --to python")
    assert path.read_bytes() == converted
    assert "Wrote" in emit("imagenet --to python")


def test_a_new_platform_makes_the_conversion_script_stale():
    emit("yolov8 --to rknn")
    Path("mine.yaml").write_text(preset_text("yolov8").replace("rk3588", "rk3566"))
    assert "fingerprint is the same" in emit("mine.yaml --to rknn --check", 1)


@pytest.mark.parametrize(("mode", "words"), [("a", "was edited"), ("w", "was not generated")])
def test_a_users_work_is_replaced_only_by_force(mode, words):
    emit("yolov8 --to c")
    with Path("preprocess.h").open(mode) as file:
        file.write("/* mine */\n")
    before = [Path(name).read_bytes() for name in files()]
    assert words in emit("yolov8 --to c --check", 1)
    assert words in emit("imagenet --to c", 2)
    assert [Path(name).read_bytes() for name in files()] == before
    emit("imagenet --to c --force")
    emit("imagenet --to c --check")


def test_the_timing_program_changes_no_other_file_and_spares_a_users_own():
    emit("yolov8 --to c")
    Path("preprocess_timing.c").write_text("/* mine */\n")
    emit("yolov8 --to c --check")
    assert "was not generated" in emit("yolov8 --to c --timing", 2)
    assert Path("preprocess_timing.c").read_text() == "/* mine */\n"
    assert emit("yolov8 --to c --timing --force").count("up to date") == 2


def test_standard_output_gets_the_same_text():
    text = emit("clip --to torchvision -o -")
    assert files() == []
    emit("clip --to torchvision")
    assert Path("transform.py").read_text() == text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("yolov8 --to c -o -", "2 files"),
        ("yolov8 --to python --timing", "is for --to c"),
        ("yolov8 --to python -o spec.yaml", ".py file or a folder"),
        ("yolov8 --to rknn -o rknn.py", "hide the module rknn"),
        ("yolov8 --to python --check --force", "only reads"),
        ("yolov9 --to python --check", "neither a file nor a preset"),
    ],
)
def test_misuse_is_not_staleness(arguments, words):
    assert words in emit(arguments, 2)
    assert files() == []


def test_a_roi_section_is_not_dropped_in_silence():
    Path("faces.yaml").write_text(
        preset_text("vit") + "roi: {order: xyxy, units: pixels, sampling: slice, rounding: round}\n"
    )
    assert "`roi`" in emit("faces.yaml --to python")
    assert "`roi`" not in emit("vit --to python")
