"""A mock of the board's network, for a script that failed without it. Nothing is sent, and none answers."""

from __future__ import annotations

import os
import threading
from typing import Any

from . import callers, job
from .patching import Importer, replace_function, replace_method

_HERE = "127.0.0.1"


def install(importer: Importer) -> None:
    importer.after_import("socket", _mock if job.settings.get("mocks_network") else _watch)


def _watch(module: Any) -> None:
    def attempt(real: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return real(*args, **kwargs)
        except OSError as error:
            # Libraries try things of their own as they are imported.
            if not isinstance(error, BlockingIOError) and not callers.is_importing_a_library():
                job.report_once("unreachable")
            raise

    for name in ("connect", "bind", "sendto"):
        replace_method(module.socket, name, attempt)
    for name in ("getaddrinfo", "gethostbyname"):
        replace_function(module, name, attempt)


def _mock(module: Any) -> None:
    def on_the_internet(name: str, act: Any) -> None:
        def handle(real: Any, socket: Any, /, *args: Any, **kwargs: Any) -> Any:
            is_mocked = socket.family in (module.AF_INET, module.AF_INET6)
            return act(socket, *args) if is_mocked else real(socket, *args, **kwargs)

        replace_method(module.socket, name, handle)

    on_the_internet("connect", _unplug)
    on_the_internet("connect_ex", _unplug)
    for name in ("bind", "listen", "setsockopt", "shutdown", "sendall"):
        on_the_internet(name, lambda *_: None)
    for name in ("send", "sendto"):
        on_the_internet(name, lambda _, data, *__: memoryview(data).nbytes)
    for name in ("getsockname", "getpeername"):
        on_the_internet(name, lambda _: (_HERE, 0))
    for name in ("recv", "recv_into", "recvfrom", "accept"):
        on_the_internet(name, _hear_nothing)
    place = (module.AF_INET, module.SOCK_STREAM, 0, "", (_HERE, 0))
    replace_function(module, "getaddrinfo", lambda *_, **__: [place])
    replace_function(module, "gethostbyname", lambda *_: _HERE)


def _unplug(socket: Any, *_: Any) -> int:
    """Some libraries write straight to the descriptor."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, socket.fileno())
    os.close(nowhere)
    return 0


def _hear_nothing(*_: Any) -> None:
    if callers.is_in_background():
        threading.Event().wait()
    raise ConnectionResetError("Nothing answers on the mock network.")
