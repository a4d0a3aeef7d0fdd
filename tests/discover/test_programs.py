"""C and C++ programs: their arguments, their order, and what is known to stop them."""

import pytest

from preproc_guard.discover.cmake import find_cmake_programs
from preproc_guard.discover.tree import ProjectTree
from tests.discover.projects import option, scanned, write

CMAKE = "project(app)\nadd_executable(app main.cc)\n"


def program(body):
    return f"#include <opencv2/opencv.hpp>\nint main(int argc, char **argv) {{\n{body}\nrknn_run(0, 0);\n}}"


def found_in(folder, files):
    return find_cmake_programs(ProjectTree(write(folder, files)))


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        (
            "char *model = argv[1]; char *image = argv[2]; float nms = atof(argv[3]);",
            "model.rknn {image} 0.5",
        ),
        ("auto model = argv[1]; int threads = argc > 2 ? atoi(argv[2]) : 3;", "model.rknn"),
        ("assert(argc == 2); auto image = argv[1];", "{image}"),
        ("int threads = std::stoi(argv[1]);", "1"),
        ('if (argc > 2 && !strcmp(argv[1], "-v")) talk();', ""),
        (
            "if (argv[1][0] == 'c') film(); if (argv[1][0] == 'v') run(0, argv[2], argv[3]);",
            "v model.rknn {image}",
        ),
        ('std::string mode = argv[1]; if (mode == "video" || mode == "image") run();', "image"),
        (
            'option all[] = {{"threads", required_argument}, {"input", required_argument}};'
            'if (a == "--model") b();',
            "--model model.rknn --input {image}",
        ),
        (
            'puts("Usage: app --input <image> [--fps <rate>] "\n"[-m <model>]");',
            "--input {image} -m model.rknn",
        ),
    ],
)
def test_arguments_are_filled_in(tmp_path, body, arguments):
    (found,) = scanned(tmp_path, {"CMakeLists.txt": CMAKE, "main.cc": program(body)}).applications
    assert (option(found), found.obstacles) == (f"build-pc/app {arguments}".strip(), ())


def test_the_program_that_takes_one_image_comes_first(tmp_path):
    cmake = """
        project(app)
        if(WIN32)
          add_executable(window one.cc)
        endif()
        add_executable(many many.cc)
        add_executable(one one.cc)
        """
    files = {
        "CMakeLists.txt": cmake,
        "many.cc": program("opendir(d); imread(f);"),
        "one.cc": program("imread(f);"),
    }
    assert [option(each) for each in scanned(tmp_path, files).applications] == [
        "build-pc/one",
        "build-pc/many",
    ]


@pytest.mark.parametrize(
    ("readme", "body", "expected"),
    [
        ("./app a.rknn x.jpg", "run(0, argv[1], argv[2]);", ["model", "image"]),
        ("./build/app -w a.rknn -o b.jpg -s c.png", "parse(argc, argv);", ["model", "output", "image"]),
    ],
)
def test_the_readme_tells_what_the_code_does_not(tmp_path, readme, body, expected):
    (found,) = found_in(tmp_path, {"CMakeLists.txt": CMAKE, "main.cc": program(body), "README.md": readme})
    assert [each.purpose for each in found.parameters(ProjectTree(tmp_path))] == expected


def test_cmake_is_followed_through_conditions_functions_and_folders(tmp_path):
    top = """
        project(app)
        option(WINDOW "Show it (slow)" OFF)
        if(WINDOW OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm64|aarch64)")
          add_executable(window main.cc)
        else()
          file(GLOB NET net/*.cc)
        endif()
        add_library(net ${NET})
        function(demo name)
          add_executable(${name}_demo ${ARGN})
          target_link_libraries(${name}_demo net)
        endfunction()
        add_subdirectory(apps)
        """
    files = {
        "CMakeLists.txt": top,
        "apps/CMakeLists.txt": "demo(still ../main.cc)\nadd_executable(tool tool.cc)",
        "apps/tool.cc": "#include <opencv2/core.hpp>\nint main() {}",
        "main.cc": "#include <opencv2/core.hpp>\nint main() { infer(); }",
        "net/net.cc": "void infer() { rknn_run(0, 0); }",
    }
    assert [option(each) for each in scanned(tmp_path, files).applications] == ["build-pc/apps/still_demo"]


def test_a_program_is_run_where_its_paths_lead_and_never_built_into_its_sources(tmp_path):
    cmake = "project(app)\nset(EXECUTABLE_OUTPUT_PATH ${CMAKE_SOURCE_DIR})\nadd_executable(app src/main.cc)"
    files = {"CMakeLists.txt": cmake, "src/main.cc": program('load("../labels.txt");'), "labels.txt": ""}
    (found,) = scanned(tmp_path, files).applications
    assert (found.cwd, option(found)) == (str(tmp_path / "src"), "../build-pc/out/app")
    assert found.build[1][-1] == "-DMOCK_SDK_OUTPUT=out"


@pytest.mark.parametrize(
    ("cmake", "body", "causes"),
    [
        ("find_package(NoSuchKit REQUIRED)\n", "imread(f);", []),
        ("find_package(ament_cmake_none REQUIRED)\n", "rclcpp::init(argc, argv);", ["ROS", "ament"]),
        ("", "ioctl(fd, VIDIOC_DQBUF, &b);", ["V4L2"]),
        ("", 'camera_open("/dev/video9");', ["V4L2"]),
        ("", 'cv::VideoCapture camera("/dev/video9");', []),
        ("", "#include <wiringPi.h>\n#include <wiringSerial.h>", []),
        ("", '#include "image_utils.h"\n#include "common.h"', ["rknn_model_zoo"]),
        (
            "",
            "#include <rockchip/rk_none.h>\n#include <stdio.h>\n#include <im2d.h>",
            ["rk_none.h. They are for the board"],
        ),
        ("", "#ifdef KIT\n#include <no_such_kit.h>\n#endif", []),
    ],
)
def test_what_stops_a_program_is_named(tmp_path, cmake, body, causes):
    (found,) = found_in(tmp_path, {"CMakeLists.txt": cmake + CMAKE, "main.cc": program(body)})
    assert all(cause in each for cause, each in zip(causes, found.obstacles, strict=True))


def test_a_setting_for_the_runtimes_path_is_given_the_mock(tmp_path):
    cmake = f'set(RKNN_LIB /usr/lib/librknnrt.so CACHE FILEPATH "")\n{CMAKE}'
    (found,) = scanned(tmp_path, {"CMakeLists.txt": cmake, "main.cc": program("")}).applications
    assert found.build[1][-1] == f"-DRKNN_LIB={tmp_path}/build-pc/sdk/lib/librknnrt.so"


def test_a_program_without_cmake_is_built_from_its_headers_unless_its_own_build_chooses_its_code(tmp_path):
    files = {
        "main.cc": '#include <opencv2/core.hpp>\n#include "net.h"\nint main() { infer(); }',
        "include/net.h": "",
        "src/net.cc": "#ifdef USE_RGA\n#endif\nvoid infer() { rknn_run(0, 0); }",
    }
    (found,) = scanned(tmp_path, files).applications
    assert found.build[1][-2:] == ("-DSOURCES=main.cc;src/net.cc", "-DFOLDERS=include")
    assert "net.cc calls RKNN" in scanned(tmp_path, {"Makefile": "CFLAGS = -DUSE_RGA"}).skipped[0]


def test_an_engine_that_no_header_is_named_after_is_found_by_what_it_defines(tmp_path):
    files = {
        "main.cc": '#include <opencv2/core.hpp>\n#include "engine.h"\nint main() { make_engine()->run(); }',
        "tool.cc": '#include <opencv2/core.hpp>\n#include "log.h"\nint main() { say(); }',
        "log.h": "inline void say() {}",
        "engine.h": "Engine *make_engine();",
        "npu.cc": '#include "log.h"\nvoid Npu::run() { rknn_run(0, 0); }\nEngine *make_engine() {}',
    }
    (found,) = scanned(tmp_path, files).applications
    assert found.build[1][-1] == "-DSOURCES=main.cc;npu.cc"


@pytest.mark.parametrize(
    ("caller", "cause"), [("JNIEXPORT void Java_run() {}", "an Android app"), ("", "only a library")]
)
def test_a_library_gets_the_lines_that_make_it_a_program(tmp_path, caller, cause):
    files = {"net.cc": "int detect(char *frame) {\n  return rknn_run(0, 0);\n}", "entry.cc": caller}
    (sentence,) = scanned(tmp_path, files).skipped
    assert all(each in sentence for each in (cause, "cv::imread(argv[1])", "detect in net.cc"))
