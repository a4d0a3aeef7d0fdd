"""Stand-ins for what this machine lacks: a folder of images, or a package such as a board's GPIO library.

Such a package does nothing. The job ends as soon as the script gives it an array or asks anything of its
results, so it can change neither the pixels nor a branch.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from importlib.machinery import ModuleSpec
from typing import Any, NoReturn

from ..mirror import is_within
from . import callers, job, writes
from .patching import as_path, empty_package, replace_function

# A script also tests for folders that it is about to make.
_INPUTS = re.compile(r"^(?!.*(out|result|save)).*(im(a?g|age)|video|pic|photo|input)", re.IGNORECASE)
_QUESTIONS = "bool eq ne lt le gt ge len iter contains int float index array"


def install() -> None:
    if job.settings["image"]:
        for name in ("listdir", "scandir"):
            replace_function(os, name, _list)
        replace_function(os.path, "isdir", _is_folder)
    if job.settings.get("absent_packages"):
        sys.meta_path.append(_Finder())


def _list(real: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return real(*args, **kwargs)
    except FileNotFoundError:
        if not _stand_in_for(args[0] if args else None):
            raise
    return real(*args, **kwargs)


def _is_folder(real: Any, path: Any) -> bool:
    if real(path):
        return True
    return (
        _INPUTS.search(os.path.basename(as_path(path) or "")) is not None
        and not os.path.lexists(path)
        and _stand_in_for(path)
    )


def _stand_in_for(given: Any) -> bool:
    """Only in the mirror, and only once the script has failed without that folder."""
    caller, path = next(callers.frames(), None), as_path(given)
    if not path or not caller or callers.is_installed(caller):
        return False
    folder = writes.mirror().place(path)
    if not writes.mirror().base or not is_within(folder, writes.mirror().base):
        return False
    job.report_once("absent file")
    if not job.settings.get("has_every_file"):
        return False
    os.makedirs(folder)
    is_of_videos = "video" in os.path.basename(os.path.normpath(folder)).lower()
    for name in ("1.mp4", "2.avi") if is_of_videos else ("1.jpg", "2.png", "3.bmp", "4.jpeg"):
        shutil.copyfile(job.settings["image"], os.path.join(folder, name))
    return True


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package not in job.settings["absent_packages"]:
            return None
        job.report_once("absent package", package=package)
        return empty_package(name, [lambda module: setattr(module, "__getattr__", _members(package))])


def _members(package: str) -> Any:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        job.report("needs", package=package)
        job.stop(f"where it needs {package}")

    def look_up(*words: Any) -> Any:
        if words[-1].startswith("_"):
            raise AttributeError(words[-1])
        return Absent()

    def call(_: Any, *args: Any, **kwargs: Any) -> Any:
        return refuse() if _holds_pixels([args, kwargs]) else Absent()

    class Absent:
        __getattr__, __call__, __getitem__, __enter__ = look_up, call, call, call
        __hash__ = object.__hash__

        def __exit__(self, *_: Any) -> None:
            return None

        def __mro_entries__(self, _: Any) -> NoReturn:
            refuse()

    for name in _QUESTIONS.split():
        setattr(Absent, f"__{name}__", refuse)
    return look_up


def _holds_pixels(value: Any) -> bool:
    if isinstance(value, (list, tuple, dict)):
        return any(map(_holds_pixels, value.values() if isinstance(value, dict) else value))
    return any(hasattr(type(value), name) for name in ("__array_interface__", "shape", "getbands"))
