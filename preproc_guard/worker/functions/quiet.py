"""Discarding what a live function prints, and giving it nothing to read, while other threads carry on."""

from __future__ import annotations

import functools
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

_thread = threading.local()


class Shared:
    """A change to the whole process, made by the first thread that enters and undone by the last to leave."""

    def __init__(self, change: Callable[[ExitStack], None]) -> None:
        self._change, self._undo = change, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._change(self._undo)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


class _NoInput(io.RawIOBase):
    """Reading fails, since an empty answer would leave a function to carry on with a wrong value."""

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        raise EOFError("it reads standard input, and a check gives it none")


class _ByThread:
    def __init__(self, real: Any, inside: Any) -> None:
        self._real, self._inside = real, inside

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inside if getattr(_thread, "is_inside", False) else self._real, name)

    def __iter__(self) -> Any:
        return self.__getattr__("__iter__")()


@functools.lru_cache(maxsize=None)
def _sink() -> IO[str]:
    # Never closed: a logging handler that was made during one call keeps writing in the next.
    return open(os.devnull, "w", encoding="utf-8", errors="replace")


def no_input() -> Any:
    return io.TextIOWrapper(io.BufferedReader(_NoInput()))


def _divert(undo: ExitStack) -> None:
    for name, inside in (("stdin", no_input()), ("stdout", _sink()), ("stderr", _sink())):
        undo.callback(setattr, sys, name, getattr(sys, name))
        setattr(sys, name, _ByThread(getattr(sys, name), inside))


_DIVERTED = Shared(_divert)


@contextmanager
def silenced() -> Iterator[None]:
    with _DIVERTED:
        _thread.is_inside = True
        try:
            yield
        finally:
            _thread.is_inside = False
