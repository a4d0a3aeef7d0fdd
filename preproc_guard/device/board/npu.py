"""Sending arrays through RKNNLite.

It runs in a child process: the runtime can crash, and importing it changes `logging` under the user's code.
"""

from __future__ import annotations

import io
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from ...worker.child import Child, ChildEndedError, serve
from ...worker.errors import WorkerError
from ...worker.recording import for_input
from . import machine
from .store import Store

_ROOT = Path(__file__).parents[3]
_CHILD = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import main; main()"
_loaded: list[Any] = []
_HOST_ONLY = "To check the host's preprocessing alone, pass --host-only."


def infer(
    model: Path, feeds: Sequence[dict[str, Any]], store: Store, seconds: float
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Each feed with its "outputs", which are None if it was refused. Then what answered."""

    def ask(**request: Any) -> dict[str, Any]:
        try:
            return child.ask(request, seconds)
        except ChildEndedError as error:
            ending = error.ending
            what = f"gave no answer in {seconds:g} s" if ending.code is None else ending.in_words
            raise WorkerError(f"RKNNLite {what} on {model.name}.{ending.last_words}") from None

    with closing(Child([sys.executable, "-u", "-c", _CHILD, str(_ROOT)], lambda _: os.environ)) as child:
        npu, runs = ask(model=str(model)), []
        if "error" in npu:
            raise WorkerError(npu["error"] + child.last_words() * npu["show_output"])
        for feed in feeds:
            array = np.load(io.BytesIO(store.read(feed["input"])), allow_pickle=False)
            outputs = ask(array=array, data_type=feed["data_type"], data_format=feed["data_format"])
            if feed["is_reference"] and not outputs:
                problem = f"RKNNLite's inference with {model.name} failed on {feed['name']}."
                raise WorkerError(problem + child.last_words())
            runs.append({**feed, "outputs": list(map(store.add_array, outputs.values())) or None})
    return runs, npu


def perform(request: dict[str, Any]) -> dict[str, Any]:
    """The child's end. The first request names the model."""
    try:
        from rknnlite.api import RKNNLite  # type: ignore[import-not-found, unused-ignore]
    except ImportError as error:
        problem = f"{sys.executable} cannot import RKNNLite ({error}). Install rknn-toolkit-lite2 there."
        return {"error": f"{problem} {_HOST_ONLY}", "show_output": False}
    if "array" in request:
        outputs = _loaded[0].inference(inputs=[request.pop("array")], **request)
        return {str(at): np.asarray(each) for at, each in enumerate(outputs or ())}
    _loaded.append(runtime := RKNNLite())
    if runtime.load_rknn(request["model"]) != 0 or runtime.init_runtime() != 0:
        return {"error": _why_not_started(Path(request["model"]).name), "show_output": True}
    return machine.describe_npu(str(runtime.get_sdk_version()))


def main() -> None:
    serve(perform)


def _why_not_started(model: str) -> str:
    chips = [entry for entry in machine.compatible() if entry.startswith("rockchip,")]
    cause = (
        f"The SoC is {chips[-1]}: the spec's rknn.platform must name it, librknnrt.so must be installed, "
        "and this user needs access to the NPU's device. A container needs the device passed in."
        if chips
        else "This machine's device tree shows no Rockchip SoC."
    )
    return f"No NPU answered: RKNNLite could not start {model}. {cause} {_HOST_ONLY}"


_TAKEN = ("uint8", "int8", "int16", "float16", "float32")


def feeds_of(
    answer: dict[str, Any], shape: Sequence[int], layout: str | None, store: Store
) -> list[dict[str, Any]]:
    """A buffer that does not fit the model is left out: the diagnosis of the host names its fault."""
    found = []
    for key, member in answer.get("buffers", {}).items():
        declared = {name: for_input(value, int(key)) for name, value in answer.get("declared", {}).items()}
        array = _as_array(store.read(member), shape, layout)
        if array is None or array.dtype.name not in _TAKEN or declared.get("pass_through"):
            continue
        stated = str(declared["data_format"] or "nhwc").lower() if declared else layout
        for name, wanted in _shapes(shape).items():
            if stated in (None, name) and _long_sides(array.shape) == _long_sides(wanted):
                fed = {
                    "input": store.add_array(array.reshape(wanted)),
                    "data_type": declared.get("data_type"),
                }
                found.append({"name": answer["image"], **fed, "data_format": name, "is_reference": False})
                break
    return found


def _shapes(shape: Sequence[int]) -> dict[str, tuple[int, ...]]:
    height, width, channels = shape
    return {"nhwc": (1, height, width, channels), "nchw": (1, channels, height, width)}


def _long_sides(shape: Sequence[int]) -> list[int]:
    return [side for side in shape if side > 1]


def _as_array(content: bytes, shape: Sequence[int], layout: str | None) -> Any:
    """Raw bytes count only where there is one for each value, or four. The PC works out other formats."""
    wanted = _shapes(shape)[layout or "nhwc"]
    count = int(np.prod(shape))
    if content.startswith(b"\x93NUMPY"):
        try:
            array = np.load(io.BytesIO(content), allow_pickle=False)
        except (ValueError, EOFError, MemoryError):
            return None
        return array.reshape(wanted) if array.shape == (count,) else array
    dtype = {count: "uint8", 4 * count: "float32"}.get(len(content))
    array = np.frombuffer(content, dtype).reshape(wanted) if dtype else None
    # Four bytes may as well be an RGBA pixel, which reads as absurd floats.
    return array if array is not None and np.abs(array).max() < 1e4 else None
