"""Running the user's own files with every expression watched, to find the line behind a finding."""

from __future__ import annotations

import collections
import itertools
import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any

from . import callers, job
from .instrumenting import MODULE, SCOPE, instrumented
from .patching import replace_method
from .values import described

# A loop repeats itself. These hold a warm-up and the first frames of a pool of threads.
_MOST_CALLS, _MOST_REPEATS = 16, 12
_MOST_EVENTS = 30_000

_scopes, _events = itertools.count(), itertools.count()
_calls: collections.Counter[tuple[str, str]] = collections.Counter()


class _Scope:
    """One run of a function or a module."""

    def __init__(self, file: str, key: str) -> None:
        self._file, self._name = file, f"{os.getpid()}.{next(_scopes)}"
        self._repeats: collections.Counter[str] = collections.Counter()
        job.report("scope", scope=self._name, file=file, node=key)

    def __call__(self, key: str, value: Any) -> Any:
        self._repeats[key] += 1
        if self._repeats[key] <= _MOST_REPEATS and next(_events) < _MOST_EVENTS:
            with suppress(Exception):  # Any object may refuse to be looked at.
                job.report("value", scope=self._name, node=key, value=described(value))
        return value

    def enter(self, key: str) -> Any:
        _calls[self._file, key] += 1
        return _Scope(self._file, key) if _calls[self._file, key] <= _MOST_CALLS else _unwatched


def _unwatched(_: str, value: Any) -> Any:
    return value


def install() -> None:
    replace_method(SourceFileLoader, "exec_module", _import)
    sys.setprofile(_at_start)


def run(source: bytes, file: str, namespace: dict[str, Any]) -> None:
    """As `exec` would, but watched if the job is to trace."""
    if not job.settings.get("traces"):
        exec(compile(source, file, "exec", dont_inherit=True), namespace)
        return
    namespace[SCOPE] = namespace[MODULE] = _Scope(os.path.abspath(file), "")
    exec(instrumented(source, file), namespace)


def _import(real: Any, loader: Any, module: Any) -> None:
    if callers.is_users(loader.path):
        run(loader.get_data(loader.path), loader.path, vars(module))
    else:
        real(loader, module)


def _at_start(frame: Any, event: str, _: Any) -> None:
    """Python has compiled the main script already, so the watched one runs in its place."""
    if event != "call" or frame.f_code.co_name != "<module>" or frame.f_globals.get("__name__") != "__main__":
        return
    sys.setprofile(None)
    file = frame.f_code.co_filename
    if callers.is_users(file):
        callers.replaced.append(frame)
        with open(file, "rb") as stream:
            source = stream.read()
        run(source, file, frame.f_globals)
        sys.exit()
