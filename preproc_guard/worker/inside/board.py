"""Answering as the target board would, when the script asks where it runs."""

from __future__ import annotations

import builtins
import io
import linecache
import os
from contextlib import suppress
from typing import Any

from . import callers, job
from .patching import Importer, replace_function, replace_method

_TREES = ("/proc/device-tree", "/sys/firmware/devicetree/base")
_stand_ins: dict[str, str] = {}


def install(importer: Importer, soc: str) -> None:
    contents = {"compatible": f"rockchip,{soc}-evb\0rockchip,{soc}\0", "model": f"Rockchip {soc.upper()}\0"}
    for name, text in contents.items():
        path = os.path.join(job.settings["launch"], name)
        if not os.path.exists(path):
            with open(path, "w") as file:
                file.write(text)
        _stand_ins.update((f"{tree}/{name}", path) for tree in _TREES)
    for module, name in ((builtins, "open"), (io, "open"), (os, "open"), (os, "stat"), (os, "access")):
        replace_function(module, name, _redirect)
    replace_function(os, "uname", _os_uname)
    for name in ("sched_setaffinity", "nice", "setpriority"):
        replace_function(os, name, _if_allowed)
    importer.after_import("psutil", _patch_psutil)
    importer.after_import("platform", _patch_platform)
    # It learns the machine once, in a file that says nothing of RKNN.
    importer.after_import("ultralytics.utils.checks", lambda it: setattr(it, "is_rockchip", lambda: True))


def redirect_in(command: str) -> str:
    """For a shell command such as `cat /proc/device-tree/compatible`."""
    for path, stand_in in _stand_ins.items():
        command = command.replace(path, stand_in)
    return command.replace("uname -m", f"echo {_machine()}") if _stand_ins else command


def _redirect(real: Any, /, *args: Any, **kwargs: Any) -> Any:
    if args and isinstance(args[0], (str, os.PathLike)):
        args = (_stand_ins.get(os.fspath(args[0]), args[0]), *args[1:])
    return real(*args, **kwargs)


def _if_allowed(real: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The board has other cores, and runs its scripts as root."""
    with suppress(OSError, ValueError):
        return real(*args, **kwargs)


def _patch_psutil(module: Any) -> None:
    if hasattr(module.Process, "cpu_affinity"):  # macOS has none.
        replace_method(module.Process, "cpu_affinity", _if_allowed)


def _machine() -> str:
    return str(job.settings["machine"])


def _caller_wants_the_board() -> bool:
    """Libraries ask in order to pick their native code, and must hear the truth, unless they know RKNN."""
    caller = next(callers.frames(), None)
    if caller is None or not callers.is_installed(caller):
        return caller is not None
    source = "".join(linecache.getlines(caller.f_code.co_filename))
    return "device-tree/compatible" in source or "rknnlite" in source


def _os_uname(real: Any) -> Any:
    truth = real()
    # The platform module would remember the answer, and repeat it to libraries.
    asks_itself = callers.is_called_from("platform.py")
    poses = _caller_wants_the_board() and not asks_itself
    return type(truth)(("Linux", *truth[1:4], _machine())) if poses else truth


def _patch_platform(platform: Any) -> None:
    def answer(name: str, value: str) -> None:
        replace_function(platform, name, lambda real: value if _caller_wants_the_board() else real())

    answer("machine", _machine())
    answer("processor", _machine())
    answer("system", "Linux")
    replace_function(platform, "uname", _platform_uname)


def _platform_uname(real: Any) -> Any:
    truth = real()
    if not _caller_wants_the_board():
        return truth
    return type(truth)(*("Linux", *truth[1:4], _machine(), _machine())[: tuple.__len__(truth)])
