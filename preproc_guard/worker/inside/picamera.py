"""A stand-in for picamera2, whose every frame is the job's image."""

from __future__ import annotations

import types
from typing import Any

from . import frames
from .patching import Anything, Importer, fill_with_anything

# Its names give the bits of a little-endian word, so the bytes lie the other way round.
_FORMS = {
    "RGB888": "BGR",
    "BGR888": "RGB",
    "XRGB8888": "BGRA",
    "XBGR8888": "RGBA",
    "YUV420": "I420",
    "YUYV": "YUYV",
}


def install(importer: Importer) -> None:
    importer.stand_in("picamera2", lambda it: fill_with_anything(it, Picamera2=Picamera2))
    for name in ("picamera2.encoders", "picamera2.outputs", "libcamera"):
        importer.stand_in(name, fill_with_anything)


def _maker(form: str, size: tuple[int, int] | None) -> Any:
    def make(_: Any, main: Any = None, lores: Any = None, *args: Any, **kwargs: Any) -> dict[str, Any]:
        small = lores and {"format": "YUV420", **lores}
        return {"main": {"format": form, "size": size, **(main or {})}, "lores": small, "controls": {}}

    return make


class Picamera2(Anything):
    create_preview_configuration = _maker("XBGR8888", (640, 480))
    create_video_configuration = _maker("XBGR8888", (1280, 720))
    create_still_configuration = _maker("BGR888", None)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        for use in ("preview", "video", "still"):
            main = types.SimpleNamespace(**getattr(self, f"create_{use}_configuration")()["main"])
            setattr(self, f"{use}_configuration", Anything())
            getattr(self, f"{use}_configuration").main = main
        self.configure("preview")

    def configure(self, camera_config: Any = "preview") -> None:
        if isinstance(camera_config, str):
            camera_config = getattr(self, f"{camera_config}_configuration")
        self.camera_config = (
            camera_config if isinstance(camera_config, dict) else {"main": vars(camera_config.main)}
        )

    def start(self, config: Any = None, *args: Any, **kwargs: Any) -> None:
        if config:
            self.configure(config)

    def camera_configuration(self) -> dict[str, Any]:
        return self.camera_config

    def capture_array(self, name: str = "main", *args: Any, **kwargs: Any) -> Any:
        return self._frame(name, _FORMS[self.camera_config[name]["format"]])

    def capture_buffer(self, name: str = "main", *args: Any, **kwargs: Any) -> Any:
        return self.capture_array(name).ravel()

    def capture_image(self, name: str = "main", *args: Any, **kwargs: Any) -> Any:
        from PIL import Image

        return Image.fromarray(self._frame(name, "RGB"))

    def capture_request(self, *args: Any, **kwargs: Any) -> Any:
        request: Any = Anything()
        request.make_array, request.make_image = self.capture_array, self.capture_image
        return request

    captured_request = capture_request

    def _frame(self, name: str, form: str) -> Any:
        size = self.camera_config[name]["size"]
        return frames.frame(form, "scaled camera", size and tuple(size))
