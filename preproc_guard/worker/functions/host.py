"""The function's end: it loads the user's code, calls it, and gives plain arrays and numbers back."""

from __future__ import annotations

import inspect
import io
import logging
import math
import sys
from contextlib import suppress
from dataclasses import asdict
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..child import serve
from ..errors import AbsentError, NoAnswerError, RaisedError, WorkerError
from ..inside import chance, job
from .callee import has_parameter, make_callee
from .crops import BoxForm, ImageForm, crops_in
from .feeding import InputKind
from .handlers import driver_of
from .importing import import_source
from .quiet import no_input
from .results import Route, extract
from .tracebacks import LOGGER, guarded
from .trial import TrialImage, call, find_convention

ERRORS = {
    kind.__name__: kind for kind in (WorkerError, AbsentError, NoAnswerError, RaisedError, KeyboardInterrupt)
}
# The main one, and the one that ends the process with its parent.
_OWN_THREADS = 2
_RUNTIMES = ("rknn.api", "rknnlite.api", "onnxruntime", "torch")


class Host:
    """Each public method is a request. Its arguments and its result are JSON data and arrays."""

    def __init__(self, live: Any = None) -> None:
        self._live = live
        self._loaded: list[Any] = []
        self._settled: dict[tuple[int, bool], tuple[InputKind, Route]] = {}
        self._scorers: list[Any] = []

    def load(self, source: str | None, steps: list[Any], label: str, purpose: str) -> dict[str, Any]:
        """The purpose is "image", "crops" or "metric"."""
        step = f"Importing {source}"
        try:
            value = guarded(import_source, source, steps[0]["attribute"]) if source else self._live
            if source and purpose == "image" and driver_of(value, steps):
                return {"is_service": True}
            expression = label.partition(f"{source}:")[2]
            step = f"Evaluating `{expression}`" if source else "Calling it with no arguments"
            if purpose == "metric":
                value = getattr(value, steps[0]["attribute"], None)
                facts = {name: hasattr(value, name) for name in ("update", "compute", "__call__")}
                facts["is_class"] = inspect.isclass(value)
            else:
                value = guarded(make_callee, value, steps, label, purpose == "crops")
                facts = {"location": value.location, "has_torch": "torch" in sys.modules}
                facts["may_infer"] = any(each in sys.modules for each in _RUNTIMES)
        except RaisedError as error:
            is_absent = isinstance(error.__cause__, (ModuleNotFoundError, FileNotFoundError))
            raise (AbsentError if is_absent else WorkerError)(
                f"{step} {error}.{_hint(error.__cause__)}"
            ) from error
        self._loaded.append(value)
        return {"function": len(self._loaded) - 1, **facts}

    def settle(self, function: int, takes: str | None, file: str, pixels: Any, frame: Any) -> dict[str, Any]:
        convention, route = find_convention(self._loaded[function], takes, TrialImage(file, pixels, frame))
        self._settled[function, frame is not None] = convention.kind, route
        return {"convention": asdict(convention)}

    def call(self, function: int, is_frame: bool, content: Any, order: str) -> dict[str, Any]:
        kind, route = self._settled[function, is_frame]
        array, layout = extract(call(self._loaded[function], kind, kind.argument(content, order)), route)
        return {"array": array, "layout": layout}

    def crop(self, function: int, forms: list[Any], white: float, pixels: Any, boxes: Any) -> dict[str, Any]:
        """One array for each box."""
        image_form, box_form, crops = ImageForm(**forms[0]), BoxForm(**forms[1]), []
        with TemporaryDirectory(prefix="preproc-guard-") as folder, np.errstate(all="ignore"):
            for group in boxes[:, None] if box_form.one_per_call else [boxes]:
                image = image_form.argument(pixels, white, folder)
                result = guarded(
                    self._loaded[function].call, image, box_form.argument(group, image_form.kind == "tensor")
                )
                crops += crops_in(result, len(group), image_form.channels)
        return {str(index): crop for index, crop in enumerate(crops)}

    def score(
        self, function: int, row: int, path: str | None, geometry: str, **outputs: Any
    ) -> dict[str, Any]:
        """A metric's answer for one photo or, without a path, for all of a row's."""
        metric = self._loaded[function]
        if inspect.isclass(metric):
            while len(self._scorers) <= row:  # One for each row of the table, in its order.
                self._scorers.append(guarded(metric))
            metric = self._scorers[row].update if path else self._scorers[row].compute
        keywords = {"geometry": geometry} if path and has_parameter(metric, "geometry") else {}
        result = guarded(metric, *([list(outputs.values()), path] if path else []), **keywords)
        with suppress(TypeError, ValueError, RuntimeError):
            return {"number": float(result), "shown": repr(result)}
        return {"number": math.nan, "shown": repr(result)}

    def versions(self) -> dict[str, Any]:
        """An OpenCV that was built on a board is no installed package."""
        return {"cv2": str(sys.modules["cv2"].__version__)} if "cv2" in sys.modules else {}


def _hint(error: BaseException | None) -> str:
    if isinstance(error, SystemExit):
        return ' Put the code that runs it as a script under `if __name__ == "__main__":`.'
    if isinstance(error, ModuleNotFoundError):
        return f" It ran in {sys.executable}. --train-python and --deploy-python name another interpreter."
    return ""


def main() -> None:
    host, log = Host(), io.StringIO()
    logger = logging.getLogger(LOGGER)
    logger.addHandler(logging.StreamHandler(log))
    logger.setLevel(job.settings["log_level"])
    logger.propagate = False
    sys.stdin = no_input()

    is_watching = False

    def perform(request: dict[str, Any]) -> dict[str, Any]:
        nonlocal is_watching
        log.truncate(log.seek(0))
        name = request.pop("_do")
        if name == "call" and not is_watching:
            is_watching = True
            chance.watch(chance.generators())
        try:
            reply = getattr(host, name)(**request)
            if name == "call":
                reply["without_chance"] = chance.has_played_no_part(_OWN_THREADS)
        except tuple(ERRORS.values()) as error:
            reply = {"_error": [type(error).__name__, str(error)]}
        return {**reply, "_log": log.getvalue()}

    serve(perform)
