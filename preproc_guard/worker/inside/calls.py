"""Deciding, at each inference, whether it is the one to record and stop at."""

from __future__ import annotations

import os
import sys
import time
import zlib
from typing import Any, Sequence

from ..naming import closeness
from . import answers, callers, camera, chance, checkpoint, job, loaders, readers

_MOST_CALLS, _UNPACED_CALLS = 5000, 500
# How many doubtful calls one place may make before the script is taken to have no better one.
_PATIENCE = {"warm-up": 1000, "not-rknn": 20, "no-weights": 200, "placeholder": 3, "training": 50}
# A fault of one frame in ten shows in this many, nineteen times in twenty.
_MOST_LATER_CALLS = 30
_FEWEST_VALUES = 64
_LARGEST_BATCH_KEPT = 4
_NOISE_SAMPLE = 1 << 18

_known_names: set[str] = set()
_early_marks: set[str] = set()
_skipped = 0


def note_model(name: str) -> None:
    _known_names.add(name)
    job.report_once("model", name=name)


def is_chosen(names: Sequence[str]) -> bool:
    wanted = job.settings.get("model")
    return not wanted or closeness(wanted, names) >= max(closeness(wanted, _known_names), 1)


def offer(model: dict[str, Any], inputs: Sequence[Any], has_weights: bool = True, **declared: Any) -> None:
    """Returns only if the script is to go on. `model` holds at least its "runtime" and its "names"."""
    global _skipped
    if job.settings.get("converting") or job.settings.get("hosts_functions"):
        job.count("inferences")
        return
    arrays = {at: array for at, array in enumerate(inputs) if _could_be_an_image(array)}
    if not job.has_counted("read"):
        mark = _mark(callers.site(model["names"][0]), arrays)
        _early_marks.add(mark)
        _skip(model, "early", mark=mark)
    elif camera.shows_stillness():
        pass
    elif arrays and is_chosen(model["names"]):
        # Else a pool's second thread could be recorded first, and its first be skipped from then on.
        with job.one_at_a_time():
            _consider(model, arrays, has_weights, {"input_count": len(inputs), **declared})
    elif has_weights:
        _skip(model, "other", shapes=[each.shape for each in arrays.values()])
    _skipped += has_weights
    if _skipped > _MOST_CALLS:
        job.stop(f"after {_MOST_CALLS} inferences")
    if _skipped > _UNPACED_CALLS:
        time.sleep(0.001)  # A loop that waits for its first frame must not run out of calls.


def _consider(
    model: dict[str, Any], arrays: dict[int, Any], has_weights: bool, declared: dict[str, Any]
) -> None:
    site = callers.site(model["names"][0])
    ordinal = job.count(site)
    skipped = job.settings.get("skip", {}).get(site, 0)
    may_go_on = job.settings.get("goes_on") or job.settings.get("watches")
    if may_go_on and _goes_on(model, arrays, site, ordinal, declared):
        return
    if ordinal < skipped or (
        job.settings.get("discovering") and all(map(_is_blank_or_noise, arrays.values()))
    ):
        _skip(model, "unrelated")
        return
    doubt = _doubt(site, model["runtime"], arrays, has_weights)
    doubted = job.count(f"{site} doubts") if doubt else 0
    if doubted == 0:
        _record(model, arrays, site=site, ordinal=ordinal, doubt=doubt, **declared)
    if not doubt or doubted >= _PATIENCE[doubt]:
        job.stop("at its inference")
    if doubt == "placeholder":
        time.sleep(0.03)


def _goes_on(
    model: dict[str, Any], arrays: dict[int, Any], site: str, ordinal: int, declared: dict[str, Any]
) -> bool:
    """From the call under check onward: record each distinct call of its model, or stop at the wanted one."""
    if not job.has_counted(job.PAST):
        if site != job.settings["accept"] or ordinal < job.settings["skip"][site]:
            return False
        if _doubt(site, model["runtime"], arrays, True):
            return False
        if job.count(job.PAST) == 0 and job.settings.get("watches"):
            _record(model, {}, site=site, ordinal=ordinal, **declared)
            answers.begin_watching()
    if job.settings.get("watches"):
        if site == job.settings["accept"]:
            answers.count_frame()
        return True
    wanted = job.settings.get("wanted")
    if wanted == [site, ordinal]:
        _record(model, arrays, site=site, ordinal=ordinal, **declared)
        job.stop("at its inference")
    is_same = [os.path.basename(model["names"][0]), model["runtime"]] == job.settings["goes_on"]
    if is_same and not callers.says_warm_up():
        mark = _mark(job.as_json([declared, [each.shape for each in arrays.values()]]), arrays)
        is_new = not wanted and job.count(f"seen-{zlib.crc32(mark.encode()):08x}") == 0
        if is_new and not all(map(_is_blank_or_noise, arrays.values())):
            _record(model, arrays, site=site, ordinal=ordinal, **declared)
        job.report_once("went on", site=site, is_repeat=ordinal > job.settings["skip"].get(site, 0))
        if job.count("later calls") >= _MOST_LATER_CALLS:
            job.stop(f"after {_MOST_LATER_CALLS} inferences")
    return True


def _record(model: dict[str, Any], arrays: dict[int, Any], **facts: Any) -> None:
    files = {at: _save(array) for at, array in arrays.items()}
    job.report("call", model=model, files=files, location=callers.location(), **facts)
    checkpoint.report_imports()
    if chance.has_played_no_part():
        job.report("without chance")
    job.report("loader pass", site=facts["site"], number=loaders.current_pass)


def _skip(model: dict[str, Any], reason: str, **facts: Any) -> None:
    named = {key: model.get(key) for key in ("names", "runtime", "file", "source")}
    place = {"location": callers.location(), "site": callers.site(model["names"][0])}
    job.report_once("call", model=named, files={}, skipped=reason, **place, **facts)


def _doubt(site: str, runtime: str, arrays: dict[int, Any], has_weights: bool) -> str | None:
    """Why a later call might be the better one to check."""
    early = {*_early_marks, *job.settings.get("placeholders", ())}
    if early and job.has_counted("background frames") and _mark(site, arrays) in early:
        return "placeholder"  # The loop got this before there was a frame, so its reader may be behind.
    if site == job.settings.get("accept"):
        return None
    if not has_weights:
        return "no-weights"
    if loaders.has_trained:
        return "training"
    if callers.says_warm_up() or readers.last_read_a_warm_up_file():
        return "warm-up"
    uses_rknn = "rknn.api" in sys.modules or "rknnlite.api" in sys.modules
    if job.settings.get("prefer_rknn") and uses_rknn and not runtime.startswith("RKNN"):
        return "not-rknn"
    return None


def _mark(site: str, arrays: dict[int, Any]) -> str:
    return f"{site} {[zlib.crc32(array.tobytes()) for array in arrays.values()]}"


def _could_be_an_image(array: Any) -> bool:
    if getattr(getattr(array, "dtype", None), "kind", "O") not in "uif" or array.size < _FEWEST_VALUES:
        return False
    is_flat = sum(side > 1 for side in array.shape) < 2
    # A row of wide integers is a text's tokens.
    return not (is_flat and array.dtype.kind == "i" and array.itemsize > 2)


def _is_blank_or_noise(array: Any) -> bool:
    """Neither can come from the tiles that discovery feeds."""
    import numpy as np

    values = array.reshape(-1)
    if values.min() == values.max():
        return True
    start = max((values.size - _NOISE_SAMPLE) // 2, 0)
    values = np.nan_to_num(values[start : start + _NOISE_SAMPLE].astype(np.float32)).clip(-1e9, 1e9)
    # In any layout, a pixel's neighbour lies at most four values on.
    near = min(np.abs(values[step:] - values[:-step]).mean() for step in (1, 2, 3, 4))
    far = np.abs(values - np.random.RandomState(0).permutation(values)).mean()
    return bool(near > 0.9 * far)


def _save(array: Any) -> str:
    is_repeated = array.ndim == 4 and len(array) > _LARGEST_BATCH_KEPT and (array == array[0]).all()
    return job.save_array(array[:1] if is_repeated else array)
