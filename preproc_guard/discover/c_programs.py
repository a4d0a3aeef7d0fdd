"""What a C or C++ program's code tells: its arguments, and what keeps it from running on a PC."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from preproc_guard.discover.parameters import CommandParameter, positionals

READS_PICTURES = re.compile(r"\b(imread|VideoCapture|stbi_load|read_image|tjDecompress\w*)\b")
# The mocks give these no frames.
_OTHER_SOURCES = {
    "a ROS topic": r"\b(ros|rclcpp)::init\b",
    "V4L2": r"VIDIOC_DQBUF",
    "Rockchip's media libraries": r"\b(RK_MPI_VI_\w+|decode_get_frame)\b",
    "FFmpeg": r"avcodec_receive_frame",
    "GStreamer": r"gst_app_sink_\w*pull",
}
_TAKEN = re.compile(
    r"""(?: (\w+) \s* = \s* (?:\([^()]*\)\s*)? (?:([\w:]+)\s*\(\s*)?  # name = (cast) convert(
          | (\w+) \s* \( \s* (?:\([^()]*\)\s*)?                       # name((cast)
        ) argv\[(\d+)\]""",
    re.VERBOSE,
)
_TO_NUMBER = re.compile(r"(std::)?(ato[fil]|sto[dfil]|strto[dfl])")
_PREFIXES = ("/usr", "/usr/local", "/opt/*", "/opt/ros/*")
_PACKAGE_PLACES = ("lib/cmake/*", "lib/*/cmake/*", "share/*", "share/*/cmake", "share/cmake*/*")


def parameters_in(code: str) -> list[CommandParameter]:
    """`code` is that of the file with `main`."""
    if flags := _flags(code):
        return flags
    if signature := re.search(r"\bmain\s*\(\s*int\s+(\w+)\s*,[^)]*?(\w+)\s*(\[\s*\]\s*)?\)", code):
        code = re.sub(rf"\b{signature[2]}\b", "argv", re.sub(rf"\b{signature[1]}\b", "argc", code))
    names, numbers = dict[int, str](), set[int]()
    for assigned, converter, called, index in _TAKEN.findall(code):
        if not re.fullmatch(r"str(n|case)?cmp", converter or called):
            names.setdefault(int(index), assigned or called)
        if _TO_NUMBER.fullmatch(converter or called):
            numbers.add(int(index))
    test = re.search(r"argc\s*(!=|<=|<)\s*(\d+)", code)
    guards = re.findall(r"(?<!assert\()argc\s*(>=|==|>)\s*(\d+)", code)
    first_optional = min((int(number) - (sign != ">") for sign, number in guards), default=math.inf)
    tested = int(test[2]) - (test[1] != "<=") if test else 0
    count = max([tested, *(each for each in names if each < first_optional)])
    usage = re.search(
        r'"([^"\n]*(?:%s|\./\S+) +[<\[\w][^"\n]*?)(?:\\n)?"', code[test.end() :] if test else ""
    )
    return positionals(count, names, usage[1] if usage else "", numbers)


def _flags(code: str) -> list[CommandParameter]:
    """From a usage line such as `app --input <image> [-m <model>]`, which may be several literals."""
    found = re.search(r"usage\W[^;]*", code, re.I)
    listed = re.findall(r"(\[?)(--?[a-z][\w-]*)[ =]<([^>]+)>", found[0] if found else "")
    return [
        CommandParameter(flag if flag[1] == "-" else kind, flag, is_required=not bracket, help=kind)
        for bracket, flag, kind in {each[1]: each for each in reversed(listed)}.values()
    ][::-1]


def frames_without_stand_in(main_code: str, code: str) -> str | None:
    """Where the program takes its frames from, if probes cannot reach it there."""
    if READS_PICTURES.search(main_code):
        return None
    is_node = re.search(_OTHER_SOURCES["a ROS topic"], main_code)
    if READS_PICTURES.search(code) and not is_node:
        return None
    return next((name for name, pattern in _OTHER_SOURCES.items() if re.search(pattern, code)), None)


def absent_packages(names: list[str]) -> Iterator[str]:
    """Of those that CMake must find. It also looks where its user's variables say."""
    for name in names:
        files = (f"{name}Config.cmake", f"{name.lower()}-config.cmake", f"Find{name}.cmake")
        patterns = (
            f"{top[1:]}/{place}/{file}" for top in _PREFIXES for place in _PACKAGE_PLACES for file in files
        )
        if not any(any(Path("/").glob(each)) for each in patterns):
            yield name
