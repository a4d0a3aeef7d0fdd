"""From what the user gives to a spec, or to something that can be called with an image and boxes."""

import ast
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from preproc_guard.errors import SideError
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.sides import expressions
from preproc_guard.sides.quiet import silenced
from preproc_guard.sides.targets import is_reference, load_target, name_of
from preproc_guard.sides.tracebacks import USER_ERRORS, describe, is_library, place
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import Spec
from preproc_guard.spec.presets import preset_names

_PLACEHOLDERS = ("{image}", "{boxes}")
_EXAMPLE = "'file.py:crop({image}, {boxes}, 112)'"
Surroundings = Callable[[], AbstractContextManager[None]]


@dataclass(frozen=True)
class BoxTarget:
    call: Callable[[Any, Any], Any]
    surroundings: Surroundings
    """To be entered round every call."""
    location: str | None


def label_of(given: object) -> str:
    if isinstance(given, str | os.PathLike):
        return os.fsdecode(given)
    return "the spec" if isinstance(given, Spec | Preprocessor) else name_of(given)


def open_target(given: object) -> Spec | BoxTarget:
    if isinstance(given, Spec | Preprocessor):
        return given if isinstance(given, Spec) else given.spec
    if callable(given):
        return _plain(given, silenced, None)
    text = label_of(given)
    if text in preset_names() or (text.lower().endswith((".yaml", ".yml", ".json")) and " " not in text):
        return load_spec(text)
    if os.path.isfile(text) and not text.endswith(".py"):  # noqa: PTH113  Path raises on very long text.
        return load_spec(Path(text))
    if not is_reference(text):
        raise SideError(
            "With --roi, a side is a spec with a `roi` section, or a function of (image, boxes) written as "
            "file.py:name or module:name. Scripts, programs and dumps cannot be given boxes."
        )
    source, suffix, expression = text.partition(".py:" if ".py:" in text else ":")
    return _referenced(source + suffix, expression.strip())


def _referenced(opening: str, expression: str) -> BoxTarget:
    counts = [expression.count(each) for each in _PLACEHOLDERS]
    if counts not in ([0, 0], [1, 1]):
        raise SideError(f"Write {{image}} and {{boxes}} once each, as in {_EXAMPLE}, or neither.")
    # A name that only holds a place must pass for a literal.
    for placeholder in _PLACEHOLDERS:
        expression = expression.replace(placeholder, repr(placeholder))
    tree = expressions.parse(expression)
    first = _first_call_with_placeholder(tree)
    # What does not depend on the image or the boxes runs once, now.
    loaded = load_target(f"{opening}{ast.unparse(first.func if first else tree)}({{image}})")
    if first is None:
        return _plain(loaded.function, loaded.surroundings, loaded.location)
    module = ModuleType("bound")
    vars(module)["function"] = loaded.function
    first.func = ast.Name("function")
    slots: dict[Any, Any] = {node.value: node for node in _placeholders(tree)}
    if len(slots) != 2:
        raise SideError(f"{{image}} and {{boxes}} must be arguments, as in {_EXAMPLE}.")

    def call(image: Any, boxes: Any) -> Any:
        slots["{image}"].value, slots["{boxes}"].value = image, boxes
        return expressions.evaluate(tree, module)

    return BoxTarget(call, loaded.surroundings, loaded.location)


def _placeholders(tree: ast.AST) -> list[ast.Constant]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node.value in _PLACEHOLDERS]


def _first_call_with_placeholder(tree: ast.expr) -> ast.Call | None:
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _placeholders(node)]
    return next((node for node in calls if not _placeholders(node.func)), None)


def _plain(function: Any, surroundings: Surroundings, location: str | None) -> BoxTarget:
    if inspect.isclass(function) or (_accepts(function, 0) and not _accepts(function, 1)):
        try:
            with surroundings():
                function = function()
        except USER_ERRORS as error:
            raise SideError(f"Calling it with no arguments raised {describe(error)}.") from error
    if not callable(function):
        raise SideError(f"It gives a {type(function).__name__}, which cannot be called.")
    if not _accepts(function, 2):
        raise SideError(
            "It cannot be called with just an image and boxes. "
            f"Place them among its other arguments, as in {_EXAMPLE}, or bind those with a lambda."
        )
    code = getattr(function, "__code__", None)
    if location is None and code and not is_library(code.co_filename):
        location = place(code.co_filename, code.co_firstlineno)
    return BoxTarget(function, surroundings, location)


def _accepts(function: Any, count: int) -> bool:
    try:
        signature = inspect.signature(getattr(function, "forward", function))
    except (TypeError, ValueError):
        return count == 2
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True
