"""What keeps a C or C++ program from being built or checked on a PC, and the way around it."""

import re
from collections.abc import Iterator, Sequence

from preproc_guard.discover.c_sources import has_package
from preproc_guard.sides.captures.starting import SECOND_MAIN
from preproc_guard.words import some

READS_PICTURES = re.compile(r"\b(imread|VideoCapture|stbi_load|read_image|tjDecompress\w*)\b")
_ROS = "a ROS topic"
# The mocks give these no frames.
_OTHER_SOURCES = {
    _ROS: r"\b(ros|rclcpp)::init\b",
    "V4L2": r"VIDIOC_DQBUF",
    "Rockchip's media libraries": r"\b(RK_MPI_VI_\w+|decode_get_frame|mpp_buffer_get)\b",
    "FFmpeg": r"avcodec_receive_frame",
    "GStreamer": r"gst_app_sink_\w*pull|pull-sample",
}
_ZOO = (
    "They are rknn_model_zoo's utils, which prepare the image, so no mock may stand in for them. Clone that "
    "repository, and put the project among its examples"
)
_BOARD = "They are for the board. Put them, and the calls that need them, under `#ifdef __aarch64__`"
_REMEDIES = {
    r"(image_utils|file_utils|image_drawing|easy_timer)\.h|dma_alloc\.": _ZOO,
    r"(rockchip/)?(rk_|mpp_|rkaiq|rkllm)|wiring|im2d_|RockchipRga": _BOARD,
    r"(ros|rclcpp|cv_bridge|image_transport|\w+_msgs)/": "Source your ROS installation",
    r"Q[A-Zt]": "apt install qtbase5-dev",
    r"gst/": "apt install libgstreamer-plugins-base1.0-dev",
    r"gtk/": "apt install libgtk-3-dev",
    r"libav|libsw": "apt install libavformat-dev libswscale-dev libavdevice-dev",
    r"(lib)?drm|xf86drm": "apt install libdrm-dev",
    r"(eigen3/)?Eigen/": "apt install libeigen3-dev",
    r"arm_neon": "apt install libsimde-dev",
    r"turbojpeg": "apt install libturbojpeg0-dev",
    r"spdlog/": "apt install libspdlog-dev",
    r"yaml-cpp/": "apt install libyaml-cpp-dev",
    r"nlohmann/": "apt install nlohmann-json3-dev",
    r"boost/": "apt install libboost-dev",
    r"/": "Include them by their names, and not by their place on the board",
    r"": "Install them, or add them to the project",
}
# The SDK leaves out any other package, but a project cannot do without these ones' commands.
_BUILD_SYSTEMS = re.compile(r"catkin|ament_cmake\w*")


def absent_packages(names: Sequence[str]) -> Iterator[str]:
    """Of those that CMake must find."""
    return (each for each in names if _BUILD_SYSTEMS.fullmatch(each) and not has_package(each))


def other_source(code: str) -> str | None:
    return next((name for name, pattern in _OTHER_SOURCES.items() if re.search(pattern, code)), None)


def frames_without_stand_in(main_code: str, code: str) -> str | None:
    """Where the program takes its frames from, if probes cannot reach it there."""
    if READS_PICTURES.search(main_code):
        return None
    if READS_PICTURES.search(code):
        return other_source(main_code) and other_source(code)
    # The calls may lie in a library that is already built.
    return other_source(code) or ("V4L2" if '"/dev/video' in code else None)


def describe_source(source: str, function: str) -> str:
    return f"takes its frames from {source}, which gets no probes. To check it, {SECOND_MAIN} {function}"


def describe_library(neighbours: str, function: str) -> str:
    """For code that no program holds. `neighbours` is the code of its folder."""
    if "JNIEXPORT" in neighbours:
        return describe_source("an Android app", function)
    return (
        "calls RKNN, but is part of no CMake program. Build one with `preproc-guard mock-sdk`. If it is "
        f"only a library, {SECOND_MAIN} {function}"
    )


def describe_headers(absent: Sequence[str]) -> Iterator[str]:
    by_remedy: dict[str, list[str]] = {}
    for name in absent:
        remedy = next(text for pattern, text in _REMEDIES.items() if re.match(pattern, name))
        by_remedy.setdefault(remedy, []).append(name)
    # The zoo has more, under common names.
    for remedy, names in ({_ZOO: by_remedy[_ZOO]} if _ZOO in by_remedy else by_remedy).items():
        advice = f"Run `{remedy}`" if remedy.startswith("apt ") else remedy
        yield f"needs headers that were not found: {some(names, 3)}. {advice}"
