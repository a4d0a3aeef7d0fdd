"""A Python function or callable object as a side."""

import sys
from collections.abc import Callable
from typing import Any, Literal, Protocol

from preproc_guard.errors import ImageError, SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo, Takes
from preproc_guard.sides.references import parse_reference
from preproc_guard.sides.running import FunctionHosts, as_side_errors
from preproc_guard.worker.functions.client import FunctionHost, FunctionWorker, LiveHost
from preproc_guard.worker.functions.trial import Convention
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.reactions import Question
from preproc_guard.worker.recording import Recording


class RecordedFunction(Protocol):
    """A running function, or what a board recorded of one."""

    order: str
    convention: Convention | None
    location: str | None

    @property
    def has_inferred(self) -> bool: ...
    def record(self, image: InputImage) -> Recording: ...


class FunctionSide(Side):
    def __init__(self, worker: RecordedFunction, label: str, role: Role) -> None:
        self.worker, self._role = worker, role
        self._info = SideInfo(label, "function", can_fork=True, location=worker.location)
        self.learn(is_live=isinstance(getattr(worker, "host", None), LiveHost))
        self.learn(takes_any_image=isinstance(worker, FunctionWorker))
        if role == "deploy":
            self.skip(Topic.OTHER_CODE, "Any code that runs after the function.")
        if ".ipynb:" in label:
            self.skip(
                Topic.OTHER_CODE,
                f"The notebook's training, and cells that fail here or that {label} seems not to need.",
            )

    def answer(self, image: InputImage) -> Output | Failure:
        try:
            with as_side_errors(f"Cannot use {self.info.label} as the {self._role} side. "):
                recording = self.worker.record(image)
        except ImageError as error:
            return Failure(str(error))
        self._describe()
        if call := recording.call:
            self.learn(may_be_random=not recording.of_kind("without chance"))
        return Output(call.inputs[0], call.data_format) if call else Failure(recording.failure)

    def trace(self, image: InputImage, question: Question | None = None) -> Recording | None:
        with as_side_errors():
            return self.worker.trace(image) if isinstance(self.worker, FunctionWorker) else None

    def expect_trace(self) -> None:
        if isinstance(self.worker, FunctionWorker) and isinstance(self.worker.host, FunctionHost):
            with as_side_errors():
                self.worker.host.expect_watching()

    def assume_array_order(self, order: Literal["rgb", "bgr"]) -> None:
        if self.info.color_undecided:
            self.worker.order = order
            self._describe()

    def _describe(self) -> None:
        convention, label = self.worker.convention, self.info.label
        if convention is None:
            return
        assumed = "" if convention.order_is_known else " (assumed)"
        self.learn(
            form=f"function, called with {convention.kind.in_words(self.worker.order)}{assumed}",
            color_undecided=not convention.order_is_known,
            reads_files=not convention.kind.has_channel_order,
        )
        if convention.treats_arrays_differently:
            self.skip(
                Topic.OTHER_CODE,
                f"{label} given an array, which it treats differently from a PIL image "
                f"(pass --{self._role}-takes bgr or rgb).",
            )
        if convention.is_rgb_by_custom:
            self.skip(Topic.COLOR, f"What your code hands to {label}: RGB was taken, as albumentations asks.")
        if self.worker.has_inferred:
            self.skip(
                Topic.OTHER_INPUTS, f"What {label} makes of its own RKNN inference: that gave it zeros."
            )


def open_function(
    given: str | Callable[..., Any],
    label: str,
    hosts: FunctionHosts,
    *,
    takes: Takes | None,
    python: str | None,
    platform: str | None,
    crops: bool = False,
) -> FunctionWorker:
    source, steps = parse_reference(given, crops=crops) if isinstance(given, str) else (None, [])
    host: FunctionHost | LiveHost
    with as_side_errors():
        if source not in (None, "__main__"):
            host = hosts.host_for(str(source), python, platform)
        elif python:
            raise SideError(
                "A live object runs in this process. For another Python, name it as file.py:name."
            )
        else:
            # Only this process holds what its main module defines.
            host, source = LiveHost(sys.modules[source] if source else given), None
        return FunctionWorker(host, source, steps, label, takes, "crops" if crops else "image")
