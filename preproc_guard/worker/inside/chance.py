"""The user's random generators: new seeds for each fork, and whether anything has drawn from them."""

from __future__ import annotations

import gc
import os
import sys
import threading
from contextlib import suppress
from typing import Any

from . import job
from .patching import replace_function

_seeded: list[tuple[Any, Any]] = []


def generators() -> list[Any]:
    names = (("random", "Random"), ("numpy.random", "RandomState"), ("numpy.random", "Generator"))
    kinds = tuple(filter(None, (getattr(sys.modules.get(module), name, None) for module, name in names)))
    return [each for each in gc.get_objects() if issubclass(type(each), kinds)]


def reseed(found: list[Any]) -> None:
    """Else every fork would draw the same numbers, and random augmentation would pass for a fixed step."""
    for generator in _with_torchs(found):
        with suppress(Exception):
            if hasattr(generator, "bit_generator"):
                generator.bit_generator.state = type(generator.bit_generator)().state
            else:
                generator.seed()
    watch(found)


def watch(found: list[Any]) -> None:
    for generator in _with_torchs(found):
        with suppress(Exception):
            _seeded.append((generator, _state(generator)))
    # These seed any generator that is made from now on.
    for module, name in ((os, "urandom"), (sys.modules.get("random"), "_urandom")):
        if module:
            replace_function(module, name, _draw)
    _seeded.append((None, _libraries()))


def has_played_no_part(own_threads: int = 1) -> bool:
    """Nothing was drawn since it was watched, and no threads could race."""
    is_alone = os.getpid() == job.settings["root"] and threading.active_count() == own_threads
    return is_alone and bool(_seeded) and all(_state(each) == state for each, state in _seeded)


def _with_torchs(found: list[Any]) -> list[Any]:
    return [*found, *filter(None, [getattr(sys.modules.get("torch"), "default_generator", None)])]


def _draw(real: Any, *args: Any) -> Any:
    _seeded.clear()
    return real(*args)


def _libraries() -> list[bool]:
    """One that is imported later has generators of its own."""
    return [each in sys.modules for each in ("random", "numpy.random", "torch")]


def _state(generator: Any) -> Any:
    if generator is None:
        return _libraries()
    if hasattr(generator, "bit_generator"):
        return repr(generator.bit_generator.state)
    state = generator.getstate() if hasattr(generator, "getstate") else generator.get_state()
    if hasattr(state, "numpy"):
        return state.numpy().tobytes()
    return [each.tobytes() if hasattr(each, "tobytes") else each for each in state]
