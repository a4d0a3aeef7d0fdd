"""A stand-in for `cv2.VideoCapture`, whose every frame is the job's image."""

from __future__ import annotations

import os
import time
from typing import Any

from . import callers, checkpoint, job, readers

_FRAMES_IN_A_FILE = 120
_MOST_FRAMES = 2000
_FIRST_FRAME_SECONDS, _FRAME_SECONDS = 0.2, 0.003
_POSITION, _WIDTH, _HEIGHT, _FPS, _FRAME_COUNT = 1, 3, 4, 5, 7
# Enough to learn a background from. A prime, so that a loop that takes every nth frame meets both.
_FRAMES_ALIKE = 13
# Scripts ask for an absurd side to get the camera's largest.
_SHORTEST, _LONGEST = 16, 8192
_still: list[bool] = []


def shows_stillness() -> bool:
    """For a loop that waits for motion, the image takes turns with a flat frame that is far from it."""
    return bool(_still and _still[0])


def patch_opencv(cv2: Any) -> None:
    if job.settings["image"] is not None:
        cv2.VideoCapture = VideoCapture


class VideoCapture:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._is_open = self._is_file = self._is_pipeline = False
        self._position = self._served = 0
        self._frame: Any = None
        self._asked: dict[int, int] = {}
        if args or kwargs:
            self.open(*args, **kwargs)

    def open(self, *args: Any, **kwargs: Any) -> bool:
        source = str(args[0] if args else kwargs.get("filename", 0))
        self._is_pipeline = "!" in source
        self._is_file = bool(os.path.splitext(source)[1]) and "://" not in source and not self._is_pipeline
        self._is_open, self._position = True, 0
        return True

    def isOpened(self) -> bool:
        return self._is_open

    def release(self) -> None:
        self._is_open = False

    def getBackendName(self) -> str:
        return "FFMPEG" if self._is_file else "V4L2"

    def setExceptionMode(self, enable: bool) -> None:
        """Nothing here fails."""

    def set(self, propId: int, value: float) -> bool:
        """Like many cameras, it keeps its own size."""
        if propId == _POSITION:
            self._position = int(value)
        if propId in (_WIDTH, _HEIGHT) and _SHORTEST <= value <= _LONGEST:
            self._asked[propId] = int(value)
            if len(self._asked) == 2:
                job.report_once("asked size", size=[self._asked[_WIDTH], self._asked[_HEIGHT]])
        return True

    def get(self, propId: int) -> float:
        if propId in (_WIDTH, _HEIGHT):
            return float(self._picture().shape[propId == _WIDTH])
        count = _FRAMES_IN_A_FILE if self._is_file else -1
        return float({_POSITION: self._position, _FPS: 30, _FRAME_COUNT: count}.get(propId, 0))

    def grab(self) -> bool:
        self._picture()
        self._position += 1
        self._served += 1
        if callers.is_in_background():
            # The reader must neither starve the rest of the script nor finish before it has begun.
            time.sleep(_FRAME_SECONDS)
            if self._served == 1 and job.settings.get("discovering"):
                time.sleep(_FIRST_FRAME_SECONDS)  # Time for a loop to show what it feeds before any frame.
        elif self._is_file and self._position > _FRAMES_IN_A_FILE:
            return False
        elif self._served > _MOST_FRAMES:
            job.stop(f"after {_MOST_FRAMES} frames")
        return self._is_open

    def retrieve(self, image: Any = None, flag: int = 0) -> tuple[bool, Any]:
        picture = self._picture()
        if job.settings.get("moves") and not callers.is_in_background():
            _still[:] = [self._served % (2 * _FRAMES_ALIKE) < _FRAMES_ALIKE]
            picture = picture * 0 + 255 * bool(picture[::8, ::8].mean() < 128) if _still[0] else picture
        if getattr(image, "shape", None) == picture.shape:
            image[:] = picture
        else:
            image = picture.copy()
        if callers.is_in_background():
            job.count("background frames")
        readers.note_read("pipeline" if self._is_pipeline else "camera")
        return True, image

    def read(self, image: Any = None) -> tuple[bool, Any]:
        return self.retrieve(image) if self.grab() else (False, None)

    def _picture(self) -> Any:
        if self._frame is None:
            import cv2

            checkpoint.reach()
            self._frame = readers.decode_as_frame(cv2, job.settings["image"])
        return self._frame
