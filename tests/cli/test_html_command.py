"""`--html` and `--jobs`, on the command line."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from tests.device_helpers import BOARD, SPEC, Board, bundle, device, refusal, run_bundle
from tests.script_helpers import noted

SIDES = """
import os, pathlib
import cv2

def bgr(path):
    pathlib.Path(os.environ["NOTES"], f"{os.getpid()}.ran").touch()
    return cv2.resize(cv2.imread(path), (32, 32))[None]

def rgb(path):
    return bgr(path)[..., ::-1]

def larger(path):
    return cv2.resize(rgb(path)[0], (48, 48))[None]

def wanders(path):
    os.chdir(pathlib.Path(__file__).with_name("photos"))
    return bgr(path)

def takes_the_name(path):
    pathlib.Path(os.environ["NOTES"], "r.html").write_text("mine")
    return bgr(path)

def raises(path):
    raise RuntimeError("no camera")
"""
PICTURE = 'alt="The first layer\'s input in deployment"'


@pytest.fixture(autouse=True)
def project(tmp_path, tmp_path_factory, monkeypatch, photo):
    monkeypatch.setenv("NOTES", str(tmp_path_factory.mktemp("notes")))
    monkeypatch.chdir(tmp_path)
    Path("sides.py").write_text(SIDES)
    Path("photos").mkdir()
    for index in range(9):
        Image.fromarray(np.roll(photo, 40 * index, axis=0)).resize((90, 60)).save(f"photos/{index}.png")


def words(*flags, deploy="bgr"):
    return ["check", "--train", "sides.py:rgb", "--deploy", f"sides.py:{deploy}", *flags]


def check(*flags, deploy="bgr"):
    return CliRunner().invoke(app, words(*flags, deploy=deploy))


def text_of(name):
    return Path(name).read_text(encoding="utf-8")


def processes():
    return len(list(noted("").glob("*.ran")))


def test_the_page_changes_nothing_else():
    plain = check("--json", "--images", "photos")
    paged = check("--json", "--images", "photos", "--html", "new folder/\u62a5\u544a.html")
    assert (paged.exit_code, paged.stdout) == (1, plain.stdout)
    assert (plain.stderr, paged.stderr) == ("", "Wrote new folder/\u62a5\u544a.html\n")
    page = text_of("new folder/\u62a5\u544a.html")
    assert json.loads(plain.stdout)["findings"][0]["summary"] in page
    assert page.count(PICTURE) == 3


def test_only_its_own_page_is_replaced_unasked():
    Path("r.html").write_text("<!doctype html>\n<p>My notes on preproc-guard")
    assert "--force" in refusal(check("--html", "r.html"))
    assert (processes(), text_of("r.html")[-13:]) == (0, "preproc-guard")
    assert check("--html", "r.html", "--force").exit_code == 1
    first = text_of("r.html")
    assert "no camera" in refusal(check("--html", "r.html", deploy="raises"))
    assert text_of("r.html") == first
    assert check("--html", "r.html", deploy="rgb").exit_code == 0
    assert "<strong>Match" in text_of("r.html")
    assert [each.name for each in Path().glob("*r.html*")] == ["r.html"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("photos", "it is a folder"),
        ("new/", "takes a file's name"),
        ("--json", "takes a file's name"),
        ("", "takes a file's name"),
        ("sides.py/r.html", "Not a directory"),
        ("pipe", "not an ordinary file"),
        pytest.param("r" * 300, "too long", id="long"),
    ],
)
def test_a_name_that_cannot_be_written_is_refused_before_the_work(name, cause):
    os.mkfifo("pipe")
    assert cause in refusal(check("--force", "--html", name))
    assert sorted(each.name for each in Path().iterdir()) == ["photos", "pipe", "sides.py"]


def test_a_file_that_appears_during_the_run_is_kept():
    assert "--force" in refusal(check("--html", str(noted("r.html")), deploy="takes_the_name"))
    assert text_of(noted("r.html")) == "mine"


def test_a_side_that_changes_folder_does_not_move_the_page(tmp_path):
    assert check("--html", "r.html", deploy="wanders").exit_code == 1
    assert PICTURE in text_of(tmp_path / "r.html")


@pytest.mark.parametrize("deploy", ["bgr", "larger"])
def test_odd_photos_do_not_stop_the_page(deploy):
    Path("photos/!broken.png").write_text("not an image")
    Path(os.fsdecode(b"photos/<b>\xff.png")).write_text("nor this")
    assert check("--images", "photos", "--html", "r.html", deploy=deploy).exit_code == 1
    assert "photos/&lt;b&gt;\\udcff.png" in text_of("r.html")
    assert PICTURE in text_of("r.html")


def test_device_report(tmp_path):
    folder = bundle(tmp_path / "bundle", "prepare.py:correct", "--host-only", "--images", "photos/0.png")
    assert run_bundle(folder).returncode == 0
    assert device("report", folder, "--html", "r.html").exit_code == 0
    page = text_of("r.html")
    assert "preproc-guard device report" in page
    assert PICTURE in page


def test_device_verify(tmp_path, monkeypatch):
    board = Board(tmp_path)
    monkeypatch.setenv("PATH", f"{BOARD}:{os.environ['PATH']}")
    monkeypatch.setenv("ADB_BOARD", str(board.home))
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    verify = ["verify", SPEC, "--deploy", "prepare.py:correct", "--host-only", "--adb", *board.flags]
    assert "--force" in refusal(device(*verify, "--html", "sides.py"))
    assert device(*verify, "--html", "r.html").exit_code == 0
    assert PICTURE in text_of("r.html")


@pytest.mark.parametrize(("jobs", "count"), [("1", 1), ("2", 3 if sys.platform == "linux" else 1)])
def test_jobs_sets_the_number_of_workers(jobs, count):
    assert check("--images", "photos", "--jobs", jobs).exit_code == 1
    assert processes() == count + 1  # One more traces the function, to find the faulty line.


def test_jobs_is_a_whole_number_from_one():
    assert "1 or more" in refusal(check("--jobs", "0"))
    with pytest.raises(preproc_guard.PreprocGuardError, match="1 or more"):
        preproc_guard.check("imagenet", jobs=1.5)
