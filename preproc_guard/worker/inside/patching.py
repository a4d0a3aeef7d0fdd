"""Replacing parts of modules as the script imports them."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

Patch = Callable[[Any], None]


class _Replacement:
    """Like the built-in function that it replaces, it does not become a method when a class holds it."""

    def __init__(self, module: str, name: str, real: Any, handler: Callable[..., Any]) -> None:
        functools.update_wrapper(self, real, updated=())
        self._address, self._real, self._handler = (module, name), real, handler

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._handler(self._real, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _look_up, self._address


def _look_up(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _has_handler(function: Any, handler: Callable[..., Any]) -> bool:
    return isinstance(function, _Replacement) and (
        function._handler is handler or _has_handler(function._real, handler)
    )


def replace_function(module: ModuleType, name: str, handler: Callable[..., Any]) -> None:
    """`handler` gets the real function, and then the caller's arguments."""
    real = getattr(module, name, None)
    if real is None or _has_handler(real, handler):  # OpenCV imports itself twice.
        return
    replacement: Any = _Replacement(module.__name__, name, real, handler)
    setattr(module, name, replacement)
    for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if real in abilities:
            abilities.add(replacement)


def replace_method(owner: type, name: str, handler: Callable[..., Any]) -> None:
    real = getattr(owner, name)

    @functools.wraps(real)
    def method(*args: Any, **kwargs: Any) -> Any:
        return handler(real, *args, **kwargs)

    setattr(owner, name, method)


def do_nothing(*_: Any, **__: Any) -> None:
    return None


def as_path(value: Any) -> str | None:
    """The absolute path, if `value` is a path at all."""
    return os.path.abspath(os.fsdecode(value)) if isinstance(value, (str, bytes, os.PathLike)) else None


class _Loader:
    """Runs the real loader, if there is one, and then the patches."""

    def __init__(self, real: Any, patches: list[Patch]) -> None:
        self._real, self._patches = real, patches

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._real.create_module(spec) if self._real else None

    def exec_module(self, module: Any) -> None:
        if self._real:
            module.__loader__ = module.__spec__.loader = self._real
            self._real.exec_module(module)
        for patch in self._patches:
            patch(module)


class Importer:
    def __init__(self) -> None:
        self._patches: dict[str, list[Patch]] = {}
        self._stand_ins: dict[str, Patch] = {}

    def after_import(self, name: str, patch: Patch) -> None:
        if name in sys.modules:
            patch(sys.modules[name])
        self._patches.setdefault(name, []).append(patch)

    def stand_in(self, name: str, fill: Patch) -> None:
        """Serve a module that is filled by `fill`. The rest of an installed package stays within reach."""
        self._stand_ins[name] = fill

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_parent = any(each.startswith(name + ".") for each in self._stand_ins)
        if name not in self._patches and name not in self._stand_ins and not is_parent:
            return None
        finders: list[Any] = [each for each in sys.meta_path if hasattr(each, "find_spec")]
        specs = (finder.find_spec(name, path, target) for finder in finders[finders.index(self) + 1 :])
        spec: Any = next(filter(None, specs), None)
        patches = self._patches.get(name, [])
        if name in self._stand_ins:
            return empty_package(name, [functools.partial(_defer_to, spec), self._stand_ins[name], *patches])
        if spec and spec.loader and patches:
            spec.loader = _Loader(spec.loader, patches)
        return spec or (empty_package(name, []) if is_parent else None)


def empty_package(name: str, patches: list[Patch]) -> ModuleSpec:
    loader: Any = _Loader(None, patches)
    return ModuleSpec(name, loader, is_package=True)


def _defer_to(spec: Any, module: Any) -> None:
    """Submodules are the installed ones, and so is any name that the stand-in lacks."""
    if spec is None or spec.origin is None:
        return
    module.__file__, module.__path__ = spec.origin, list(spec.submodule_search_locations or ())

    @functools.lru_cache(maxsize=None)
    def installed() -> Any:
        real = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(real)
        return real

    def look_up(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(installed(), name)

    module.__getattr__ = look_up


class _AnyClass(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return Anything()


class Anything(metaclass=_AnyClass):
    """A part of a stood-in library with no bearing on the image. It takes any call, and does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update(kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Anything())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return Anything()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: Any) -> None:
        return None

    def __or__(self, other: Any) -> Any:
        return self

    def __sub__(self, other: Any) -> Any:
        return self


def fill_with_anything(module: Any, **known: Any) -> None:
    def look_up(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(module).setdefault(name, type(name, (Anything,), {}))

    vars(module).update(known, __getattr__=look_up)
