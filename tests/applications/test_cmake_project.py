"""A project that was written for a board builds with the toolchain file, and its camera loop is checked."""

import os
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from preproc_guard import check
from preproc_guard.cli.main import app
from preproc_guard.errors import SideError
from tests.applications.conftest import PROJECT, SANITIZED, line_of, needs, write_detector
from tests.discover.projects import option, scanned, write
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


LACKING = """
cmake_minimum_required(VERSION 3.10)
project(app C)
set(EXECUTABLE_OUTPUT_PATH ${CMAKE_SOURCE_DIR})
find_package(RKNN REQUIRED)
find_package(NoSuchKit 2 REQUIRED Part)
find_package(PkgConfig REQUIRED)
if(PkgConfig_FOUND)
  pkg_check_modules(NONE REQUIRED IMPORTED_TARGET no-such-module)
endif()
find_library(GPIO no_such_gpio REQUIRED)
find_path(GPIO_HEADERS no_such_gpio.h)
include_directories(${GPIO_HEADERS} old)
if(NOT EXISTS /board/librknnrt.so)
  message(FATAL_ERROR "librknnrt.so not found")
endif()
if(REFUSES)
  message(FATAL_ERROR "Choose an RKNN chip")
endif()
add_subdirectory(../../3rdparty 3rdparty.out)
add_library(mpp SHARED IMPORTED)
set_target_properties(mpp PROPERTIES IMPORTED_LOCATION /board/libno_such_mpp.so)
add_executable(app main.c)
target_link_libraries(app ${RKNN_LIBS} NoSuchKit::Part PkgConfig::NONE ${GPIO} mpp)
"""
LOOSE = """
#include <android/log.h>
#include <rknn_api.h>
#include <rknn_matmul_api.h>
int set_pin(void);
int main(int count, char **words) {
    struct timeval now;
    rknn_tensor_attr attr = {.h_stride = 0};
    __android_log_print(ANDROID_LOG_INFO, "app", "%s", words[0]);
    return count > 1 ? set_pin() : rknn_run(0, NULL) < 0 ? 3 : 4;
}
"""


def test_what_the_pc_lacks_is_left_out_until_the_program_calls_it():
    needs("cmake")
    old = "#ifndef _RKNN_API_H\n#error rknn_init_extend size_with_stride\n#endif"
    write(Path(), {"CMakeLists.txt": LACKING, "main.c": LOOSE, "old/rknn_api.h": old})
    CliRunner().invoke(app, ["mock-sdk", "build/sdk"])
    configure = "cmake -B build --toolchain sdk/toolchain.cmake -DMOCK_SDK_OUTPUT=out"
    subprocess.run(f"{configure} && cmake --build build", shell=True, check=True)
    assert (subprocess.run("build/out/app").returncode, Path("app").exists()) == (3, False)
    with pytest.raises(SideError, match="calls set_pin before its inference"):
        check(write_detector(), deploy="build/out/app pin")
    assert subprocess.run(f"{configure} -DREFUSES=1", shell=True).returncode == 1


def test_scans_commands_build_a_program_that_has_no_cmake_project(tmp_path):
    needs("cmake", "c++")
    files = {
        "main.c": '#include "net.h"\n#include <im2d.h>\nint main(void) { return infer(); }',
        "include/net.h": "#include <rknn_api.h>\nint infer(void);",
        "src/net.c": '#include "net.h"\nint infer(void) { return rknn_run(0, 0) < 0 ? 3 : 4; }',
    }
    (found,) = scanned(tmp_path, files).applications
    CliRunner().invoke(app, found.build[0][1:])
    for step in found.build[1:]:
        subprocess.run(step, check=True)
    assert subprocess.run(option(found)).returncode == 3
