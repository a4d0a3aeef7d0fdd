"""A stand-in for GStreamer's bindings. No pipeline runs: its appsink gives the job's image."""

from __future__ import annotations

import re
import threading
import time
from typing import Any

from . import checkpoint, frames
from .patching import Anything, Importer, do_nothing, fill_with_anything

_FORMS = {"YUY2": "YUYV", "BGRx": "BGRA", "RGBx": "RGBA"}
_SECONDS_BETWEEN_FRAMES = 0.003
_sinks: list[_Element] = []


def install(importer: Importer) -> None:
    importer.stand_in("gi", fill_with_anything)
    importer.stand_in("gi.repository", _fill)


def _fill(module: Any) -> None:
    gst = Anything(
        parse_launch=_Pipeline, Pipeline=Anything(new=lambda *_: _Pipeline("")), SECOND=10**9, MSECOND=10**6
    )
    gst.ElementFactory, gst.CLOCK_TIME_NONE = Anything(make=lambda kind, *_: _Element(kind)), 2**64 - 1  # type: ignore[attr-defined]
    gst.Caps = Anything(from_string=str)  # type: ignore[attr-defined]
    fill_with_anything(
        module, Gst=gst, GLib=Anything(MainLoop=_Loop), GObject=Anything(MainLoop=_Loop), GstApp=Anything()
    )


class _Loop(Anything):
    def run(self) -> None:
        threading.Event().wait()


class _Pipeline(Anything):
    def __init__(self, description: str) -> None:
        self._elements = [_Element(each.strip(), self) for each in description.split("!") if each.strip()]

    def add(self, *elements: _Element) -> None:
        for each in elements:
            each.pipeline = self
        self._elements += elements

    def get_by_name(self, name: str) -> Any:
        named = (each for each in self._elements if re.search(rf"name\s*=\s*{re.escape(name)}\b", each.text))
        return next(named, None) or self._elements[-1]

    def caps(self, field: str) -> str | None:
        """The last that states it."""
        raw = " ".join(each.text for each in self._elements if "video/x-raw" in each.text)
        return next(reversed(re.findall(rf"\b{field}\s*=\s*(?:\(\w+\))?\s*(\w+)", raw)), None)

    def set_state(self, state: Any) -> Any:
        for sink in (each for each in self._elements if each.listeners and each not in _sinks):
            _sinks.append(sink)
            checkpoint.reach()
            threading.Thread(target=sink.stream, daemon=True).start()
        return Anything()

    def get_state(self, *_: Any) -> tuple[Any, ...]:
        return Anything(), Anything(), Anything()

    def get_bus(self) -> Any:
        def wait(timeout: int, *_: Any) -> None:
            time.sleep(min(timeout / 1e9, 3600))

        return Anything(pop=do_nothing, pop_filtered=do_nothing, timed_pop_filtered=wait, timed_pop=wait)


class _Element(Anything):
    def __init__(self, text: str, pipeline: Any = None) -> None:
        self.text, self.pipeline = text, pipeline
        self.listeners: list[Any] = []

    def set_property(self, name: str, value: Any) -> None:
        self.text += f" {value}" * (name == "caps")

    def connect(self, signal: str, listener: Any, *more: Any) -> None:
        if signal.replace("_", "-") == "new-sample":
            self.listeners.append(lambda: listener(self, *more))

    def stream(self) -> None:
        while True:
            for listener in self.listeners:
                listener()
            time.sleep(_SECONDS_BETWEEN_FRAMES)

    def emit(self, signal: str, *_: Any) -> Any:
        return self.pull_sample() if "pull" in signal else None

    def pull_sample(self, *_: Any) -> Any:
        name, width, height = map(self.pipeline.caps, ("format", "width", "height"))
        size = (int(width), int(height)) if width and height else None
        # With no caps, Rockchip's decoders give NV12.
        data = frames.frame(_FORMS.get(name, name or "NV12"), "pipeline", size).tobytes()
        fields = dict(zip(("height", "width"), frames.picture().shape), format=name or "NV12")
        structure = Anything(
            get_value=fields.get, get_string=fields.get, get_int=lambda key: (True, fields[key])
        )
        buffer = Anything(
            get_size=data.__len__, extract_dup=lambda start, count: data[start : start + count], pts=0
        )
        buffer.map = lambda _: (True, Anything(data=data, size=len(data)))  # type: ignore[attr-defined]
        return Anything(
            get_buffer=lambda: buffer, get_caps=lambda: Anything(get_structure=lambda _: structure)
        )

    try_pull_sample = pull_sample
