"""A script's second model as a side: each probe is put where the script cuts its crop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import Failure, Output, SideInfo, SideWrapper
from preproc_guard.sides.script.side import ScriptSide
from preproc_guard.worker.images import InputImage, encode_png
from preproc_guard.worker.reactions import Question, Reaction

_SURROUNDINGS = 128


@dataclass(frozen=True, eq=False)
class CropRoute:
    outputs: Sequence[Array]
    """Of the detector."""
    corner: tuple[int, int] | None
    """Of the slice that the script then takes. None for a warp, which is told to take the frame's corner."""


@dataclass(frozen=True)
class _Framed(InputImage):
    file: Path
    frame: Array

    @property
    def name(self) -> str:
        return self.file.stem

    def path(self) -> Path:
        self.file.write_bytes(encode_png(self.frame))
        return self.file

    def pixels(self) -> Array:
        return self.frame


class SecondStageSide(SideWrapper):
    def __init__(
        self, script: ScriptSide, detector: str, frame: SourceSize, routes: Mapping[SourceSize, CropRoute]
    ) -> None:
        """Its only source sizes are those of the `routes`."""
        super().__init__(script)
        self._script, self._detector, self._frame, self._routes = script, detector, frame, routes
        self._current: CropRoute | None = None

    @property
    def info(self) -> SideInfo:
        return replace(self._side.info, reads_files=False)

    def answer(self, image: InputImage) -> Output | Failure:
        framed = self._framed(image)
        return (
            self._side.answer(framed)
            if framed
            else Failure("no planted detection has that size", is_absent=True)
        )

    def react(self, image: InputImage, question: Question) -> Reaction | None:
        framed = self._framed(image)
        return self._side.react(framed, question) if framed else None

    def _framed(self, image: InputImage) -> InputImage | None:
        size, worker = SourceSize.of(image.pixels()), self._script.worker
        route = self._routes.get(size)
        if route is None or image.has_tags:
            return None
        if route is not self._current:
            self._current, worker.runner.settings["answers"] = (
                route,
                worker.stored(self._detector, route.outputs),
            )
        worker.runner.settings["straight_warp"] = (
            None if route.corner else {"frame": self._frame, "size": size}
        )
        frame = np.full((self._frame.height, self._frame.width, 3), _SURROUNDINGS, np.uint8)
        left, top = route.corner or (0, 0)
        frame[top : top + size.height, left : left + size.width] = image.pixels()
        return _Framed(Path(worker.runner.folder, "framed.png"), frame)
