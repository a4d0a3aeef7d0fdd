"""C and C++ programs: their arguments, their order, and what is known to stop them."""

import pytest

from tests.discover.projects import option, scanned

CMAKE = "project(app)\nadd_executable(app main.cc)\n"


def program(body):
    return f"#include <opencv2/opencv.hpp>\nint main(int argc, char **argv) {{\n{body}\nrknn_run(0, 0);\n}}"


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
        ('if (argc > 1 && !strcmp(argv[1], "-v")) talk();', ""),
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
    ("cmake", "body", "cause"),
    [
        ("find_package(NoSuchKit REQUIRED)\n", "imread(f);", "NoSuchKit"),
        ("", "ioctl(fd, VIDIOC_DQBUF, &b);", "V4L2"),
        ("", "rclcpp::init(argc, argv);", "ROS"),
    ],
)
def test_what_stops_a_program_is_named(tmp_path, cmake, body, cause):
    (found,) = scanned(tmp_path, {"CMakeLists.txt": cmake + CMAKE, "main.cc": program(body)}).applications
    assert [cause in each for each in found.obstacles] == [True]


def test_a_setting_for_the_runtimes_path_is_given_the_mock(tmp_path):
    cmake = f'set(RKNN_LIB /usr/lib/librknnrt.so CACHE FILEPATH "")\n{CMAKE}'
    (found,) = scanned(tmp_path, {"CMakeLists.txt": cmake, "main.cc": program("")}).applications
    assert found.build[1][-1] == f"-DRKNN_LIB={tmp_path}/build-pc/sdk/lib/librknnrt.so"


def test_code_that_cmake_does_not_build_is_named(tmp_path):
    assert "main.cc calls RKNN" in scanned(tmp_path, {"main.cc": program("")}).skipped[0]
