"""What checking a script costs beyond the script's own start-up. The target is at most 3 s.

Run: python -m benchmarks.script_speed
"""

import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

TARGET_SECONDS = 3.0
REPEATS = 3
PREPARE = """
import cv2, numpy as np

def prepare(bgr):
    height, width = bgr.shape[:2]
    ratio = min(640 / height, 640 / width)
    width, height = round(width * ratio), round(height * ratio)
    top, left = (640 - height) // 2, (640 - width) // 2
    canvas = np.full((640, 640, 3), 114, np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(bgr, (width, height))
    return cv2.cvtColor(canvas, cv2.COLOR_BGR2RGB)[None]
"""
RKNN = "from rknnlite.api import RKNNLite\nnpu = RKNNLite()\nnpu.load_rknn('m.rknn')\nnpu.init_runtime()\n"
FILE = RKNN + "npu.inference([prepare(cv2.imread('x.jpg'))])"
# Each script is its start-up, which is timed alone, and the rest.
SCRIPTS = {
    "RKNNLite, a file": ("", FILE),
    "the same, slow to start": ("import time\ntime.sleep(4)\n", FILE),
    "RKNNLite, a reader thread": (
        "import queue, threading\n",
        RKNN + "camera, frames = cv2.VideoCapture(0), queue.Queue()\n"
        "threading.Thread(target=lambda: frames.put(camera.read()[1])).start()\n"
        "npu.inference([prepare(frames.get())])",
    ),
    "PyTorch, after a warm-up": (
        "import torch\nmodel = torch.nn.Conv2d(3, 8, 3)\nmodel(torch.zeros(1, 3, 640, 640))\n",
        "model(torch.from_numpy(prepare(cv2.imread('x.jpg'))).permute(0, 3, 1, 2) / 255)",
    ),
}


def seconds(command: list[str], folder: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> int:
    check = [sys.executable, "-m", "preproc_guard", "check", "yolov8"]
    commands = (
        [sys.executable, "start.py"],
        [*check, "--deploy", shlex.join([sys.executable, "infer.py"])],
        [*check, "--deploy", "function.py:prepare", "--deploy-takes", "bgr"],
    )
    print("| script | its start-up | whole check | beyond start-up | the same code as a function |")
    print("|---|---|---|---|---|")
    worst = 0.0
    for name, (start_up, rest) in SCRIPTS.items():
        if "torch" in start_up and not find_spec("torch"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            for file, source in (("function", ""), ("start", start_up), ("infer", start_up + rest)):
                Path(folder, f"{file}.py").write_text(PREPARE + source)
            rounds = [[seconds(command, folder) for command in commands] for _ in range(REPEATS)]
        alone, whole, function = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {alone:.1f} s | {whole:.1f} s | {whole - alone:.1f} s | {function:.1f} s |")
        worst = max(worst, whole - alone)
    return int(worst > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
