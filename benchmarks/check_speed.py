"""Time a whole `check` against importing the core dependencies, each in a fresh interpreter."""

import argparse
import compileall
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import preproc_guard

RATIO_TARGET = 4
LARGE_SIDE, MEMORY_TARGET_MB = 2048, 800

CHECK = ["-m", "preproc_guard", "check"]
IMPORTS = "import numpy, cv2, PIL.Image, pydantic, typer, rich, yaml, jinja2"

SIDES = """\
import cv2
import numpy as np
from PIL import Image

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def crop(path):
    image = Image.open(path).convert("RGB")
    width, height = (int(256 * side / min(image.size)) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    image = image.resize((width, height), Image.BILINEAR)
    return np.array(image.crop((left, top, left + 224, top + 224)))


def letterbox(image, pad, interpolation):
    ratio = 640 / max(image.shape[:2])
    height, width = (max(1, round(side * ratio)) for side in image.shape[:2])
    left, top = (640 - width) // 2, (640 - height) // 2
    canvas = np.full((640, 640, 3), pad, np.uint8)
    resized = cv2.resize(image, (width, height), interpolation=interpolation)
    canvas[top : top + height, left : left + width] = resized
    return canvas


def classifier_train(path):
    return ((crop(path).astype(np.float32) / 255 - MEAN) / STD).transpose(2, 0, 1)


def classifier_clean(path):
    return crop(path)[None]


def classifier_faulty(path):
    return cv2.resize(cv2.imread(str(path)), (224, 224))[None]


def detector_train(path):
    return detector_clean(path)[0].transpose(2, 0, 1).astype(np.float32) / 255


def detector_clean(path):
    image = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
    return letterbox(image, 114, cv2.INTER_LINEAR)[None]


def detector_faulty(path):
    return letterbox(cv2.imread(str(path)), 0, cv2.INTER_NEAREST)[None]
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float


def run(arguments: Sequence[str], folder: str, expected_exit: int) -> Run:
    """Run Python once. A wrong verdict or a crash stops the benchmark, since it may be fast."""
    with TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    # Python's exit code for an exception is also the one for a mismatch.
    if child.returncode != expected_exit or "Traceback (most recent call last)" in text:
        raise SystemExit(
            f"python {' '.join(arguments)} gave exit {child.returncode} (expected {expected_exit}):\n{text}"
        )
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Run(seconds, usage.ru_maxrss * bytes_per_unit / 1e6)


def check_of(model: str, state: str) -> list[str]:
    return [*CHECK, "--train", f"sides.py:{model}_train", "--deploy", f"sides.py:{model}_{state}"]


def compile_the_package() -> None:
    """As installing it does."""
    compileall.compile_dir(Path(preproc_guard.__file__).parent, quiet=1)


def compare(model: str, state: str, folder: str, repeats: int) -> tuple[float, float, float]:
    """Give the median seconds of the imports and of the check, and the check's peak memory."""
    check = check_of(model, state)
    # The two take turns, so that other load falls on both. The first turn only warms the caches.
    turns = [
        (run(["-c", IMPORTS], folder, 0), run(check, folder, int(state == "faulty")))
        for _ in range(repeats + 1)
    ][1:]
    return (
        median(imports.seconds for imports, _ in turns),
        median(checked.seconds for _, checked in turns),
        max(checked.peak_mb for _, checked in turns),
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.check_speed", description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args(argv).repeats
    if repeats < 1:
        parser.error("--repeats must be at least 1")

    print("| pair                   | imports | check   | ratio | peak memory |")
    print("| ---------------------- | ------- | ------- | ----- | ----------- |")
    missed = False
    compile_the_package()
    with TemporaryDirectory() as folder:
        Path(folder, "sides.py").write_text(SIDES)
        for model, size in (("classifier", 224), ("detector", 640)):
            for state in ("clean", "faulty"):
                imports, check, peak_mb = compare(model, state, folder, repeats)
                missed |= check / imports > RATIO_TARGET
                print(
                    f"| {f'{model} {size}, {state}':22} | {imports:5.2f} s | {check:5.2f} s"
                    f" | {check / imports:5.1f} | {peak_mb:8.0f} MB |"
                )
        Path(folder, "sides.py").write_text(SIDES.replace("640", str(LARGE_SIDE)))
        for state in ("clean", "faulty"):
            large = run(check_of("detector", state), folder, int(state == "faulty"))
            missed |= large.peak_mb > MEMORY_TARGET_MB
            name = f"detector {LARGE_SIDE}, {state}"
            print(f"| {name:22} |         | {large.seconds:5.1f} s |       | {large.peak_mb:8.0f} MB |")
    print(f"\nMedians of {repeats} runs on {os.cpu_count()} cores.")
    verdict = "missed" if missed else "met"
    print(f"Targets {verdict}: a ratio of at most {RATIO_TARGET}, under {MEMORY_TARGET_MB} MB.")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
