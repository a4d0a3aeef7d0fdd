"""Mocks of the packages that this machine lacks, such as a board's GPIO library.

Such a package does nothing. Code that asks anything of its results goes no further, and the job ends as soon
as it is given an array. So it can change neither the pixels nor a branch.
"""

from __future__ import annotations

import sys
import threading
import time
from importlib.machinery import ModuleSpec
from typing import Any, NoReturn

from . import callers, job
from .patching import Importer, empty_package

WINDOWS = ("PyQt5", "PyQt6", "PySide2", "PySide6")
_QUESTIONS = "bool lt le gt ge len iter contains int float round index array fspath await"
_OPERATORS = "add sub mul truediv floordiv mod and or xor lshift rshift"
# Where Linux puts an array. Clocks lie below in milliseconds, and above in microseconds.
_ADDRESSES = range(1 << 44, 1 << 48)
# For the script's other threads to reach an inference.
_SECONDS_FOR_THE_OTHERS = 5


def install(importer: Importer) -> None:
    sys.meta_path.append(_Witness())
    for package in WINDOWS:
        importer.after_import(package, _note_window)
    if job.settings.get("absent_packages"):
        # Before the real finders, since a package may be installed and yet lack its device.
        sys.meta_path.insert(0, _Finder())


def _note_window(module: Any) -> None:
    if callers.is_the_users_import():
        job.report_once("window", package=module.__name__)


class _Witness:
    """Asked last. A script may catch the ImportError, and leave without naming the package."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if callers.is_the_users_import():
            job.report_once("not found", package=name)
            # The importer asks too, before it serves a stand-in.
            is_last_word = sys._getframe(1).f_code.co_filename != Importer.find_spec.__code__.co_filename
            if is_last_word and not job.has_counted(job.PAST):
                job.assume("import", name)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package = next(
            (it for it in job.settings["absent_packages"] if f"{name}.".startswith(f"{it}.")), None
        )
        if package is None:
            return None
        job.report_once("absent package", package=package)

        def fill(module: Any) -> None:
            from .known_packages import members_of

            known = members_of(name)

            def look_up(member: str) -> Any:
                found = known(member)
                if found is None and member.endswith(("Error", "Exception")):
                    found = type(member, (Exception,), {})
                if found is None:
                    found = getattr(Absent(package), member.replace("__version__", "version"))
                return found

            module.__getattr__ = look_up

        return empty_package(name, [fill])


def wait_for_the_others() -> None:
    processes = sys.modules.get("multiprocessing")
    if threading.active_count() > 1 or (processes and processes.active_children()):
        time.sleep(_SECONDS_FOR_THE_OTHERS)


def need(package: str, at_once: bool = False) -> NoReturn:
    """The thread that serves a device waits, as it would for a silent one. The image may be in another."""
    job.report("needs", package=package)
    if not at_once and not job.has_counted(job.PAST):
        if callers.is_in_background():
            threading.Event().wait()
        wait_for_the_others()
    job.stop(f"where it needs {package}")


class Absent:
    """Any member or result of the package."""

    _package = ""

    def __init__(self, package: str) -> None:
        self._package = package

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        need(self._package)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return Absent(self._package)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _holds_pixels([args, kwargs]):
            need(self._package, at_once=True)
        return Absent(self._package)

    def _derive(self, *args: Any) -> Any:
        return Absent.__call__(self, *args)

    __getitem__ = __enter__ = __neg__ = _derive

    def __setattr__(self, name: str, value: Any) -> None:
        """It keeps nothing of the script's, since the real one might have changed it since."""
        if name.startswith("_"):
            vars(self)[name] = value
        else:
            self._derive(value)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._derive(value)

    def __exit__(self, *_: Any) -> None:
        return None

    def __eq__(self, other: Any) -> Any:
        return self is other if callers.is_called_from("typing.py") else self._refuse()

    __hash__ = object.__hash__

    def __format__(self, form: str) -> str:
        return repr(self)

    def __instancecheck__(self, value: Any) -> bool:
        return self._refuse() if isinstance(value, Absent) else False

    def __mro_entries__(self, _: Any) -> tuple[type, ...]:
        """A class that is built on it may be defined, but not used."""
        members = {"__new__": staticmethod(self._refuse), "__init_subclass__": lambda *_, **__: None}
        return (type("Base", (), members),)


for _name in _QUESTIONS.split():
    setattr(Absent, f"__{_name}__", Absent._refuse)
for _name in _OPERATORS.split():
    setattr(Absent, f"__{_name}__", Absent._derive)
    setattr(Absent, f"__r{_name}__", Absent._derive)


def _holds_pixels(value: Any) -> bool:
    if isinstance(value, (list, tuple, dict)):
        return any(map(_holds_pixels, value.values() if isinstance(value, dict) else value))
    if isinstance(value, int):
        return value in _ADDRESSES
    is_pointer = any(each.__module__ == "_ctypes" for each in type(value).__mro__)
    return is_pointer or any(
        hasattr(type(value), name) for name in ("__array_interface__", "shape", "getbands")
    )
