"""From a reference's steps, or a live object, to something that can be called with an image."""

from __future__ import annotations

import ast
import difflib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from inspect import Parameter
from types import ModuleType
from typing import Any

from ..errors import WorkerError
from .datasets import dataset_in, sample_for
from .tracebacks import is_library, place

IMAGE, BOXES = "{image}", "{boxes}"
"""Among a step's literals, these hold the places of the arguments."""
BOXES_EXAMPLE = "'file.py:crop({image}, {boxes}, 112)'"
_IMAGE_KEYWORDS = ("image", "images", "img")
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


@dataclass(frozen=True)
class Callee:
    call: Callable[..., Any]
    """Takes the image, and the boxes if it crops."""
    function: Any
    """The user's own object, as evidence of what it takes."""
    annotation: str = ""
    """Of the parameter that receives the image."""
    keyword: str | None = None
    """Another way to pass the image, as albumentations wants it."""

    @property
    def location(self) -> str | None:
        return _where(self.function)


def make_callee(value: Any, steps: Sequence[Mapping[str, Any]], label: str, crops: bool) -> Callee:
    """Steps that do not depend on the image run once, now. Without steps, `value` is a live object."""
    for index, step in enumerate(steps):
        slots: dict[Any, Any] = {**dict(enumerate(step.get("args", ()))), **step.get("keywords", {})}
        if {IMAGE, BOXES} & set(slots.values()):
            slot = next((key for key, text in slots.items() if text == IMAGE), 0)
            return Callee(partial(_evaluate, value, steps[index:]), value, _annotation(value, slot))
        value = _evaluate(value, [step])
    value = _built(value)
    if not crops and (dataset := dataset_in(value)) is not None:
        return Callee(partial(sample_for, dataset), type(dataset).__getitem__, "str")
    if not crops and is_albumentations(value):
        return Callee(partial(_augment, value), value, "ndarray")
    if not callable(value):
        members = (
            f" Pick a member, as in `[{next(iter(value))!r}]`." if isinstance(value, dict) and value else ""
        )
        raise WorkerError(
            f"It gives a {type(value).__name__}, which cannot be called with an image.{members}"
        )
    return _of_boxes(value) if crops else _of_image(value, label if steps else None)


def _evaluate(value: Any, steps: Sequence[Mapping[str, Any]], image: Any = None, boxes: Any = None) -> Any:
    def argument(text: str) -> Any:
        return image if text == IMAGE else boxes if text == BOXES else ast.literal_eval(text)

    for step in steps:
        if "attribute" in step:
            value = _attribute(value, step["attribute"])
        elif "item" in step:
            value = value[argument(step["item"])]
        else:
            value = value(
                *map(argument, step["args"]), **{k: argument(v) for k, v in step["keywords"].items()}
            )
    return value


def _attribute(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        if name in dir(owner):
            raise  # A property failed.
    names = [each for each in dir(owner) if not each.startswith("_")]
    if close := difflib.get_close_matches(name, names, n=1):
        hint = f" Did you mean `{close[0]}`?"
    elif isinstance(owner, ModuleType):
        own = [each for each in names if getattr(vars(owner).get(each), "__module__", "") == owner.__name__]
        hint = f" It defines: {', '.join(own[:12])}." if own else ""
        hint += ' Names set inside a function or under `if __name__ == "__main__"` cannot be reached.'
    else:
        hint = ""
    what = "The module" if isinstance(owner, ModuleType) else f"The {type(owner).__name__} object"
    raise WorkerError(f"{what} has no `{name}`.{hint}")


def _of_image(value: Any, reference: str | None) -> Callee:
    parameters = _parameters(value) or []
    keyword = _image_keyword(parameters)
    if len(needed := _required(parameters)) > 1:
        remedy = "Bind the others with functools.partial or a lambda"
        if reference:
            remedy = f"Give the others as literals: '{reference}({{image}}, ...)'"
        raise WorkerError(f"It needs {len(needed)} arguments ({', '.join(needed)}). {remedy}.")
    if parameters and parameters[0].kind is Parameter.KEYWORD_ONLY:
        name = needed[0] if needed else keyword or parameters[0].name
        return Callee(lambda image: value(**{name: image}), value, _annotation(value, name))
    return Callee(value, value, _annotation(value, 0), keyword)


def is_albumentations(value: Any) -> bool:
    return type(value).__module__.startswith("albumentations.")


def _augment(pipeline: Any, image: Any) -> Any:
    """A pipeline for boxes or keypoints wants those, and their labels."""
    processors = getattr(pipeline, "processors", {})
    labels = [name for each in processors.values() for name in each.params.label_fields or ()]
    return pipeline(image=image, **{name: [] for name in (*processors, *labels)})["image"]


def _of_boxes(value: Any) -> Callee:
    try:
        with suppress(ValueError):  # Some built-in functions have no signature.
            inspect.signature(_code_of(value)).bind(0, 0)
    except TypeError:
        raise WorkerError(
            "It cannot be called with just an image and boxes. "
            f"Place them among its other arguments, as in {BOXES_EXAMPLE}, or bind those with a lambda."
        ) from None
    return Callee(value, value)


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def _built(value: Any) -> Any:
    """The instance of a class, or the product of a factory, that was named without parentheses."""
    parameters = _parameters(value) if callable(value) else None
    if parameters is None:
        return value
    makes_callables = inspect.isclass(value) and any(
        {"__call__", "__getitem__"} & set(vars(base)) for base in value.__mro__
    )
    if makes_callables and (needed := _required(parameters)):
        raise WorkerError(
            f"{name_of(value)} is a class that needs {', '.join(needed)}. "
            f"Give the arguments as literals: `{name_of(value)}(...)`."
        )
    if makes_callables or not parameters:
        return value()
    first = parameters[0]
    if inspect.isfunction(value) and not _required(parameters) and first.default not in (None, first.empty):
        # No image has a default, but for a sample's path.
        with suppress(Exception):
            made = value()
            return made if callable(made) or dataset_in(made) is not None else value
    return value


def _code_of(function: Any) -> Any:
    # A torch module's __call__ takes anything; `forward` is what its author wrote.
    is_torch_module = any(base.__module__ == "torch.nn.modules.module" for base in type(function).__mro__)
    return getattr(function, "forward", function) if is_torch_module else function


def _parameters(function: Any) -> list[Parameter] | None:
    try:
        return list(inspect.signature(_code_of(function)).parameters.values())
    except (TypeError, ValueError):
        return None


def _required(parameters: list[Parameter]) -> list[str]:
    return [each.name for each in parameters if each.default is each.empty and each.kind not in _VARIADIC]


def _image_keyword(parameters: list[Parameter]) -> str | None:
    first_is_positional = bool(parameters) and parameters[0].kind in _POSITIONAL
    for parameter in parameters[first_is_positional:]:
        if parameter.name in _IMAGE_KEYWORDS:
            return parameter.name
    takes_any_keyword = any(each.kind is Parameter.VAR_KEYWORD for each in parameters)
    return "image" if takes_any_keyword and not first_is_positional else None


def _annotation(function: Any, slot: int | str) -> str:
    for position, parameter in enumerate(_parameters(function) or []):
        if slot in (position, parameter.name) and parameter.annotation is not parameter.empty:
            return str(parameter.annotation)
    return ""


def _where(function: Any) -> str | None:
    while isinstance(function, functools.partial):
        function = function.func
    function = _code_of(function)
    if not inspect.isroutine(function) and callable(function):
        function = type(function).__call__
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or is_library(code.co_filename):
        return None
    return place(code.co_filename, code.co_firstlineno)


def has_parameter(function: Any, name: str) -> bool:
    return any(each.name == name for each in _parameters(function) or ())
