"""The few members that an absent package must really have, for a script to reach its image."""

from __future__ import annotations

import base64
import inspect
import os
import pathlib
import sys
import threading
import time
from contextlib import suppress
from typing import Any, Callable

from . import absent, flask_app, job, qt, services
from .absent import Absent

_SECONDS_OF_SILENCE = 0.05


def members_of(module: str) -> Callable[[str], Any]:
    """Gives None for a member that does nothing."""
    package = module.partition(".")[0]
    if package in absent.WINDOWS:
        return qt.members_of(package)
    return _KNOWN.get(module, {}).get


class _SilentPort(Absent):
    _package, is_open, in_waiting = "serial", True, 0

    def __init__(self, *_: Any, **__: Any) -> None:
        """No port is opened."""

    def __enter__(self) -> Any:
        return self

    def __bool__(self) -> bool:
        return True

    def inWaiting(self) -> int:
        return 0

    def read(self, *_: Any, **__: Any) -> bytes:
        time.sleep(_SECONDS_OF_SILENCE)
        return b""

    isOpen = __bool__
    readline = read_all = read_until = read


class _SocketIO(Absent):
    """Its handlers of images get the probe, and then the application's routes do."""

    _package = "flask_socketio"

    def __init__(self, *_: Any, **__: Any) -> None:
        self._handlers: list[tuple[str, Any]] = []

    def on(self, message: str, *_: Any, **__: Any) -> Any:
        def register(handler: Any) -> Any:
            self._handlers.append((message, handler))
            return handler

        return register

    def start_background_task(self, target: Any, *args: Any, **kwargs: Any) -> Any:
        thread = threading.Thread(target=target, args=args, kwargs=kwargs, daemon=True)
        thread.start()
        return thread

    sleep = staticmethod(time.sleep)

    def run(self, app: Any, *_: Any, **__: Any) -> None:
        services.before_serving()
        for message, handler in self._handlers:
            is_likely = services.is_likely(services.WebRoute("GET", message, handler))
            if is_likely and len(inspect.signature(handler).parameters) == 1:
                with app.test_request_context():
                    _send_an_image(handler)
        flask_app.drive(app)


def _send_an_image(handler: Any) -> None:
    """In each form that a browser sends, until one is decoded."""
    with open(job.settings["image"], "rb") as file:
        data = file.read()
    text = base64.b64encode(data).decode()
    forms = [f"data:image/jpeg;base64,{text}", text, data]
    for form in [*forms, *(dict.fromkeys(services.words_in(handler), each) for each in forms)]:
        with suppress(Exception):
            handler(form)
        if job.has_counted(job.PAST):
            job.stop("after one request")
        if job.has_counted("read"):
            return absent.wait_for_the_others()


class _EasyDict(dict):  # type: ignore[type-arg]
    """It holds the script's own settings, as attributes too."""

    def __init__(self, d: Any = None, **more: Any) -> None:
        self.update(d, **more)

    def update(self, d: Any = None, /, **more: Any) -> None:
        for name, value in dict(d or {}, **more).items():
            self[name] = value

    def __setitem__(self, name: Any, value: Any) -> None:
        value = _EasyDict(value) if type(value) is dict else value
        vars(self)[name] = value
        super().__setitem__(name, value)

    __setattr__ = __setitem__


def _serve(*args: Any, **_: Any) -> Any:
    """For a WSGI server, whose arguments hold the application."""
    app = next(filter(flask_app.is_app, args), None)
    return flask_app.drive(app) if app else Absent("waitress")


def _load_dotenv(dotenv_path: Any = None, *_: Any, **__: Any) -> bool:
    """It may do nothing only where the real one would find no file."""
    starts = (pathlib.Path(sys.path[0], "any").absolute(), pathlib.Path("any").absolute())
    usual = [folder / ".env" for each in starts for folder in each.parents]
    if any(map(os.path.isfile, [dotenv_path] if isinstance(dotenv_path, (str, os.PathLike)) else usual)):
        absent.need("dotenv", at_once=True)
    return False


_KNOWN: dict[str, dict[str, Any]] = {
    "dotenv": {"load_dotenv": _load_dotenv},
    "easydict": {"EasyDict": _EasyDict},
    "natsort": {"natsorted": lambda names, **_: sorted(names)},  # Every image is the probe.
    "serial": {"Serial": _SilentPort},
    "flask_socketio": {"SocketIO": _SocketIO},
    "waitress": {"serve": _serve},
}
