"""A side that starts from camera frames instead of images."""

from collections.abc import Sequence

from preproc_guard.probes.frames import CameraBuffer, FrameProbe
from preproc_guard.probes.images import InputImage
from preproc_guard.probes.patterns import EXIF
from preproc_guard.sides.base import Failure, Output, Side
from preproc_guard.spec.camera import Camera


class FrameSide(Side):
    def __init__(self, side: Side, camera: Camera) -> None:
        self.info = side.info
        self._side, self._camera = side, camera

    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        results: list[Output | Failure] = []
        for each in stimuli:
            if isinstance(each, FrameProbe) and each.pattern != EXIF:
                results += self._side.run([CameraBuffer(each, self._camera)])
            else:
                results.append(Failure("it takes camera frames"))
        if any(isinstance(result, Output) for result in results):
            self.info.reads_files = False
        return results
