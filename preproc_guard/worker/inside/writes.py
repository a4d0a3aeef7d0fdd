"""Sending what Python code writes to the mirror, where a link or an absolute path leads to an original."""

from __future__ import annotations

import builtins
import errno
import functools
import io
import os
import shutil
import threading
from contextlib import suppress
from typing import Any, Callable, Mapping, Sequence

from ..mirror import Mirror, is_within
from . import job
from .patching import Importer, as_path, replace_function

_CHANGES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_thread = threading.local()

_Route = Callable[[str], str]


@functools.lru_cache(maxsize=None)
def mirror() -> Mirror:
    return Mirror(**job.settings["mirror"])


def _read(path: str) -> str:
    return mirror().place(path)


def _enter(path: str) -> str:
    return mirror().own(path)


def _create(path: str) -> str:
    if not os.path.lexists(path):
        mirror().before_change(path, follow=False)
    return mirror().own(path, follow=False)


def _edit(path: str, follow: bool = True, keep: bool = True, leaves: bool = False) -> str:
    mirror().before_change(path, follow, leaves)
    if any(is_within(path, each) for each in mirror().adopted):
        job.assume("copy", path)
    return mirror().own(path, follow, keep)


def _carry(path: str) -> str:
    """Under another name, the mirror's link to a file would be taken for one of the user's."""
    place = _remove(path)
    is_ours = os.path.islink(place) and os.readlink(place) == mirror().original(place)
    return mirror().own(place) if is_ours and os.path.isfile(place) else place


def _keep_inside(path: str) -> str:
    """A link that was moved out of the mirror would lead later writes to the original."""
    mirror().adopt(path, with_folder=True)
    return mirror().own(path, follow=False)


def _database(path: str) -> str:
    for each in (path + ending for ending in ("-wal", "-shm", "-journal")):
        if os.path.exists(each):
            _edit(each)
    return _edit(path)


_overwrite: _Route = functools.partial(_edit, keep=False)
_replace: _Route = functools.partial(_edit, follow=False)
_remove: _Route = functools.partial(_edit, follow=False, leaves=True)


def install(importer: Importer) -> None:
    for module in (builtins, io):
        replace_function(module, "open", _open)
    replace_function(os, "open", _open_descriptor)
    routes: Mapping[str, _Route | None]
    for names, routes in (
        ("stat access listdir scandir", {"path": _read}),
        ("chdir", {"path": _enter}),
        ("chmod chown utime truncate rmdir", {"path": _edit}),
        ("remove unlink", {"path": _remove}),
        ("mkdir mkfifo", {"path": _create}),
        ("link", {"src": _enter, "dst": _create}),
        ("symlink", {"src": None, "dst": _create}),
    ):
        for name in names.split():
            replace_function(os, name, functools.partial(_call, routes))
    for name in ("rename", "replace"):
        replace_function(os, name, _move)
    importer.after_import("shutil", lambda it: replace_function(it, "rmtree", _remove_tree))
    # These open their files in native code.
    for package in ("sqlite3.dbapi2", "sqlite3"):
        importer.after_import(package, lambda it: replace_function(it, "connect", _connect))
    for package, name, routes in (
        ("cv2", "imread", {"filename": _read}),
        ("cv2", "imwrite", {"filename": _overwrite}),
        ("torch", "save", {"obj": None, "f": _overwrite}),
        ("torch.jit", "save", {"m": None, "f": _overwrite}),
    ):
        handler = functools.partial(_call, routes)
        importer.after_import(package, functools.partial(replace_function, name=name, handler=handler))


def own_command(words: Sequence[str], cwd: Any = None) -> list[str]:
    folder = _unseen(_enter, os.path.abspath(os.fsdecode(cwd or ".")))
    return list(_unseen(mirror().own_words, words, folder))


def own_folder(path: Any) -> Any:
    return _routed(_enter, path)


def _harmless() -> tuple[str, ...]:
    return mirror().base, job.settings["launch"], job.settings["folder"], os.devnull, "/dev/shm/", "/dev/std"


def _unseen(function: Callable[..., Any], *args: Any) -> Any:
    """The mirror's own work goes straight to the real functions."""
    _thread.is_busy = True
    try:
        return function(*args)
    finally:
        _thread.is_busy = False


def _routed(route: _Route | None, given: Any, folder: int | None = None) -> Any:
    if (
        route is None
        or getattr(_thread, "is_busy", False)
        or not isinstance(given, (str, bytes, os.PathLike))
    ):
        return given
    path = text = os.fsdecode(given)
    if not text or "\0" in text:
        return given
    if route is _read and not os.path.isabs(text) and not mirror().adopted:
        return given
    with suppress(FileNotFoundError):  # The folder has gone, and the real function will say so.
        if not os.path.isabs(text):
            path = os.path.join(
                os.getcwd() if folder is None else os.readlink(f"/proc/self/fd/{folder}"), text
            )
    routed = _unseen(route, path)
    if route is not _read and not routed.startswith(_harmless()):
        _unseen(job.stop_if_past, "write outside its folder")
    if mirror().place(path) == path and os.path.normpath(path) == os.path.normpath(routed):
        return given
    return os.fsencode(routed) if isinstance(given, bytes) else routed


def _call(routes: Mapping[str, Any], real: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`routes` names the first parameters, in their order."""
    given = list(args)
    for at, (name, route) in enumerate(routes.items()):
        folder = kwargs.get("dir_fd", kwargs.get(f"{name}_dir_fd"))
        if at < len(given):
            given[at] = _routed(route, given[at], folder)
        elif name in kwargs:
            kwargs[name] = _routed(route, kwargs[name], folder)
    return real(*given, **kwargs)


def _open(real: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    route = _overwrite if "w" in mode else _edit if set(mode) & set("ax+") else _read
    file = _routed(route, file)
    if (
        route is not _read
        and mirror().base
        and (path := as_path(file))
        and path.startswith(mirror().base + "/")
    ):
        # A folder for logs or results is often left out of a repository.
        with suppress(OSError):
            _unseen(os.makedirs, os.path.dirname(path))
    return real(file, mode, *args, **kwargs)


def _open_descriptor(real: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
    route = _overwrite if flags & os.O_TRUNC else _edit if flags & _CHANGES else _read
    return real(_routed(route, path, kwargs.get("dir_fd")), flags, *args, **kwargs)


def _move(real: Any, src: Any, dst: Any, **folders: Any) -> None:
    source = _routed(_carry, src, folders.get("src_dir_fd"))
    is_mirrored = mirror().base and is_within(os.path.abspath(os.fsdecode(source)), mirror().base)
    target = _routed(_keep_inside if is_mirrored else _replace, dst, folders.get("dst_dir_fd"))
    try:
        real(source, target, **folders)
    except OSError as error:
        # Only one of the two is in the mirror, which may lie on another disk.
        if (
            error.errno != errno.EXDEV
            or folders
            or os.path.isdir(target)
            or getattr(_thread, "is_busy", False)
        ):
            raise
        if os.path.islink(target):  # A copy would go through it, to the original.
            _unseen(os.unlink, target)
        _unseen(shutil.move, source, target)


def _connect(real: Any, database: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(database, str) or not database.startswith("file:"):
        return real(_routed(_database, database), *args, **kwargs)
    from urllib.parse import quote, unquote, urlsplit

    address = urlsplit(database)
    if "memory" not in address.query:
        database = f"file:{quote(_routed(_database, unquote(address.path)), '/:')}?{address.query}"
    return real(database, *args, **kwargs)


def _remove_tree(real: Any, path: Any, *args: Any, **kwargs: Any) -> None:
    path = _routed(_replace, path)
    if os.path.islink(path) and os.path.isdir(path):
        os.unlink(path)
    else:
        real(path, *args, **kwargs)
