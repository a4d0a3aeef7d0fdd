"""What a PC lacks stops a check only if the image depends on it."""

from pathlib import Path

import pytest

from preproc_guard.errors import SideError
from tests.forms.helpers import SWAPPED, check, errors, script, write


def test_a_boards_packages_its_model_and_its_log_folder_may_be_missing():
    source = """
        import os, periphery
        from paho.mqtt import client
        assert os.path.isfile("models/large.rknn") and os.path.exists("test.mp4")
        open("logs/today/app.log", "a").write("started")
        with periphery.GPIO(3, "out") as led:
            led.write(True)
        client.Client().connect("broker")
        detect(cv2.imread("a.jpg"))
        """
    report = check(deploy=script(source))
    assert [each.code for each in report.findings if each.severity == "error"] == SWAPPED
    assert any("periphery, paho" in each for each in report.not_checked)


@pytest.mark.parametrize(
    "use",
    [
        "lib.enhance(frame)",
        "lib.Filter().run(images=[frame])",
        "frame = frame[..., ::-1] if lib.load('a.yaml').swaps else frame",
        "frame = frame[..., ::-1] if lib.load('a.yaml')['order'] == 'rgb' else frame",
    ],
)
def test_a_package_that_could_change_the_pixels_is_asked_for(use):
    with pytest.raises(SideError, match="needs lib, which its Python cannot import"):
        check(deploy=script(f"import lib\nframe = cv2.imread('a.jpg')\n{use}\ndetect(frame)"))


@pytest.mark.parametrize(
    "files", ["(f'imgs/{it}' for it in os.listdir('imgs'))", "glob.glob('data/val/*.jpg')"]
)
def test_a_folder_of_images_may_be_missing(files):
    assert (
        errors(deploy=script(f"import glob, os\nfor file in {files}:\n    detect(cv2.imread(file))"))
        == SWAPPED
    )
    assert not Path("imgs").exists() and not Path("data").exists()


def test_frames_that_are_piped_to_an_encoder_go_nowhere(monkeypatch):
    Path("ffmpeg").write_text(f"#!/bin/sh\ntouch {Path.cwd()}/streamed")
    Path("ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    source = """
        import subprocess
        encoder = subprocess.Popen(["ffmpeg", "-f", "rawvideo", "-i", "-", "out.flv"], stdin=subprocess.PIPE)
        encoder.stdin.write(bytes(1 << 20))
        detect(cv2.imread("a.jpg"))
        """
    assert errors(deploy=script(source)) == SWAPPED
    assert not Path("streamed").exists()


def test_a_folder_of_videos_that_is_tested_for_may_be_missing():
    source = """
        import os
        assert os.path.isdir("videos")
        name = next(each for each in os.listdir("videos") if each.endswith(".mp4"))
        detect(cv2.VideoCapture(f"videos/{name}").read()[1])
        """
    assert errors(deploy=script(source)) == SWAPPED
    assert not Path("videos").exists()


def test_a_script_that_waits_for_a_missing_package_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("preproc_guard.sides.script.absences._SECONDS_WITHOUT_A_PACKAGE", 1)
    with pytest.raises(SideError, match="No module named 'board_link'"):
        check(deploy=script("import board_link, time\ntime.sleep(1000)"))


def test_a_function_that_infers_does_without_what_a_script_does():
    source = """
        import os, periphery
        if not os.path.exists("models/large.rknn"):
            raise FileNotFoundError
        """
    assert errors(deploy=f"{write(source)}:detect", deploy_takes="bgr") == SWAPPED
