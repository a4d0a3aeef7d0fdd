"""An unmodified script, and finding its first inference that depends on the image.

No single run can tell: a warm-up on zeros looks like a black probe. So the script is first run on a picture
and on its negative. Calls whose inputs do not change are skipped from then on.
"""

from __future__ import annotations

import os
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from .images import InputImage, encode_png, lend
from .naming import shown
from .reactions import Question
from .recording import Call, Recording, Worker
from .script_runs import ScriptRunner

_MOST_ROUNDS = 12
_ALWAYS = 1 << 30
_LEAST_SHARE_CHANGED = 0.002


@dataclass(frozen=True)
class Discovery:
    call: Call
    inputs: list[int]
    """The positions of the call's inputs that depend on the image."""
    source: str
    """Of the last image before the call: "file", "camera" or "pipeline"."""
    rules: dict[str, Any] = field(default_factory=dict)
    """Under these, the script stops at this call for any image."""


class ScriptWorker(Worker):
    def __init__(self, runner: ScriptRunner) -> None:
        self.runner = runner
        self.found: Discovery | None = None

    def discover(self, width: int, height: int) -> Recording:
        """Sets `found` and gives the first run, or gives the run that reached no inference."""
        picture = _tiles(width, height)
        files = [self._file(f"tiles{index}", pixels) for index, pixels in enumerate((picture, 255 - picture))]
        skip: dict[str, int] = {}
        self.runner.settings["moves"] = False  # An earlier attempt may have lacked only its model.
        for _ in range(_MOST_ROUNDS):
            first = self.runner.run(files[0], skip=skip, discovering=True)
            if first.call is None and _waits_for_motion(first) and not self.runner.settings.get("moves"):
                self.runner.settings["moves"] = True
                continue
            if first.call is None:
                return first
            site = first.call.site
            unrelated = {call.site: _ALWAYS for call in first.skipped("unrelated")}
            rules: dict[str, Any] = {"skip": {**skip, **unrelated, site: first.call.ordinal}, "accept": site}
            rules["placeholders"] = [call.mark for call in first.skipped("early") if call.site == site][-8:]
            second = self.runner.run(files[1], **rules)
            if second.call is None:
                return second
            inputs = [
                at for at, array in first.call.inputs.items() if _differ(array, second.call.inputs.get(at))
            ]
            if inputs:
                self._pass_over_training(first, site)
                self.found = Discovery(first.call, inputs, first.of_kind("read")[-1]["source"], rules)
                return first
            skip[site] = _ALWAYS
        return replace(first, call=None)

    def _pass_over_training(self, first: Recording, site: str) -> None:
        """From now on the forks start at the evaluation, so that training's step is paid once."""
        passes = [each["number"] for each in first.of_kind("loader pass") if each["site"] == site]
        if (
            passes
            and passes[0]
            and any(call.doubt == "training" and call.site != site for call in first.calls)
        ):
            self.runner.settings["training_passes"] = passes[0]
            self.runner.start_again()

    def run_on(self, image: InputImage, first: InputImage | None = None) -> Recording:
        """Beyond the call under check, with each distinct call. `first` is the first image that it reads."""
        return self.record(image, first_image=first and str(first.path()), **self._going_on)

    def record_later(self, image: InputImage, call: Call) -> Recording:
        return self.record(image, wanted=[call.site, call.ordinal], **self._going_on)

    def ask(self, image: InputImage, question: Question, **more: Any) -> Recording:
        """Answer the call under check, and watch what follows."""
        assert self.found
        answers = self.runner.settings.get("answers", {})
        answers = {**answers, **self.stored(self.found.call.model.names[0], question.outputs)}
        return self.record(
            image, **{**vars(question), "outputs": None}, answers=answers, watches=True, **more
        )

    def stored(self, model: str, outputs: Sequence[Any]) -> dict[str, list[str]]:
        """As `answers`. They last until the same model's next ones are stored."""
        name = os.path.basename(model)
        stem = os.path.join(self.runner.folder, f"answer{zlib.crc32(os.fsencode(name)):08x}")
        files = [f"{stem}-{index}.npy" for index in range(len(outputs))]
        for file, array in zip(files, outputs):
            np.save(file, array, allow_pickle=False)
        return {name: files}

    @property
    def _going_on(self) -> dict[str, Any]:
        assert self.found
        model = self.found.call.model
        return {"goes_on": [os.path.basename(model.names[0]), model.runtime]}

    def record(self, image: InputImage, **settings: Any) -> Recording:
        if self.found is None:
            recording = self.discover(*image.pixels().shape[1::-1])
            if self.found is None:
                return recording
        recording = self.runner.run(self.file_for(image), **self.found.rules, **settings)
        used, expected = ((recording.call or self.found.call).model.names[0], self.found.call.model.names[0])
        if os.path.basename(used) != os.path.basename(expected) and not used.startswith(self.runner.folder):
            return replace(
                recording, call=None, failure=f"it gave this image to another model, {shown(used)}"
            )
        return recording

    def file_for(self, image: InputImage) -> str:
        if not image.has_tags:
            return str(image.path())
        if self.found and self.found.source == "file":
            # In the mirror, the script may have changed or removed a photo.
            return str(lend(image, Path(self.runner.folder), f"photo{image.path().suffix}"))
        return self._file("frame", image.pixels())  # A camera gives pixels, whatever a file's tags say.

    def close(self) -> None:
        self.runner.close()

    def _file(self, name: str, pixels: Any) -> str:
        file = Path(self.runner.folder, f"{name}.png")
        file.write_bytes(encode_png(pixels))
        return str(file)


def _waits_for_motion(recording: Recording) -> bool:
    has_filmed = any(each["source"] in ("camera", "pipeline") for each in recording.of_kind("read"))
    return (
        has_filmed
        and not recording.crashed
        and not recording.of_kind("frame size")
        and not recording.skipped("other")
    )


def _differ(one: Any, other: Any) -> bool:
    if other is None:
        return False
    if one.shape != other.shape:
        return True
    changed = (one != other) & ~(np.isnan(one) & np.isnan(other))
    return bool(changed.mean() > _LEAST_SHARE_CHANGED)


def _tiles(width: int, height: int) -> Any:
    """Flat tiles, black and white among them, so that no cast leaves the picture blank or like noise."""
    colours = np.random.RandomState(0).randint(0, 256, (5, 5, 3)).astype(np.uint8)
    colours[::2, ::2], colours[1::2, 1::2] = 255, 0
    picture = colours[np.arange(height) * 5 // height][:, np.arange(width) * 5 // width]
    # A small crop may see no other tile than the middle one.
    middle = picture[height * 2 // 5 : height * 3 // 5, width * 2 // 5 : width * 3 // 5]
    middle[:] = np.linspace(0, 255, len(middle))[:, None, None]
    return picture
