"""From the events of an application that was given designed outputs to what it made of them."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from preproc_guard.errors import PreprocGuardError
from preproc_guard.text import read_text
from preproc_guard.worker.reactions import Reaction
from preproc_guard.worker.recording import Call, Recording

_LARGEST_LIST = 1 << 20
_MOST_PICTURES = 8


def reaction_of(recording: Recording) -> Reaction:
    # A loop repeats itself in each frame. The file that an event names holds the last.
    events = {repr(each): each for each in recording.events}.values()
    recording.events = [each for each in events if each["kind"] != "picture"]
    recording.events += [each for each in events if each["kind"] == "picture"][:_MOST_PICTURES]
    for event in recording.events:
        if "array" in event:
            event["array"] = np.load(event["array"], allow_pickle=False)
    if not recording.of_kind("picture") and not recording.of_kind("shape"):
        saved = (cv2.imread(each["path"]) for each in recording.of_kind("saved")[:_MOST_PICTURES])
        recording.events += [{"kind": "picture", "array": each} for each in saved if each is not None]
    for event in recording.of_kind("text file"):
        with suppress(PreprocGuardError):
            lines = read_text(Path(event["path"]), max_bytes=_LARGEST_LIST).splitlines()
            recording.events.append({"kind": "names", "names": lines})
    recording.call = Call() if recording.of_kind("answered") else None
    return Reaction.of(recording)
