"""Where in the user's code a call came from."""

from __future__ import annotations

import linecache
import os
import re
import sys
import threading
import zlib
from types import FrameType
from typing import Iterator

from . import job

WARM_UP = re.compile(r"warm(ing)?[\s_-]?up|\u9884\u70ed", re.IGNORECASE)  # Also in Chinese.
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

replaced: list[FrameType] = []
"""The main script's first frame, where a watched one runs in its place."""


def is_installed(frame: FrameType) -> bool:
    return bool({"site-packages", "dist-packages"} & set(frame.f_code.co_filename.split(os.sep)))


def is_users(file: str) -> bool:
    return not file.startswith((_STANDARD_LIBRARY, "<", _OURS)) and "-packages" + os.sep not in file


def frames() -> Iterator[FrameType]:
    """Innermost first, without the recorders and the standard library."""
    frame: FrameType | None = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        is_standard = file.startswith((_STANDARD_LIBRARY, "<frozen")) and not is_installed(frame)
        if not is_standard and not file.startswith(_OURS) and frame not in replaced:
            yield frame
        frame = frame.f_back


def is_the_users_call() -> bool:
    """Directly, or through the standard library or numpy. Other libraries probe for much that is absent."""
    names = (frame.f_code.co_filename for frame in frames())
    return is_users(next((each for each in names if f"{os.sep}numpy{os.sep}" not in each), "<"))


def is_the_users_import() -> bool:
    """The standard library tries modules of other systems, and must not find them."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith((_OURS, "<frozen importlib")):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)


def is_importing_a_library() -> bool:
    return any(frame.f_code.co_name == "<module>" and is_installed(frame) for frame in frames())


def is_in_background() -> bool:
    return os.getpid() != job.settings["root"] or threading.current_thread() is not threading.main_thread()


def location() -> str | None:
    """The user's own line if there is one, else an installed package's."""
    for frame in sorted(frames(), key=is_installed):
        return f"{os.path.abspath(frame.f_code.co_filename)}:{frame.f_lineno}"
    return None


def site(model: str) -> str:
    """A name for this model at this call stack, which is the same in every run."""
    stack = [(os.path.basename(frame.f_code.co_filename), frame.f_lineno) for frame in frames()]
    return f"site-{zlib.crc32(ascii((os.path.basename(model), stack)).encode()):08x}"


def says_warm_up() -> bool:
    """Whether a function on the stack, a calling line, or the comment that heads it says so."""
    return any(WARM_UP.search(text) for frame in frames() for text in _words_about(frame))


def _words_about(frame: FrameType) -> Iterator[str]:
    yield frame.f_code.co_name
    if is_installed(frame):
        return
    for number in range(frame.f_lineno, 0, -1):
        line = linecache.getline(frame.f_code.co_filename, number).strip()
        if number == frame.f_lineno:
            yield line.partition("#")[2]
        elif line.startswith(("#", "for ")):
            yield line
        else:
            return


def is_called_from(file_name: str) -> bool:
    """Whether the nearest caller outside the recorders is in a file of this name."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_OURS):
        frame = frame.f_back
    return frame is not None and os.path.basename(frame.f_code.co_filename) == file_name
