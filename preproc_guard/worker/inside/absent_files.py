"""Mocks of the files and folders that only the board has. They apply once the script has failed without.

- A folder of images, an image or a video holds the probe.
- A search for *.rknn or /dev/video* finds one, and a prompt for an image's path is answered.
- A list of labels holds made-up names, and a font is Pillow's own.
- Where a folder does not exist, /home/pi/app/cfg/a.yaml is the project's own cfg/a.yaml, if it has one.
  What is written to such a folder is dropped.
"""

from __future__ import annotations

import builtins
import io
import os
import re
import shutil
import sys
from typing import Any, Callable, Iterable

from ..mirror import SYSTEM_FOLDERS, is_within
from . import callers, checkpoint, job, writes
from .model_files import STOOD_IN_FOR
from .patching import Importer, as_path, replace_function, replace_method

LABELS = re.compile(r"(label|class|names|synset|coco)[^/]*\.txt$|\.names$", re.IGNORECASE)
# A script also tests for folders that it is about to make.
_INPUTS = re.compile(r"^(?!.*(out|result|save)).*(im(a?g|age)|video|pic|photo|input)", re.IGNORECASE)
_ASKS_FOR_AN_IMAGE = re.compile(r"(?i)^(?=.*(image|picture|photo|\u56fe))(?=.*(path|file|\u8def\u5f84))")
_SETTINGS = re.compile(r"\.(ya?ml|json|ini|toml|cfg|conf|env)$", re.IGNORECASE)
_DEVICES = tuple(f"{each}/" for each in SYSTEM_FOLDERS)
_LABEL_COUNT = 80
_elsewhere: set[str] = set()
"""Folders outside the project that the script was told are there."""


def install(importer: Importer) -> None:
    if not job.settings["image"]:
        return
    for name in ("listdir", "scandir"):
        replace_function(os, name, _or_else(_folder))
    importer.after_import("glob", lambda it: replace_function(it, "glob", _glob))
    importer.after_import("pathlib", _patch_pathlib)
    replace_function(builtins, "input", _input)
    for module in (builtins, io):
        replace_function(module, "open", _or_else(_file))
    replace_function(os, "stat", _or_else(_present))
    replace_function(os, "chdir", _or_else(lambda path: _projects_own(path) or _board_folder(path)))
    replace_function(os, "mkdir", _make_folder)
    importer.after_import("numpy", lambda it: replace_function(it, "fromfile", _or_else(_bytes)))
    importer.after_import("PIL.ImageFont", lambda it: replace_function(it, "truetype", _font))
    if job.settings.get("folder_name"):
        for name in ("abspath", "realpath"):
            replace_function(os.path, name, _own_place)


def counterpart(path: str, folders: Iterable[str]) -> str | None:
    """What in those folders shares the longest end with a path of another machine."""
    if not os.path.isabs(path) or path.startswith(_DEVICES) or os.path.lexists(os.path.dirname(path)):
        return None
    parts = os.path.normpath(path).split(os.sep)
    found = (os.path.join(each, *parts[at:]) for at in range(1, len(parts)) for each in folders)
    return next(filter(os.path.lexists, found), None)


def _or_else(find: Callable[..., str | None]) -> Callable[..., Any]:
    """`find` takes the absent path and the other arguments, and gives the path to use."""

    def handle(real: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return real(*args, **kwargs)
        except (FileNotFoundError, PermissionError):
            path = as_path(args[0]) if args and callers.is_the_users_call() else None
            other = path and find(path, *args[1:2], *filter(None, [kwargs.get("mode")]))
            if not other:
                if path and _SETTINGS.search(path) and not job.has_counted(job.PAST):
                    job.assume("settings", path)
                raise
        return real(other, *args[1:], **kwargs)

    return handle


def _may_stand_in(what: str = "") -> bool:
    job.report_once("absent file")
    if what and job.settings.get("has_every_file"):
        job.report_once("replaced file", what=what)
    return bool(job.settings.get("has_every_file"))


def _projects_own(path: str) -> str | None:
    mirror = writes.mirror()
    inside = [job.settings["cwd"], *sys.path[:1], *map(mirror.place, mirror.guarded)]
    found = counterpart(path, [each for each in inside if mirror.base and is_within(each, mirror.base)])
    if found is None or found.lower().endswith(".rknn"):
        return None
    _elsewhere.add(path)
    name = os.path.relpath(found, job.settings["cwd"])
    return found if _may_stand_in(f"{path}, for which the project's {name} was read") else None


def _board_folder(path: str) -> str | None:
    is_foreign = not is_within(writes.mirror().place(path), writes.mirror().base)
    return os.curdir if is_foreign and _may_stand_in(f"{path}, its working folder") else None


def _present(path: str) -> str | None:
    if re.fullmatch(r"/dev/video\d+", path):
        return os.devnull if _may_stand_in() else None
    if path.endswith(".onnx") and "rknn.api" in sys.modules:  # The mock toolkit converts without it.
        return _projects_own(path) or (__file__ if _may_stand_in() else None)
    name = os.path.basename(path)
    is_input = "." not in name and _INPUTS.search(name)
    return _projects_own(path) or (_folder(path) if is_input else _labels(path))


def _file(path: str, mode: str = "r") -> str | None:
    if set(mode) & set("wax"):
        # An image may be read back, as a step of the preprocessing.
        may_drop = not path.lower().endswith(STOOD_IN_FOR)
        return os.devnull if may_drop and _may_stand_in(f"{path}, whose writes were dropped") else None
    if "+" in mode:
        return None
    return _projects_own(path) or _labels(path) or _bytes(path)


def _bytes(path: str, *_: Any) -> str | None:
    """Of an image, for the script to decode."""
    if not path.lower().endswith(STOOD_IN_FOR) or path.lower().endswith(".rknn") or not _may_stand_in():
        return None
    checkpoint.reach()
    return str(job.settings["image"])


def _labels(path: str) -> str | None:
    name = os.path.basename(path)
    if not LABELS.search(name) or not _may_stand_in(f"{name}, for which labels were made up"):
        return None
    file = os.path.join(job.settings["launch"], "labels.txt")
    with open(file, "a") as labels:  # Another thread may be reading it.
        labels.writelines(f"label{each}\n" for each in range(0 if labels.tell() else _LABEL_COUNT))
    return file


def _font(real: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return real(*args, **kwargs)
    except OSError:
        if not callers.is_the_users_call() or not _may_stand_in("a font"):
            raise
    return sys.modules["PIL.ImageFont"].load_default()


def _make_folder(real: Any, path: Any, *args: Any, **kwargs: Any) -> None:
    try:
        real(path, *args, **kwargs)
    except (FileNotFoundError, PermissionError):
        above = as_path(path) or os.sep
        while not os.path.lexists(above):
            above = os.path.dirname(above)
        # Otherwise the caller may be about to make the parents.
        is_barred = not os.access(above, os.W_OK) or any(
            is_within(as_path(path) or "", it) for it in _elsewhere
        )
        if not is_barred or not callers.is_the_users_call() or not _may_stand_in():
            raise


def _phantoms(pattern: Any) -> list[str]:
    """For a search for the camera or the model, neither of which is opened."""
    found = re.fullmatch(r"(/dev/video)\*|([^*?\[]*)\*(\.rknn)", str(pattern))
    if not found or not _may_stand_in():
        return []
    return [f"{found[1]}0" if found[1] else f"{found[2]}model{found[3]}"]


def _glob(real: Any, pathname: Any, *args: Any, **kwargs: Any) -> Any:
    return real(pathname, *args, **kwargs) or _phantoms(pathname)


def _patch_pathlib(module: Any) -> None:
    def search(real: Any, folder: Any, pattern: Any, **kwargs: Any) -> Any:
        found = real(folder, pattern, **kwargs)
        return iter([*found] or [folder / it for it in _phantoms(pattern)]) if pattern == "*.rknn" else found

    for name in ("glob", "rglob"):
        replace_method(module.Path, name, search)


def _input(real: Any, prompt: Any = "") -> Any:
    """Nobody types, but a question for the image has an answer."""
    try:
        return real(prompt)
    except EOFError:
        if not _ASKS_FOR_AN_IMAGE.search(str(prompt)) or job.has_counted(job.PAST) or not _may_stand_in():
            raise
    return "image.jpg"


def _folder(path: str) -> str | None:
    """Made in the mirror, or else in scratch space: a reader gets the probe, whichever file it names."""
    mirror, name = writes.mirror(), os.path.basename(path)
    folder = mirror.place(path)
    if not mirror.base or os.path.lexists(path) or path.startswith(_DEVICES) or not _may_stand_in():
        return None
    if not is_within(folder, mirror.base):
        _elsewhere.add(path)
        folder = os.path.join(job.settings["launch"], "listed", name)
    folder = mirror.own(folder)
    os.makedirs(folder, exist_ok=True)
    for file in ("1.mp4", "2.avi") if "video" in name.lower() else ("1.jpg", "2.png", "3.bmp", "4.jpeg"):
        shutil.copyfile(job.settings["image"], os.path.join(folder, file))
    return folder


def _own_place(real: Any, path: Any, **kwargs: Any) -> Any:
    """For a script that finds its modules by the name of a folder above it, as the model zoo's do."""
    result = real(path, **kwargs)
    return _Place(result) if isinstance(result, str) and result.endswith(".py") else result


class _Place(str):
    def split(self, *args: Any, **kwargs: Any) -> list[str]:
        return _Folders(super().split(*args, **kwargs))


class _Folders(list):  # type: ignore[type-arg]
    def index(self, name: Any, *args: Any) -> int:
        if name != job.settings["folder_name"] or name in self:
            return super().index(name, *args)
        return min(job.settings["cwd"].count(os.sep), len(self) - 2)
