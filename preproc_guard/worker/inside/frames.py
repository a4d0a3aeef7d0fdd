"""The job's image as a camera's raw frame, for the stand-ins of libraries that deliver such."""

from __future__ import annotations

import sys
from typing import Any

from . import callers, checkpoint, job, readers
from .patching import replace_function

BYTES_PER_PIXEL = {"I420": 1.5, "NV12": 1.5, "NV21": 1.5, "4:2:0": 1.5, "YUYV": 2, "UYVY": 2, "4:2:2": 2}
"""With a ratio for a name, the order of the samples is whatever the script takes it to be."""
BYTES_PER_PIXEL.update({"RGB": 3, "BGR": 3, "RGBA": 4, "BGRA": 4})
_CODES = ("NV12", "NV21", "I420", "YV12", "YUYV", "YVYU", "UYVY")
_OTHER_CHROMA = {"NV12": "NV21", "NV21": "NV12", "I420": "YV12", "YUYV": "YVYU"}
_MOST_FRAMES = 300

_pictures: dict[str, Any] = {}
_served: dict[str, Any] = {}


def picture() -> Any:
    """RGB. Do not change it."""
    checkpoint.reach()
    path = job.settings["image"]
    if path not in _pictures:
        try:
            import cv2
        except ImportError:
            import numpy as np

            _pictures[path] = np.asarray(readers.open_as_frame(path).convert("RGB"))
        else:
            _pictures[path] = readers.decode_as_frame(cv2, path)[..., ::-1]
    return _pictures[path]


def frame(form: str, source: str, size: tuple[int, int] | None = None) -> Any:
    """Ends the job if the image has another `size` than the source delivers."""
    import numpy as np

    rgb = picture()
    height, width = rgb.shape[:2]
    is_yuv = BYTES_PER_PIXEL[form] < 3
    readers.note_read(source)
    wanted = size or ((width - width % 2, height - height % 2) if is_yuv else (width, height))
    if size or is_yuv:
        job.report_once("frame size", size=wanted)
    if wanted != (width, height):
        job.stop(f"at a read of a {wanted[0]}x{wanted[1]} frame" if size else "at a YUV frame of an odd size")
    if job.count("raw frames") > _MOST_FRAMES:
        job.stop(f"after {_MOST_FRAMES} frames")
    if not is_yuv:
        pixels = rgb if form.startswith("RGB") else rgb[..., ::-1]
        return np.dstack([pixels, np.full((height, width), 255, np.uint8)]) if "A" in form else pixels.copy()
    shape = (height * 3 // 2, width) if BYTES_PER_PIXEL[form] < 2 else (height, width, 2)
    # YUV would blur the probe's colours. So the frame only stands for it, and its decoding gives the probe.
    _served.update(form=form, frame=np.random.RandomState(0).randint(16, 236, shape, np.uint8))
    job.report_once("yuv", form=form)
    if "cv2" in sys.modules:
        replace_function(sys.modules["cv2"], "cvtColor", _decode)
    return _served["frame"].copy()


def _decode(real: Any, src: Any, code: int, *args: Any, **kwargs: Any) -> Any:
    import cv2
    import numpy as np

    names = {
        getattr(cv2, f"COLOR_YUV2{order}_{each}"): (each, order)
        for each in _CODES
        for order in ("RGB", "BGR")
    }
    result, held = real(src, code, *args, **kwargs), _served["form"]
    if code in names and np.array_equal(src, _served["frame"]):
        read, order = names[code]
        job.report_once(
            "yuv decoded", form=held, read=held if ":" in held else read, location=callers.location()
        )
        # Exchanging U and V comes close to exchanging red and blue.
        result[:] = picture()[..., :: 1 if (order == "RGB") != (_OTHER_CHROMA.get(held) == read) else -1]
    return result
