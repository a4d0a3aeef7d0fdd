"""Running a function that makes its own inference as a script: one frame in, and its result reported."""

from __future__ import annotations

import dataclasses
import json
import re
import sys
from typing import Any, Iterator

import numpy as np

from ..inside import answers, canvases, drawing, frames, job, readers
from .callee import make_callee
from .feeding import InputKind
from .handlers import driver_of
from .importing import import_source
from .trial import ANNOTATIONS, STATED

_DEEPEST = 5
# More values than this are a picture, or the model's raw outputs.
_MOST_LISTED = 4096


def main() -> None:
    order = json.loads(sys.argv[1])
    module = import_source(order["source"], order["steps"][0]["attribute"])
    if drive := driver_of(module, order["steps"]):
        drive()
    callee = make_callee(module, order["steps"], order["label"], False)
    annotated = [each for each, pattern in ANNOTATIONS.items() if re.search(pattern, callee.annotation)]
    usual = [InputKind("array"), InputKind("path"), InputKind("path", "bytes"), InputKind("pil")]
    if order["takes"]:
        usual = [each for each in usual if each.container == STATED[order["takes"]][0]]
    elif type(getattr(callee.function, "__self__", callee.function)).__module__.startswith("ultralytics."):
        annotated = ["path"]  # It takes anything, and an array as BGR.
    kinds = sorted(usual, key=lambda each: each.container not in annotated)
    pixels = frames.picture()
    for kind in kinds:
        job.report("called", container=kind.container, variant=kind.variant)
        readers.note_read("file" if kind.container == "path" else "camera")
        content = job.settings["image"] if kind.container == "path" else pixels
        try:
            result = callee.call(kind.argument(content, job.settings["order"]))
        except Exception:
            if kind == kinds[-1] or answers.is_watching():
                raise
        else:
            job.report("returned", text=" ".join(_words(result, _DEEPEST)))
            if job.has_counted(job.PAST):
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
