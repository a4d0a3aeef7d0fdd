"""Finding the first inference that depends on the image.

No single run can tell: a warm-up on zeros looks like a black probe. So the script is first run on a picture
and on its negative. Calls whose inputs do not change are passed over from then on.
"""

from __future__ import annotations

import os
import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from .recording import Outcome
from .scripts import Runner

_MOST_ROUNDS = 12
_ALWAYS = 1 << 30
_LEAST_SHARE_CHANGED = 0.002


@dataclass
class Discovery:
    outcome: Outcome
    call: dict[str, Any]
    inputs: list[int]
    """The positions of the call's inputs that depend on the image."""
    rules: dict[str, Any]
    """Give these to `Runner.run`, and it stops at this call for any image."""


def discover(runner: Runner, width: int, height: int) -> Discovery | Outcome:
    """The target, or the run that reached none."""
    picture = _tiles(width, height)
    files = [os.path.join(runner.folder, f"tiles{index}.png") for index in (0, 1)]
    _write_png(files[0], picture)
    _write_png(files[1], 255 - picture)
    skip: dict[str, int] = {}
    for _ in range(_MOST_ROUNDS):
        first = runner.run(files[0], skip=skip, discovering=True)
        if first.call is None:
            return first
        site = first.call["site"]
        passed_over = {event["site"]: _ALWAYS for event in first.of_kind("unrelated")}
        rules: dict[str, Any] = {"skip": {**skip, **passed_over, site: first.call["ordinal"]}, "accept": site}
        rules["placeholders"] = [each["mark"] for each in first.of_kind("early") if site in each["mark"]][-8:]
        second = runner.run(files[1], **rules)
        if second.call is None:
            return second
        inputs = [at for at, array in first.arrays.items() if _differ(array, second.arrays.get(at))]
        if inputs:
            return Discovery(first, first.call, inputs, rules)
        skip[site] = _ALWAYS
    first.call = None
    return first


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


def _write_png(path: str, rgb: Any) -> None:
    height, width, _ = rgb.shape
    rows = np.pad(rgb.reshape(height, -1), ((0, 0), (1, 0)), mode="constant")
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 1), b"IEND"):
            file.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
