"""A mock of Qt for a machine without it. No window opens: timers run, and buttons about images are pressed.

A widget answers only with what the script itself set in it. Any other result is `Absent`, so a picture that
Qt has scaled cannot reach the model.
"""

from __future__ import annotations

import functools
import inspect
import linecache
import os
import re
import threading
import time
import traceback
from typing import Any, Callable, NoReturn

from . import absent, callers, job, services
from .absent import Absent

# In the order in which a person would press them. No other button is, since one may well move a machine.
_BUTTONS = (
    "model|weight|rknn",
    "im(a?g|age)|pic|photo|file|video|cam",
    "detect|infer|predict|recogn|start|run",
)
_NEVER = re.compile("save|close|quit|exit|record|train|pause|export|send|motor", re.IGNORECASE)
# Only Qt's own, so that `hasattr` is true to the script's attributes.
_METHODS = re.compile(
    r"(set|add|insert|install|show|status|menu|central|window|adjust|activate|delete|find)[A-Z][a-zA-Z]*"
    r"|frameGeometry|show|close|hide|resize|move|update|repaint|width|height|size|rect|geometry|style|font|tr"
)
_SETTERS = ("setText", "setValue", "setChecked", "setCurrentText")
_UNSETTLES = re.compile("setCurrentIndex|setItemText|setCheckState|toggle|click|clear|(insert|remove)Items?")
_TICKS, _SECONDS_A_TICK = 20, 0.003
_timers: list[_Timer] = []
_buttons: list[Any] = []
_package = absent.WINDOWS[0]


def members_of(package: str) -> Callable[[str], Any]:
    global _package
    _package = package
    return _member


def _member(name: str) -> Any:
    if name == "__all__":
        files = {frame.f_code.co_filename for frame in callers.frames()}
        code = "".join(line for file in files for line in linecache.getlines(file))
        return sorted({*re.findall(r"\b(?:Q[A-Z]\w+|Qt|qApp|pyqt\w+|Signal|Slot)\b", code)})
    if re.fullmatch("Qt[A-Z].*|uic", name):  # A submodule, which `from` then imports.
        raise AttributeError(name)
    return None if name.startswith("_") else _KNOWN.get(name) or _kind(name)


@functools.lru_cache(maxsize=None)
def _kind(name: str) -> type:
    return _Kind(name, (_Object,), {})


def _call(slot: Any, *values: Any) -> None:
    """As Qt does, with as many of the values as it takes."""
    for count in range(len(values), -1, -1):
        try:
            inspect.signature(slot).bind(*values[:count])
        except TypeError:
            continue
        except ValueError:  # A built-in function has no signature.
            pass
        slot(*values[:count])
        return


class _Result(Absent):
    """Qt may be shown a picture, which it never changes."""

    def __getattr__(self, name: str) -> Any:
        super().__getattr__(name)
        return _Result(_package)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _Result(_package)


class _Signal:
    def __init__(self, *_: Any, slots: list[Any] | None = None, **__: Any) -> None:
        self._slots = [] if slots is None else slots

    def __get__(self, owner: Any, _: Any = None) -> _Signal:
        return self if owner is None else vars(owner).setdefault(f"_signal{id(self)}", _Signal())

    def __getitem__(self, _: Any) -> _Signal:
        return self

    def connect(self, slot: Any, *_: Any, **__: Any) -> None:
        self._slots.append(slot.emit if isinstance(slot, _Signal) else slot)

    def disconnect(self, *slots: Any) -> None:
        self._slots = [each for each in self._slots if slots and each not in slots]

    def emit(self, *values: Any) -> None:
        for slot in self._slots:
            if not isinstance(slot, Absent):
                _call(slot, *values)


class _Kind(type):
    def __getattr__(cls, name: str) -> Any:
        if cls.__module__ != __name__ and not name[:1].isupper():
            raise AttributeError(name)
        return getattr(_Result(_package), name)


class _Object(metaclass=_Kind):
    def __init__(self, *_: Any, **__: Any) -> None:
        """Its parent and its looks do not matter."""

    def __getattr__(self, name: str) -> Any:
        held, key = self._part("held", checked=False), re.sub("^is", "", name).lower()
        if name in ("clicked", "triggered", "pressed"):
            return _Signal(slots=_buttons)
        if name.endswith(("Changed", "toggled")):
            return self._part("signals").setdefault(key, _Signal())
        if name in _SETTERS:
            return functools.partial(self._set, key[3:])
        if _UNSETTLES.fullmatch(name):
            return self._forget
        if key in held:
            return lambda: held[key]
        if type(self).__module__ != __name__ and not _METHODS.fullmatch(name):
            raise AttributeError(name)
        return getattr(_Result(_package), name)

    def _part(self, name: str, **first: Any) -> dict[str, Any]:
        """A subclass need not have called `__init__`."""
        part: dict[str, Any] = vars(self).setdefault(f"_qt_{name}", first)
        return part

    def _set(self, key: str, value: Any) -> None:
        self._part("held")[key] = value
        for name, signal in self._part("signals").items():
            signal.emit(value if name in (f"{key}changed", "toggled") else _Result(_package))

    def _forget(self, *_: Any) -> None:
        self._part("held").clear()
        self._set("currenttext", _Result(_package))

    def addItem(self, text: Any, *_: Any) -> None:
        if "currenttext" not in self._part("held"):
            self._set("currenttext", text if isinstance(text, str) else _Result(_package))

    def addItems(self, texts: Any) -> None:
        for each in texts:
            self.addItem(each)

    def moveToThread(self, _: Any) -> None:
        """Its slots run in whichever thread emits."""

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _Result(_package)._refuse()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: Any) -> None:
        return None


class _Thread(_Object):
    started, finished = _Signal(), _Signal()
    _thread: threading.Thread | None = None

    def start(self, *_: Any) -> None:
        if not self.isRunning():
            self._thread = threading.Thread(target=self._work, daemon=True)
            self._thread.start()

    def _work(self) -> None:
        self.started.emit()
        self.run()

    def run(self) -> None:
        """A subclass has its own."""

    def isRunning(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def isInterruptionRequested(self, *_: Any) -> bool:
        return False

    quit = wait = terminate = requestInterruption = isInterruptionRequested
    sleep = staticmethod(time.sleep)
    msleep = usleep = staticmethod(lambda _: time.sleep(_SECONDS_A_TICK))


class _Timer(_Object):
    timeout = _Signal()
    _is_single = False

    def start(self, *_: Any) -> None:
        _timers.extend([] if self.isActive() else [self])

    def stop(self) -> None:
        _timers[:] = [each for each in _timers if each is not self]

    def isActive(self) -> bool:
        return self in _timers

    def setSingleShot(self, is_single: bool) -> None:
        self._is_single = is_single

    @staticmethod
    def singleShot(*args: Any) -> None:
        timer = _Timer()
        timer.setSingleShot(True)
        timer.timeout.connect(args[-1])
        timer.start()


class _FileDialog(_Object):
    @staticmethod
    def getOpenFileName(*args: Any, **kwargs: Any) -> tuple[str, str]:
        """The file need not exist. Any other kind is not chosen."""
        asked = str([each for each in (*args, *kwargs.values()) if isinstance(each, str)]).lower()
        kinds = [each for each in (".rknn", ".jpg", ".png", ".mp4", ".avi") if each in asked]
        return "" if not kinds and re.search(r"\*\.\w", asked) else "chosen" + [*kinds, ".jpg"][0], ""

    @staticmethod
    def getOpenFileNames(*args: Any, **kwargs: Any) -> tuple[list[str], str]:
        return list(filter(None, _FileDialog.getOpenFileName(*args, **kwargs))), ""

    @staticmethod
    def getExistingDirectory(*_: Any, **__: Any) -> str:
        return "chosen_images"

    def selectedFiles(self) -> list[str]:
        return ["chosen.jpg"]

    def exec(self) -> int:
        return 1

    exec_ = exec


class _Application(_Object):
    @staticmethod
    def exec() -> NoReturn:
        _tick()
        ranked = [(_rank(slot), at) for at, slot in enumerate(_buttons)]
        for _, at in sorted(each for each in ranked if each[0] < len(_BUTTONS)):
            try:
                _call(_buttons[at], False)
            except Exception:  # It may have needed another button first.
                traceback.print_exc()
            _tick()
        while _timers and job.has_counted("read"):
            _tick()
        absent.wait_for_the_others()
        job.report("pressed")
        job.stop("once the buttons about images had been pressed")

    exec_ = exec


def _rank(slot: Any) -> int:
    slot = getattr(slot, "func", slot)
    name = getattr(slot, "__name__", "")
    name = " ".join(slot.__code__.co_names) if name == "<lambda>" else name
    is_safe = not _NEVER.search(name) and not services.HARMFUL.search(name)
    fitting = [at for at, each in enumerate(_BUTTONS) if is_safe and re.search(each, name, re.IGNORECASE)]
    return max(fitting, default=len(_BUTTONS))


def _tick() -> None:
    """Then, if the image has reached the model, any further button would only lead to another."""
    for _ in range(_TICKS):
        for timer in _timers[:]:
            if timer._is_single:
                timer.stop()
            timer.timeout.emit()
        time.sleep(_SECONDS_A_TICK * bool(_timers or threading.active_count() > 1))
    if job.has_counted(job.PAST):
        job.stop("after one button")


def _load_ui(file: Any, owner: Any = None, *_: Any, **__: Any) -> Any:
    owner = owner or _Object()
    with open(os.fspath(file), encoding="utf-8") as form:
        for name in re.findall(r'<(?:widget|action|layout)\b[^>]* name="(\w+)"', form.read()):
            setattr(owner, name, _Object())
            getattr(owner, name)._forget()  # The form may have set it.
    _connect_by_name(owner)
    return owner


def _connect_by_name(owner: Any) -> None:
    names = [each for each in dir(type(owner)) if re.fullmatch(r"on_\w+_(clicked|triggered)", each)]
    _buttons.extend(getattr(owner, each) for each in names)


_KNOWN: dict[str, Any] = {
    **dict.fromkeys(("pyqtSignal", "Signal"), _Signal),
    **dict.fromkeys(("pyqtSlot", "Slot"), lambda *_, **__: lambda slot: slot),
    "QThread": _Thread,
    "QTimer": _Timer,
    "QFileDialog": _FileDialog,
    "QApplication": _Application,
    "QMetaObject": _Kind("QMetaObject", (_Object,), {"connectSlotsByName": _connect_by_name}),
    "loadUi": _load_ui,
}
