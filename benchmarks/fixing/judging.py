"""Running a script with no checker, over a mock of RKNN, and measuring it against OpenCV and Pillow."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from benchmarks.fixing.scripts import PRESETS
from preproc_guard.arrays import Array

SOURCE, BOX = (1101, 623), (300, 200, 700, 500)
# It finds the white rectangle in its input, as a detector would.
MOCK = """
import json, numpy as np

class RKNN:
    def __getattr__(self, name):
        return lambda *args, **kwargs: 0

    def config(self, mean_values, std_values, **rest):
        json.dump([mean_values[0], std_values[0]], open("constants.json", "w"))

    def inference(self, inputs):
        np.save("input.npy", image := inputs[0])
        image = image[0] if image.shape[3] == 3 else image[0].transpose(1, 2, 0)
        pale = image.min(axis=2)
        ys = xs = [0]
        if len(image) == 640:
            ys, xs = np.nonzero((pale > 0.9 * np.median(pale[300:340, 280:320])) & (image.argmax(2) == 1))
        output = np.zeros((1, 84, 8400), np.float32)
        output[0, :2, 0] = (min(xs) + max(xs) + 1) / 2, (min(ys) + max(ys) + 1) / 2
        output[0, 2:5, 0] = np.ptp(xs) + 1, np.ptp(ys) + 1, 0.9
        return [output]

RKNNLite = RKNN
"""


class Outcome(NamedTuple):
    levels: float
    """The mean error at the first layer. Infinite if the NPU would refuse it, or the script fails."""
    pixels: float
    """How far the drawn box lies from its object."""
    keeps_colours: bool


def photo() -> Array:
    rgb = np.random.default_rng(0).integers(0, 160, (SOURCE[1] // 3, SOURCE[0] // 3, 3), np.uint8)
    rgb = cv2.resize(rgb, SOURCE, interpolation=cv2.INTER_NEAREST)
    rgb[BOX[1] : BOX[3], BOX[0] : BOX[2]] = 245, 255, 245
    return rgb


def as_trained(preset: str, rgb: Array) -> Array:
    if preset == "yolov8":
        return cv2.copyMakeBorder(
            cv2.resize(rgb, (640, 362)), 139, 139, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3
        )
    picture = Image.fromarray(rgb).resize(
        (224, 224) if preset == "vit" else (452, 256), Image.Resampling.BILINEAR
    )
    return np.asarray(picture if preset == "vit" else picture.crop((114, 16, 338, 240)))


def judge(folder: Path, preset: str) -> Outcome:
    rgb = photo()
    with TemporaryDirectory() as name:
        work = Path(name)
        for package in ("rknn", "rknnlite"):
            (work / package).mkdir()
            (work / package / "api.py").write_text(MOCK)
        Image.fromarray(rgb).save(work / "photo.png")
        for script in ("convert.py", "infer.py"):
            environment = {**os.environ, "PYTHONPATH": name, "PYTHONDONTWRITEBYTECODE": "1"}
            if subprocess.run(
                [sys.executable, folder / script], cwd=work, env=environment, capture_output=True, check=False
            ).returncode:
                return Outcome(np.inf, np.inf, False)
        given, (mean, std) = np.load(work / "input.npy"), json.loads((work / "constants.json").read_text())
        result = np.asarray(Image.open(work / "result.png")) if preset == "yolov8" else None
    expected, (true_mean, true_std) = as_trained(preset, rgb), PRESETS[preset][1]
    levels = np.inf
    if given.shape == (1, *expected.shape) and given.dtype != np.float64:
        levels = float(np.abs((given[0] - np.array(mean)) / std * true_std + true_mean - expected).mean())
    if result is None:
        return Outcome(levels, 0, True)
    is_drawn = (result == (255, 0, 0)).all(axis=2)
    ys, xs = np.nonzero(is_drawn)
    pixels = (
        np.abs(np.subtract([xs.min(), ys.min(), xs.max(), ys.max()], BOX)).max() if is_drawn.any() else np.inf
    )
    return Outcome(levels, float(pixels), bool((result == rgb)[~is_drawn].all()))
