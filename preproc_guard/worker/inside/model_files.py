"""Keeping the user's .rknn files as they are, while the script believes that it has exported one."""

from __future__ import annotations

import builtins
import errno
import io
import json
import os
import zlib
from contextlib import suppress
from typing import Any

from ..mirror import is_within
from . import job, writes
from .patching import as_path, replace_function

# The stand-ins read none of these, so a script that looks for one first may be told that it is there.
STOOD_IN_FOR = (".rknn", ".jpg", ".jpeg", ".png", ".bmp", ".mp4", ".avi", ".mov", ".mkv", ".h264")
_kept: set[str] = set()
_kept_folders: set[str] = set()


def install() -> None:
    for module, name in ((builtins, "open"), (io, "open")):
        replace_function(module, name, _open)
    replace_function(os, "stat", _stat)
    for name in ("remove", "unlink"):
        replace_function(os, name, _remove)
    for name in ("rename", "replace"):
        replace_function(os, name, _rename)
    replace_function(os, "rmdir", _remove_folder)
    replace_function(os, "mkdir", _make_folder)


def note_export(path: str, record: str) -> None:
    with open(_record_of(path), "w") as file:
        file.write(record)


def exported_as(path: str) -> str | None:
    """The file that holds the record of a conversion exported to `path`."""
    record = _record_of(path)
    return record if os.path.exists(record) else None


def record_in(path: str) -> dict[str, Any] | None:
    """The conversion that was exported to `path`, or whose export the script copied there."""
    with suppress(OSError, ValueError), open(exported_as(path) or path, "rb") as file:
        if file.peek(1)[:1] == b"{":
            record: dict[str, Any] = json.load(file)
            return record if "names" in record else None
    return None


def _is_mirrored(path: str) -> bool:
    return is_within(writes.mirror().place(path), writes.mirror().base)


def _record_of(path: str) -> str:
    return os.path.join(job.settings["launch"], f"export-{zlib.crc32(os.fsencode(path)):08x}")


def _as_model(value: Any) -> str | None:
    is_path = isinstance(value, (str, bytes, os.PathLike))
    return as_path(value) if is_path and os.fsdecode(value).lower().endswith(".rknn") else None


def _open(real: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    path = _as_model(file)
    if path and os.path.lexists(path) and set(mode) & set("wa+") and not _is_mirrored(path):
        file = os.devnull
    elif path and "r" in mode and (not os.path.lexists(path) or _is_mirrored(path)):
        file = exported_as(path) or file
    return real(file, mode, *args, **kwargs)


def _stat(real: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
    model = _as_model(path)
    if model and not os.path.lexists(model):
        path = exported_as(model) or path
    if (as_path(path) or "").lower().endswith(STOOD_IN_FOR) and not os.path.lexists(path):
        job.report_once("absent file")
        path = __file__ if job.settings.get("has_every_file") else path
    return real(path, *args, **kwargs)


def _remove(real: Any, path: Any, **kwargs: Any) -> None:
    """Scripts clear the old model away to make room for an export that will not happen."""
    model = _as_model(path)
    if model:
        _kept.add(model)
    else:
        real(path, **kwargs)


def _rename(real: Any, src: Any, dst: Any, **kwargs: Any) -> None:
    source, target = _as_model(src), _as_model(dst)
    record = source and exported_as(source)
    if record and target:
        with open(record) as file:
            note_export(target, file.read())
    elif not source and not (target and os.path.lexists(target)):
        real(src, dst, **kwargs)


def _remove_folder(real: Any, path: Any, **kwargs: Any) -> None:
    try:
        real(path, **kwargs)
    except OSError as error:
        if not _kept or error.errno != errno.ENOTEMPTY:
            raise
        _kept_folders.add(os.path.basename(os.path.normpath(path)))


def _make_folder(real: Any, path: Any, *args: Any, **kwargs: Any) -> None:
    try:
        real(path, *args, **kwargs)
    except FileExistsError:
        if os.path.basename(os.path.normpath(path)) not in _kept_folders:
            raise
