"""Watching what a script resizes or warps after an answer: crops for a second model, and masks of labels."""

from __future__ import annotations

import functools
from typing import Any

from . import callers, canvases, job
from .patching import Importer, replace_function, replace_method

_MOST_CUTS = 40


def install(importer: Importer) -> None:
    importer.after_import("cv2", _patch_opencv)
    importer.after_import("PIL.Image", lambda it: replace_method(it.Image, "resize", _take))


def _is_watching() -> bool:
    return bool(job.settings.get("answers")) and job.has_counted(job.ANSWERED)


def _patch_opencv(cv2: Any) -> None:
    for name in ("resize", "cvtColor", "copyMakeBorder"):
        replace_function(cv2, name, _take)
    replace_function(cv2, "warpAffine", _AFFINE)
    replace_function(cv2, "warpPerspective", _PERSPECTIVE)


def _note(picture: Any, **facts: Any) -> None:
    is_part = picture is not None and picture.shape[2:] == (3,) and picture.dtype.name == "uint8"
    is_wanted = job.settings.get("notes_cuts") and is_part and not job.settings.get("straight_warp")
    if is_wanted and job.count("cuts") < _MOST_CUTS:
        samples = canvases.save_samples(picture)
        job.report("cut", shape=picture.shape, array=samples, location=callers.location(), **facts)


def _take(real: Any, /, *args: Any, **kwargs: Any) -> Any:
    result = real(*args, **kwargs)
    if _is_watching():
        picture = canvases.as_picture(args[0] if args else kwargs.get("src"))
        _note(picture)
        label = job.settings.get("mask_label")
        if label and picture is not None and picture.ndim == 2 and _values(picture) == {0, label}:
            blends = {int(each) for each in _values(canvases.as_picture(result))} - {0, label}
            if blends:
                job.report_once("blended", location=callers.location())
    return result


def _values(picture: Any) -> set[float]:
    import numpy as np

    return set(np.unique(picture).tolist())


def _warp(rows: int, real: Any, src: Any, M: Any, dsize: Any, *args: Any, **kwargs: Any) -> Any:
    """With `straight_warp`, a warp of the frame takes its corner unchanged, where a probe has been put."""
    if not _is_watching():
        return real(src, M, dsize, *args, **kwargs)
    import numpy as np

    straight = job.settings.get("straight_warp")
    if straight and list(np.shape(src)[1::-1]) == straight["frame"] and list(dsize) != straight["frame"]:
        return real(src, np.eye(3)[:rows], tuple(straight["size"]))
    result = real(src, M, dsize, *args, **kwargs)
    _note(canvases.as_picture(result), warped=np.shape(src)[1::-1])
    return result


_AFFINE, _PERSPECTIVE = functools.partial(_warp, 2), functools.partial(_warp, 3)
