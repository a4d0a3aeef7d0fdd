"""What the clients of the worker share: its time limits, its errors, and the processes of functions."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from os import PathLike
from pathlib import Path

from preproc_guard.errors import SideError
from preproc_guard.probes.photos import Photo
from preproc_guard.spec.platforms import DEFAULT_PLATFORM, chip
from preproc_guard.worker.errors import WorkerError
from preproc_guard.worker.functions.client import FunctionHost
from preproc_guard.worker.processes import TIMEOUT_VARIABLE

START_SECONDS = 300.0
"""For a script, or an import, which may load a large model."""
CALL_SECONDS = 60.0
"""For one image. A check sends about sixty."""
_TOOL_RECEIPTS = ("uv-receipt.toml", "pipx_metadata.json")
_MOST_GUARDED = 32
"""Each is compared with every path that a side opens."""


def time_limit(default: float) -> float:
    text = os.environ.get(TIMEOUT_VARIABLE) or default
    with suppress(ValueError):
        if float(text) > 0:
            return min(float(text), threading.TIMEOUT_MAX)
    raise SideError(f"{TIMEOUT_VARIABLE} must be a positive number of seconds, not {text!r}.")


def posing_as(platform: str | None) -> dict[str, str]:
    """Settings under which the user's code believes that it runs on that chip."""
    soc = (platform or DEFAULT_PLATFORM).lower()
    return {"board": soc, "machine": chip(soc).machine}


def paths_to_guard(photos: Sequence[Photo]) -> list[str]:
    """The photos, or else the folders that hold them."""
    files = {str(photo.file.absolute()) for photo in photos}
    folders = {str(Path(file).parent) for file in files}
    few = (each for each in (files, folders) if len(each) <= _MOST_GUARDED)
    return sorted(next(few, None) or ([os.path.commonpath(folders)] if folders else []))


@contextmanager
def as_side_errors(opening: str = "") -> Iterator[None]:
    try:
        yield
    except WorkerError as error:
        raise SideError(f"{opening}{error}") from error


def find_python(given: str | PathLike[str], flag: str) -> str:
    """An interpreter, or the folder of an environment. A link is not followed, as that would leave a venv."""
    path = Path(given).expanduser()
    inside = [str(path / each) for each in ("bin/python", "Scripts/python.exe", "python.exe")]
    for candidate in (os.path.expanduser(given), *inside):  # noqa: PTH111  Path would drop a leading "./".
        if found := shutil.which(candidate):
            return str(Path(found).absolute())
    raise SideError(f"{flag} takes a Python interpreter or its environment's folder, and {given} is neither.")


def users_python() -> str | None:
    """The active environment's, if this package is installed apart: users' code needs their libraries."""
    is_tool = any(Path(sys.prefix, each).exists() for each in _TOOL_RECEIPTS)
    found = filter(None, map(shutil.which, ("python", "python3") if is_tool else ()))
    return next(filter(_has_numpy, found), None)


@cache
def _has_numpy(python: str) -> bool:
    probe = "import importlib.util as u, sys; sys.exit(sys.version_info < (3, 8) or not u.find_spec('numpy'))"
    with suppress(OSError):
        return not subprocess.run([python, "-c", probe], capture_output=True, check=False).returncode
    return False


class FunctionHosts:
    """Sides from one folder share a process, so a file that holds both runs once. Others never meet."""

    def __init__(self, guarded: Sequence[str] = ()) -> None:
        self.guarded = guarded
        """Paths that no side may change, beside its own folders."""
        self._hosts: dict[tuple[Path, str | None, bool], FunctionHost] = {}

    def host_for(
        self, source: str, python: str | None = None, platform: str | None = None, *, may_write: bool = False
    ) -> FunctionHost:
        """Code that `may_write` is no side, and runs in the user's own folder."""
        folder = (
            Path(source).expanduser().resolve().parent if source.endswith((".py", ".ipynb")) else Path.cwd()
        )
        key, guarded = (folder, python, may_write), None if may_write else self.guarded
        if key not in self._hosts:
            seconds = time_limit(CALL_SECONDS), time_limit(START_SECONDS)
            self._hosts[key] = FunctionHost(
                python or users_python(), *seconds, posing_as(platform), source, guarded
            )
        return self._hosts[key]

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()
