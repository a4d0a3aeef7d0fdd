"""No window opens, nothing is installed, and a crash is noticed even if the script then hangs."""

from __future__ import annotations

import os
import re
import sys
import threading
import traceback
from typing import Any

from . import absent, board, callers, job, pipes, writes
from .patching import Importer, do_nothing, replace_function, replace_method

_WINDOW_FUNCTIONS = (
    "imshow namedWindow resizeWindow moveWindow setWindowProperty setWindowTitle destroyWindow "
    "destroyAllWindows startWindowThread setMouseCallback"
)
_INSTALLER = re.compile(
    r"""(^|[\s/;&|("'])(pip[\d.]*|pipx|uv|poetry|conda|mamba|micromamba|apt|apt-get|dnf|yum|dpkg|setup\.py)["']?
    (\s+(pip|-\S+))*\s+(install|uninstall|add|remove|sync|update|upgrade|develop|-i)\b""",
    re.VERBOSE,
)
_SHARED_PREFIXES = {"semaphore": "sem.", "shared_memory": ""}


def install(importer: Importer) -> None:
    importer.after_import("cv2", _hide_windows)
    importer.after_import("PIL.Image", lambda it: replace_method(it.Image, "show", do_nothing))
    replace_function(os, "system", lambda real, command: real(_for_a_shell(os.fsdecode(command))))
    importer.after_import("subprocess", lambda it: replace_method(it.Popen, "__init__", _start_process))
    importer.after_import("pip._internal.cli.main", lambda it: replace_function(it, "main", _pip))
    importer.after_import("socket", _watch_sockets)
    replace_function(sys, "excepthook", _on_crash)
    replace_function(threading, "excepthook", _on_thread_crash)
    importer.after_import(
        "multiprocessing.process", lambda it: replace_method(it.BaseProcess, "_bootstrap", _run_worker)
    )
    importer.after_import(
        "multiprocessing.resource_tracker", lambda it: replace_function(it, "register", _note_shared)
    )


class _VideoWriter:
    """The real one empties its file as soon as it is made."""

    __init__ = write = release = do_nothing

    def isOpened(self, *_: Any, **__: Any) -> bool:
        return True

    open = set = isOpened

    @staticmethod
    def fourcc(*letters: str) -> int:
        return int.from_bytes("".join(letters).encode(), "little")


def _hide_windows(cv2: Any) -> None:
    for name in _WINDOW_FUNCTIONS.split():
        setattr(cv2, name, do_nothing)
    cv2.waitKey = cv2.waitKeyEx = cv2.pollKey = lambda *_, **__: -1
    cv2.getWindowProperty = lambda *_, **__: 1.0
    bars: dict[tuple[str, str], int] = {}
    cv2.createTrackbar = cv2.setTrackbarPos = lambda name, window, at, *_: bars.update({(name, window): at})
    cv2.getTrackbarPos = lambda name, window: bars.get((name, window), -1)
    cv2.VideoWriter = _VideoWriter


def _watch_sockets(module: Any) -> None:
    def use(real: Any, socket: Any, /, *args: Any, **kwargs: Any) -> Any:
        if socket.family in (module.AF_INET, module.AF_INET6):
            job.stop_if_past("use the network")
        return real(socket, *args, **kwargs)

    for name in ("connect", "connect_ex", "send", "sendall", "sendto"):
        replace_method(module.socket, name, use)
    replace_method(module.socket, "listen", _listen)


def _listen(real: Any, socket: Any, /, *args: Any) -> Any:
    job.report_once("listens")
    return real(socket, *args)


def _vetted(command: str) -> str:
    job.stop_if_past("start a program")
    if _INSTALLER.search(command):
        job.report_once("install", command=command)
        return "true"
    return board.redirect_in(command)


def _for_a_shell(command: str, cwd: Any = None) -> str:
    return writes.own_command([_vetted(command)], cwd)[0]


def _start_process(real: Any, process: Any, args: Any, *rest: Any, **kwargs: Any) -> None:
    parts = [args] if isinstance(args, (str, bytes, os.PathLike)) else args
    if members := pipes.fake_ffmpeg(" ".join(map(os.fsdecode, parts)), kwargs):
        real(process, ["true"])
        process.wait()  # A script that has a child cannot be forked.
        vars(process).update(members)
        return
    if "cwd" in kwargs:
        kwargs["cwd"] = writes.own_folder(kwargs["cwd"])
    if isinstance(args, str):
        args = _for_a_shell(args, kwargs.get("cwd"))
    elif isinstance(args, (list, tuple)):
        words = [os.fsdecode(word) for word in args]
        if _vetted(" ".join(words)) == "true":
            args, kwargs = ["true"], {**kwargs, "executable": None}
        elif words == ["uname", "-m"]:
            args = board.redirect_in("uname -m").split()
        else:
            args = writes.own_command([board.redirect_in(word) for word in words], kwargs.get("cwd"))
            if words[:1] == [sys.executable]:
                args[0] = words[0]
    real(process, args, *rest, **kwargs)


def _pip(real: Any, args: Any = None) -> Any:
    command = " ".join(["pip", *(sys.argv[1:] if args is None else args)])
    if {"install", "uninstall"} & set(command.split()):
        job.report_once("install", command=command)
        return 0
    return real(args)


def _report_crash(error: BaseException) -> None:
    text = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")
    own = [each for each in traceback.extract_tb(error.__traceback__) if callers.is_users(each.filename)]
    job.report("crashed", error=text[:300], location=f"{own[-1].filename}:{own[-1].lineno}" if own else None)


def _on_crash(real: Any, kind: Any, error: BaseException, trace: Any) -> None:
    ours = os.path.dirname(__file__)
    frames = [frame for frame in traceback.extract_tb(trace) if not frame.filename.startswith(ours)]
    lines = [*traceback.format_list(frames), *traceback.format_exception_only(kind, error)]
    sys.stderr.write("".join(["Traceback (most recent call last):\n", *lines]))
    if os.getpid() == job.settings["root"]:
        _report_crash(error)
        if isinstance(error, OSError) and job.has_counted("read") and not job.has_counted(job.PAST):
            absent.wait_for_the_others()  # Python would let a pool finish its frames.
        job.stop("after a crash")  # A reader thread would keep it alive.


def _on_thread_crash(real: Any, details: Any) -> None:
    real(details)
    if details.exc_type is not SystemExit:
        _report_crash(details.exc_value)


def _run_worker(real: Any, /, *args: Any, **kwargs: Any) -> Any:
    status = real(*args, **kwargs)
    if status:
        job.report("crashed", error=f"exit code {status} in a worker process")
    return status


def _note_shared(real: Any, name: str, rtype: str) -> None:
    """The tracker that would free it ends with the script."""
    if rtype in _SHARED_PREFIXES:
        job.report("shared", path=f"/dev/shm/{_SHARED_PREFIXES[rtype]}{name.lstrip('/')}")
    real(name, rtype)
