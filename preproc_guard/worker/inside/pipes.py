"""Raw video from ffmpeg, a named pipe, a raw file or standard input: each frame is the job's image."""

from __future__ import annotations

import builtins
import io
import os
import re
import stat
import sys
from contextlib import suppress
from typing import Any

from . import callers, frames, job
from .patching import Anything, Importer, replace_function

_FORMS = {"bgr24": "BGR", "rgb24": "RGB", "yuv420p": "I420", "yuyv422": "YUYV", "uyvy422": "UYVY"}
_FORMS.update({each.lower(): each for each in frames.BYTES_PER_PIXEL if ":" not in each})
_RAW_SUFFIXES = ("yuv", "raw", "fifo", "pipe", *_FORMS)
STOOD_IN_PROGRAMS = ("ffmpeg", "ffplay")
_PIPE = -1  # subprocess.PIPE, which would import that module into every script.
_USUAL_SIZES = ((640, 480), (1280, 720), (1920, 1080), (640, 360), (320, 240), (2560, 1440), (3840, 2160))
# Of a frame's side. A header or a line of text is read in smaller pieces than the least frame.
_SHORTEST, _LONGEST = 64, 8192


def install(importer: Importer) -> None:
    if job.settings["image"] is None:
        return
    replace_function(builtins, "open", _open)
    sys.stdin = io.TextIOWrapper(_Stream(None))


def fake_ffmpeg(command: str, options: dict[str, Any]) -> dict[str, Any] | None:
    """The members of a Popen that stands in for an ffmpeg which gives raw video, or only takes frames."""
    words = command.split()
    running = {"poll": lambda: None, "stderr": Anything(read=bytes, readline=bytes)}
    is_fed = options.get("stdin") == _PIPE and options.get("stdout") != _PIPE
    if is_fed and words and os.path.basename(words[0]) in STOOD_IN_PROGRAMS:
        # The real one would stream the probes to the user's server.
        return {**running, "stdin": open(os.devnull, "wb")}
    is_decoder = (
        words and os.path.basename(words[0]) == "ffmpeg" and {"-", "pipe:", "pipe:1"} & set(words[-3:])
    )
    if not is_decoder or "rawvideo" not in command or job.settings["image"] is None:
        return None
    for option in re.findall(
        r"\s(-(?:vf|filter:v|filter_complex|s(?::v)?)\s+\S+)", command.partition(" -i ")[2]
    ):
        job.assume("filter", option)
    named = re.findall(r"-pix_fmt\s+(\w+)", command)
    stream = _Stream(_FORMS.get(named[-1]) if named else "4:2:0")
    return {**running, "stdout": stream}


def _open(real: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if mode == "rb" and isinstance(file, (str, os.PathLike)):
        name, caller = os.fsdecode(file), next(callers.frames(), None)
        suffix = os.path.splitext(name)[1][1:].lower()
        is_pipe = (
            suffix in _RAW_SUFFIXES
            or name == "/dev/stdin"
            or (not suffix and name in sys.argv[1:] and not os.path.exists(name))
        )
        with suppress(OSError):
            is_pipe |= stat.S_ISFIFO(os.stat(name).st_mode) and not name.startswith(job.settings["launch"])
        if is_pipe and caller and not callers.is_installed(caller):
            return _Stream(_FORMS.get(suffix), lambda: real(file, mode, *args, **kwargs))
    return real(file, mode, *args, **kwargs)


class _Stream(io.RawIOBase):
    """Whatever is not read a frame at a time comes from the real file, or is empty."""

    def __init__(self, form: str | None, open_real: Any = io.BytesIO) -> None:
        self._form, self._open_real = form, open_real
        self._real: Any = None
        self._known: dict[int, tuple[str, tuple[int, int]] | None] = {}

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def read(self, size: int = -1) -> Any:
        if size not in self._known:
            self._known[size] = _frame_of(size, self._form)
        found = self._known[size]
        if found is None:
            self._real = self._real or self._open_real()
            return self._real.read(size)
        if not self._form:
            job.report_once("assumed frames", form=found[0])
        return frames.frame(found[0], "pipe", found[1]).tobytes()

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)


def _frame_of(count: int, form: str | None) -> tuple[str, tuple[int, int]] | None:
    """The form and size that fill a read: by the script's own numbers, and else a camera's usual ones."""
    sides = [each for each in _numbers_at_hand() if _SHORTEST <= each <= _LONGEST]
    own = [(width, height) for width in sides for height in sides if width > height]
    for size in [*own, *_USUAL_SIZES, *((each, each) for each in sides)] if count >= _SHORTEST**2 else ():
        for name in [form] if form else ("BGR", "4:2:0", "4:2:2"):
            if size[0] * size[1] * frames.BYTES_PER_PIXEL[name] == count:
                return name, size
    return None


def _numbers_at_hand() -> list[int]:
    values: list[Any] = []
    for frame in (each for each in callers.frames() if not callers.is_installed(each)):
        for value in (*frame.f_locals.values(), *frame.f_globals.values()):
            is_own = callers.is_users(
                getattr(sys.modules.get(type(value).__module__), "__file__", None) or "<"
            )
            members = (
                vars(value).values()
                if hasattr(value, "__dict__") and (is_own or "Namespace" in type(value).__name__)
                else ()
            )
            values += [value, *members, *(value[:4] if isinstance(value, (tuple, list)) else ())]
    return list(dict.fromkeys(each for each in values if type(each) is int))
