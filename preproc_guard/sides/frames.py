"""A side that starts from camera frames instead of images."""

from dataclasses import replace

from preproc_guard.probes.frames import CameraBuffer, FrameProbe
from preproc_guard.probes.patterns import EXIF
from preproc_guard.sides.base import Failure, Output, Side, SideInfo, SideWrapper
from preproc_guard.spec.camera import Camera
from preproc_guard.worker.images import InputImage


class FrameSide(SideWrapper):
    def __init__(self, side: Side, camera: Camera) -> None:
        super().__init__(side)
        self._camera = camera

    @property
    def info(self) -> SideInfo:
        return replace(self._side.info, reads_files=False)

    def answer(self, image: InputImage) -> Output | Failure:
        if isinstance(image, FrameProbe) and image.pattern != EXIF:
            return self._side.answer(CameraBuffer(image, self._camera))
        return Failure("it takes camera frames")
