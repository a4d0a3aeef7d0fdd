"""Running a function that makes its own inference as a script: one frame in, and its result reported."""

from __future__ import annotations

import dataclasses
import json
import re
import sys
from typing import Any, Iterator

import numpy as np

from ..inside import answers, camera, canvases, drawing, job
from .callee import make_callee
from .feeding import Container, InputKind
from .importing import import_source
from .trial import ANNOTATIONS, STATED

_DEEPEST = 5
# More values than this are a picture, or the model's raw outputs.
_MOST_LISTED = 4096


def main() -> None:
    order = json.loads(sys.argv[1])
    callee = make_callee(import_source(order["source"]), order["steps"], order["label"], False)
    annotated = [each for each, pattern in ANNOTATIONS.items() if re.search(pattern, callee.annotation)]
    usual: list[Container] = ["array", "path", "pil"]
    containers = (
        STATED[order["takes"]][:1]
        if order["takes"]
        else sorted(usual, key=lambda each: each not in annotated)
    )
    pixels = camera.VideoCapture(0).read()[1][..., ::-1]
    for container in containers:
        job.report("called", container=container)
        content = job.settings["image"] if container == "path" else pixels
        try:
            result = callee.call(InputKind(container).argument(content, job.settings["order"]))
        except Exception:
            if container == containers[-1] or answers.is_watching():
                raise
        else:
            job.report("returned", text=" ".join(_words(result, _DEEPEST)))
            return


def _words(value: Any, depth: int) -> Iterator[str]:
    if hasattr(value, "detach"):
        value = value.detach().cpu().numpy()
    if isinstance(value, (np.ndarray, np.generic)) and value.size <= _MOST_LISTED:
        yield str(value.tolist())
    elif isinstance(value, np.ndarray) or hasattr(value, "getbands"):
        picture = canvases.as_picture(value)
        is_stack = picture is not None and picture.ndim == 3 and picture.shape[2] > 4
        drawing.note_picture(picture.max(axis=0) if is_stack else picture)
    elif isinstance(value, (str, int, float)):
        yield str(value)
    elif depth:
        for member in _members(value):
            yield from _words(member, depth - 1)


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, (list, tuple)) or hasattr(value, "__next__"):
        return list(value)
    if dataclasses.is_dataclass(value):
        return [getattr(value, each.name) for each in dataclasses.fields(value)]
    return list(getattr(value, "__dict__", {}).values())
