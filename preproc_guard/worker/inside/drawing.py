"""Watching what a script draws, shows, prints or encodes as JSON, once its inference has been answered."""

from __future__ import annotations

import builtins
import functools
import threading
from contextlib import suppress
from typing import Any, Callable

from . import answers, callers, canvases, job, name_lists
from .patching import Importer, replace_function, replace_method

# Nine people with their skeletons take under 400.
_MOST_SHAPES = 1200
_MOST_PICTURES, _LONGEST_TEXT = 8, 1 << 16
_Note = Callable[..., None]
_thread = threading.local()
_sampled: set[tuple[int, ...]] = set()
_drawn: set[str] = set()


def install(importer: Importer) -> None:
    importer.after_import("cv2", _patch_opencv)
    importer.after_import("PIL.ImageDraw", _patch_pillow_drawing)
    importer.after_import("PIL.Image", _patch_pillow)
    importer.after_import("matplotlib.axes", _patch_matplotlib)
    for name in ("dump", "dumps"):
        importer.after_import("json", functools.partial(replace_function, name=name, handler=_noting(_json)))
    importer.after_import("numpy", lambda _: replace_function(builtins, "print", _PRINT))


def note_picture(value: Any) -> None:
    picture = canvases.as_picture(value) if job.settings.get("wants_pictures") else None
    if picture is not None and job.count("pictures") < _MOST_PICTURES:
        job.report("picture", array=job.save_array(picture), location=callers.location())


def _noting(note: _Note) -> Callable[..., Any]:
    def handler(real: Any, /, *args: Any, **kwargs: Any) -> Any:
        if getattr(_thread, "is_busy", False) or not answers.is_watching():
            return real(*args, **kwargs)
        _thread.is_busy = True  # One drawing call may make others.
        try:
            with suppress(Exception):  # The real function says what is wrong with the arguments.
                note(*args, **kwargs)
            return real(*args, **kwargs)
        finally:
            _thread.is_busy = False

    return handler


def _shape(canvas: Any, form: str, points: Any, is_filled: bool = False) -> None:
    import numpy as np

    shape = tuple(canvas.shape) if hasattr(canvas, "shape") else canvases.as_picture(canvas).shape
    if shape not in _sampled:
        _sampled.add(shape)
        job.report("canvas", shape=shape, array=canvases.save_samples(canvases.as_picture(canvas)))
    numbers = np.asarray(points, float).reshape(-1, 2)
    if len(numbers) > 4 and form == "polygon":
        numbers = np.array([numbers.min(axis=0), numbers.max(axis=0)])
    key = f"{shape} {form} {numbers.tolist()}"
    if key not in _drawn:
        _drawn.add(key)
        job.report(
            "shape", canvas=shape, form=form, points=numbers, is_filled=is_filled, location=callers.location()
        )
    if len(_drawn) > _MOST_SHAPES:
        job.stop(f"after drawing {_MOST_SHAPES} shapes")


def _label(text: Any) -> None:
    name_lists.note_those_in_reach()
    job.report_once("label", text=str(text)[:_LONGEST_TEXT])


def _json(obj: Any, *_: Any, **__: Any) -> None:
    if not callers.is_installed(next(callers.frames())):
        job.report_once("returned", text=repr(obj)[:_LONGEST_TEXT])


_PRINT = _noting(lambda *_, **__: name_lists.note_those_in_reach())


def _patch_opencv(cv2: Any) -> None:
    def rectangle(img: Any, pt1: Any = None, *args: Any, rec: Any = None, **kwargs: Any) -> None:
        first = rec if pt1 is None else pt1
        if len(first) == 4:
            corners, rest = [first[:2], [first[0] + first[2], first[1] + first[3]]], args
        else:
            corners, rest = [first, args[0] if args else kwargs["pt2"]], args[1:]
        _shape(img, "rectangle", corners, (rest[1] if rest[1:] else kwargs.get("thickness", 1)) < 0)

    def polygons(img: Any, pts: Any, *_: Any, **__: Any) -> None:
        for each in pts:
            _shape(img, "polygon", each)

    notes: dict[str, _Note] = {
        "rectangle": rectangle,
        "polylines": polygons,
        "fillPoly": polygons,
        "drawContours": lambda image, contours, *_, **__: polygons(image, contours),
        "fillConvexPoly": lambda img, points, *_, **__: _shape(img, "polygon", points),
        "line": lambda img, pt1, pt2, *_, **__: _shape(img, "line", [pt1, pt2]),
        "circle": lambda img, center, *_, **__: _shape(img, "point", center),
        "drawMarker": lambda img, position, *_, **__: _shape(img, "point", position),
        "putText": lambda img, text, *_, **__: _label(text),
        "imshow": lambda winname, mat: note_picture(mat),
        "imwrite": lambda filename, img, *_, **__: note_picture(img),
        "imencode": lambda ext, img, *_, **__: note_picture(img),
    }
    for name, note in notes.items():
        replace_function(cv2, name, _noting(note))
    replace_method(cv2.VideoWriter, "write", _noting(lambda writer, image: note_picture(image)))


def _patch_pillow_drawing(module: Any) -> None:
    def remember(real: Any, draw: Any, im: Any, *args: Any, **kwargs: Any) -> None:
        real(draw, im, *args, **kwargs)
        draw._preproc_guard_canvas = canvases.as_picture(im) if answers.is_watching() else im

    def shape(form: str, is_filled: Callable[..., bool] = lambda *_, **__: False) -> _Note:
        return lambda draw, xy, *a, **k: _shape(draw._preproc_guard_canvas, form, xy, is_filled(*a, **k))

    def ellipse(draw: Any, xy: Any, *_: Any, **__: Any) -> None:
        import numpy as np

        _shape(draw._preproc_guard_canvas, "point", np.asarray(xy, float).reshape(2, 2).mean(axis=0))

    notes: dict[str, _Note] = {
        "rectangle": shape("rectangle", lambda fill=None, *_, **__: fill is not None),
        "rounded_rectangle": shape("rectangle"),
        "polygon": shape("polygon"),
        "line": lambda draw, xy, *_, **__: shape("line" if len(xy) <= 2 else "polygon")(draw, xy),
        "point": shape("point"),
        "ellipse": ellipse,
        "text": lambda draw, xy, text, *_, **__: _label(text),
    }
    replace_method(module.ImageDraw, "__init__", remember)
    for name, note in notes.items():
        if hasattr(module.ImageDraw, name):
            replace_method(module.ImageDraw, name, _noting(note))


def _patch_pillow(module: Any) -> None:
    for name in ("save", "show"):
        replace_method(module.Image, name, _noting(lambda image, *_, **__: note_picture(image)))


def _patch_matplotlib(module: Any) -> None:
    def patch(axes: Any, p: Any) -> None:
        _shape(axes.images[0].get_array().data, "rectangle", p.get_bbox().get_points())

    replace_method(module.Axes, "add_patch", _noting(patch))
    replace_method(module.Axes, "imshow", _noting(lambda axes, X, *_, **__: note_picture(X)))
    replace_method(module.Axes, "text", _noting(lambda axes, x, y, s, *_, **__: _label(s)))
