"""Finding the lists of names in a script, since one of them may be its labels."""

from __future__ import annotations

import sys
from typing import Any, Iterable

from . import callers, job

_LONGEST = 30000
_MOST_LOOKS = 6
# A recogniser holds a decoder, which holds the dictionary. A library's objects are entered only once.
_DEEPEST = 4
_looks = 0


def note_those_in_reach() -> None:
    """The variables of the calling code and of the user's modules, and their attributes."""
    global _looks
    _looks += 1
    if _looks > _MOST_LOOKS:
        return
    for frame in callers.frames():
        _note(frame.f_locals.values(), _DEEPEST)
    for module in list(sys.modules.values()):
        names = vars(module) if type(module) is type(sys) else {}
        if callers.is_users(names.get("__file__") or "<"):
            _note(names.values(), _DEEPEST)


def _note(values: Iterable[Any], depth: int) -> None:
    for value in list(values):
        kind = type(value)
        if kind is dict and value and all(type(key) is int and 0 <= key < _LONGEST for key in value):
            value, kind = [value.get(index, "") for index in range(max(value) + 1)], list
        if kind in (list, tuple):
            if 0 < len(value) <= _LONGEST and all(type(each) is str for each in value):
                job.report_once("names", names=list(value))
        elif depth > 1 and kind is not type(sys):
            # Read past the object's own code, which may import or compute on any access.
            try:
                attributes = object.__getattribute__(value, "__dict__")
            except (AttributeError, TypeError):
                continue
            home = getattr(sys.modules.get(kind.__module__), "__file__", None) or "<"
            _note([*attributes.values(), *vars(kind).values()], depth - 1 if callers.is_users(home) else 1)
