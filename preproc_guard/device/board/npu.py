"""Sending arrays through RKNNLite.

It runs in a child process: the runtime can crash, and importing it changes `logging` under the user's code.
"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from ...worker.errors import WorkerError
from ...worker.processes import run_to_end
from . import machine
from .store import Store

_ROOT = Path(__file__).parents[3]
_CHILD = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve(sys.argv[2])"
_HOST_ONLY = "To check the host's preprocessing alone, pass --host-only."


def infer(
    model: Path, feeds: Sequence[dict[str, Any]], store: Store, seconds: float
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Each feed with its "outputs", which are None if it was refused. Then what answered."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for index, feed in enumerate(feeds):
            (folder / f"{index}.npy").write_bytes(store.read(feed["input"]))
        (folder / "job.json").write_text(json.dumps({"model": str(model), "feeds": feeds}))
        argv = [sys.executable, "-c", _CHILD, str(_ROOT), temporary]
        ending = run_to_end(argv, seconds)
        last_words = ending.last_words
        if ending.code != 0 or not (folder / "reply.json").exists():
            what = f"gave no answer in {seconds:g} s" if ending.code is None else ending.in_words
            raise WorkerError(f"RKNNLite {what} on {model.name}.{last_words}")
        reply = json.loads((folder / "reply.json").read_text())
        if "error" in reply:
            raise WorkerError(reply["error"] + last_words * reply["show_output"])
        runs = [
            {**feed, "outputs": names and [store.add((folder / name).read_bytes(), ".npy") for name in names]}
            for feed, names in zip(feeds, reply["outputs"])
        ]
    refused = [run["name"] for run in runs if run["is_reference"] and not run["outputs"]]
    if refused:
        raise WorkerError(f"RKNNLite's inference with {model.name} failed on {refused[0]}.{last_words}")
    return runs, reply["npu"]


def serve(temporary: str) -> None:
    folder = Path(temporary)
    job = json.loads((folder / "job.json").read_text())
    (folder / "reply.json").write_text(json.dumps(_perform(job, folder)))


def _perform(job: dict[str, Any], folder: Path) -> dict[str, Any]:
    try:
        from rknnlite.api import RKNNLite  # type: ignore[import-not-found, unused-ignore]
    except ImportError as error:
        problem = f"{sys.executable} cannot import RKNNLite ({error}). Install rknn-toolkit-lite2 there."
        return {"error": f"{problem} {_HOST_ONLY}", "show_output": False}
    runtime = RKNNLite()
    try:
        if runtime.load_rknn(job["model"]) != 0 or runtime.init_runtime() != 0:
            return {"error": _why_not_started(Path(job["model"]).name), "show_output": True}
        npu = machine.describe_npu(str(runtime.get_sdk_version()))
        outputs = [_infer(runtime, feed, folder, index) for index, feed in enumerate(job["feeds"])]
    finally:
        runtime.release()
    return {"npu": npu, "outputs": outputs}


def _infer(runtime: Any, feed: dict[str, Any], folder: Path, index: int) -> list[str] | None:
    array = np.load(folder / f"{index}.npy", allow_pickle=False)
    outputs = runtime.inference(inputs=[array], data_type=feed["data_type"], data_format=feed["data_format"])
    if not outputs:
        return None
    names = [f"{index}-{position}.npy" for position in range(len(outputs))]
    for name, output in zip(names, outputs):
        np.save(folder / name, output, allow_pickle=False)
    return names


def _why_not_started(model: str) -> str:
    chips = [entry for entry in machine.compatible() if entry.startswith("rockchip,")]
    cause = (
        f"The SoC is {chips[-1]}: the spec's rknn.platform must name it, librknnrt.so must be installed, "
        "and this user needs access to the NPU's device. A container needs the device passed in."
        if chips
        else "This machine's device tree shows no Rockchip SoC."
    )
    return f"No NPU answered: RKNNLite could not start {model}. {cause} {_HOST_ONLY}"
