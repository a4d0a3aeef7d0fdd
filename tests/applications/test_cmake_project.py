"""A project that was written for a board builds with the toolchain file, and its camera loop is checked."""

import os
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from preproc_guard import check
from preproc_guard.cli.main import app
from tests.applications.conftest import PROJECT, SANITIZED, line_of, needs, write_detector
from tests.outputs_helpers import codes, write_rknn, write_spec

STRETCH = "{fit: stretch, interpolation: opencv-linear}"


def test_it_builds_unchanged_and_a_threaded_camera_loop_is_checked(sanitized, tmp_path_factory, monkeypatch):
    needs("cmake", "c++")
    if not Path("/usr/include/opencv4").exists():
        pytest.skip("There is no libopencv-dev.")
    monkeypatch.setenv("CXX", SANITIZED.replace("cc", "c++"))
    # OpenCV's own libraries keep memory until the end.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":detect_leaks=0")
    folder = tmp_path_factory.mktemp("with a space")
    printed = CliRunner().invoke(app, ["mock-sdk", str(folder / "sdk")]).output
    line = next(each for each in printed.splitlines() if each.startswith("  cmake"))
    subprocess.run(line.replace("cmake -B", f"cmake -S {PROJECT} -B"), shell=True, check=True)
    assert check(write_detector((128, 256)), deploy="build/detector m.rknn - {ppm}").verdict == "match"

    write_rknn([((7, 2100), (0, 320))])
    spec = write_spec(resize=STRETCH)
    report = check(spec, deploy="build/camera m.rknn corners 0", outputs=True)
    assert (codes(report), report.outputs.seen_as) == ({"quantization.shared-output"}, "drawn")
    report = check(spec, deploy="build/camera m.rknn bgr,unmapped missing.mp4", outputs=True)
    assert codes(report) == {"quantization.shared-output", "channel-order.swapped", "mapping.missing"}
    (unmapped,) = (each for each in report.findings if each.code == "mapping.missing")
    assert unmapped.location.endswith(line_of("camera.cc", "DRAWS"))


def test_mock_sdk_keeps_a_file_that_is_in_its_way():
    Path("sdk").mkdir()
    Path("sdk/toolchain.cmake").write_text("mine")
    assert CliRunner().invoke(app, ["mock-sdk", "sdk"]).exit_code == 2
    assert [(each.name, each.read_text()) for each in Path("sdk").iterdir()] == [("toolchain.cmake", "mine")]
    assert CliRunner().invoke(app, ["mock-sdk", "sdk", "--force"]).exit_code == 0
    assert CliRunner().invoke(app, ["mock-sdk", "sdk"]).exit_code == 0


@pytest.mark.parametrize(
    "libraries",
    [
        "libopencv_core.so libopencv_imgproc.so",
        "opencv_world",
        "opencv_core opencv_imgproc)\nfind_package(OpenCV REQUIRED",
        "/board/lib/libopencv_core.so.407 /board/lib/libopencv_imgproc.so rkaiq stdc++fs pthread",
    ],
)
def test_opencv_3_code_builds_however_the_boards_libraries_are_named(libraries):
    needs("cmake", "c++")
    if not Path("/usr/include/opencv4").exists():
        pytest.skip("There is no libopencv-dev.")
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.10)\nproject(app CXX)\nset(OpenCV_LIBS {libraries})\n"
        "include_directories(boards)\nadd_executable(app main.cc)\n"
        "target_link_libraries(app ${OpenCV_LIBS})\n"
    )
    Path("main.cc").write_text(
        "#include <opencv2/opencv.hpp>\nint main() { cv::Mat m(1, 1, CV_8UC3, cv::Scalar(1, 2, 3));"
        "cv::cvtColor(m, m, CV_BGR2RGB); return m.data[0]; }"
    )
    Path("boards/opencv2").mkdir(parents=True)
    Path("boards/opencv2/opencv.hpp").write_text("#error the board's version")
    CliRunner().invoke(app, ["mock-sdk", "build/sdk"])
    subprocess.run(
        "cmake -B build --toolchain sdk/toolchain.cmake && cmake --build build", shell=True, check=True
    )
    assert subprocess.run("build/app").returncode == 3
