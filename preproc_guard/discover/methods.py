"""Methods that take a frame and infer on it, which can be checked where no script can be started."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.modules import mentions
from preproc_guard.discover.parameters import CommandParameter

_PICTURE = re.compile(r"(\w+_)?(img|image|im|frame|bgr|rgb|pic)(_?(\d|org|orig|src|raw|bgr|rgb|path|file))?")
# Without one of these it wants the model's input, which the caller has prepared.
_RESIZES = re.compile(r"\.?(resize|Resize|warpAffine|blobFromImage)")
_BEST_NAMES = ("__call__", "detect", "predict", "infer", "inference", "run")


class InferringMethod(NamedTuple):
    program: PythonProgram
    owner: str
    name: str
    parameters: list[CommandParameter]
    """Those of the class."""
    takes_bgr: bool
    """Its code says so. Otherwise only its callers know."""


def find_methods(program: PythonProgram) -> Iterator[InferringMethod]:
    """The likeliest one of each class in the program's own file."""
    for owner in (each for each in program.main.body if isinstance(each, ast.ClassDef)):
        methods = {each.name: each for each in owner.body if isinstance(each, ast.FunctionDef)}
        # The objects that it makes may hold the resize.
        made = {each for each in mentions(filter(None, [methods.get("__init__")])) if "." not in each}
        found = []
        for method in methods.values():
            taken = [each.name for each in _parameters(program, method) if each.is_required]
            if len(taken) != 1 or not _PICTURE.fullmatch(taken[0]) or re.match(r"_[^_]", method.name):
                continue
            own = _used(methods, method)
            names = program.reached_from(own | made)
            if own & program.inference_names and any(map(_RESIZES.fullmatch, names)):
                found.append(
                    (method.name, "bgr" in taken[0] or ".COLOR_BGR2RGB" in program.reached_from(own))
                )
        for name, takes_bgr in sorted(found, key=lambda each: each[0] not in _BEST_NAMES)[:1]:
            parameters = _parameters(program, methods["__init__"]) if "__init__" in methods else []
            yield InferringMethod(program, owner.name, name, parameters, takes_bgr)


def _parameters(program: PythonProgram, method: ast.FunctionDef) -> list[CommandParameter]:
    """The flag of each is its keyword."""
    arguments = method.args.args[1:]
    defaults = [*[None] * len(arguments), *method.args.defaults][len(method.args.defaults) :]
    return [
        CommandParameter(
            each.arg,
            flag=each.arg,
            is_required=default is None,
            default=program.main.value(default),
            is_number=each.annotation is not None and ast.unparse(each.annotation) in ("int", "float"),
        )
        for each, default in zip(arguments, defaults, strict=True)
    ]


def _used(methods: dict[str, ast.FunctionDef], start: ast.FunctionDef) -> set[str]:
    """By the method itself, and by the others of its class that it calls."""
    own, waiting = set[str](), mentions([start])
    while waiting:
        own |= waiting
        waiting = mentions(methods[each[1:]] for each in waiting if each[1:] in methods) - own
    return own
