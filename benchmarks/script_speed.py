"""What checking a script costs, each time beside a reference from the same run.

Run: python -m benchmarks.script_speed [PART OF A CASE'S NAME]
"""

import shlex
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.check_speed import CHECK, compile_the_package, run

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
THREAD = """
import queue, threading
camera, frames = cv2.VideoCapture(0), queue.Queue()
threading.Thread(target=lambda: frames.put(camera.read()[1])).start()
npu.inference([prepare(frames.get())])
"""
TORCH = "import torch\nmodel = torch.nn.Conv2d(3, 8, 3)\nmodel(torch.zeros(1, 3, 640, 640))\n"
TENSOR = "torch.from_numpy(prepare(cv2.imread('x.jpg'))).permute(0, 3, 1, 2) / 255"
LOADER = f"""
import sys
class Photos(torch.utils.data.Dataset):
    def __len__(self):
        return 8
    def __getitem__(self, index):
        return ({TENSOR})[0]
for batch in torch.utils.data.DataLoader(Photos(), 2, num_workers=int(sys.argv[1])):
    model(batch)
"""
PREDICT = "from ultralytics import YOLO\nYOLO('yolov8n.yaml').predict('x.jpg', rect=False)"
SERVICE = """
import fastapi, onnxruntime, uvicorn
app, session = fastapi.FastAPI(), onnxruntime.InferenceSession("m.onnx")
@app.post("/detect")
async def detect(image: fastapi.UploadFile):
    pixels = prepare(cv2.imdecode(np.frombuffer(await image.read(), np.uint8), cv2.IMREAD_COLOR))
    return len(session.run(None, {"x": pixels.transpose(0, 3, 1, 2) / np.float32(255)}))
"""
ONE_REQUEST = """
import asyncio
from infer import detect, fastapi
asyncio.run(detect(fastapi.UploadFile(open("x.jpg", "rb"))))
"""
FILES = """
import cv2, numpy as np, onnx
from onnx import helper
cv2.imwrite("x.jpg", np.zeros((1080, 1920, 3), np.uint8))
x, y = (helper.make_tensor_value_info(name, 1, [1, 3, 640, 640]) for name in "xy")
graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "m.onnx")
"""
AS_FUNCTION = [*CHECK, "yolov8", "--deploy", "function.py:prepare", "--deploy-takes", "bgr"]


def check(role: str, *arguments: str) -> list[str]:
    return [*CHECK, "yolov8", f"--{role}", shlex.join([sys.executable, "infer.py", *arguments])]


class Case(NamedTuple):
    source: str
    checked: Sequence[str]
    reference: Sequence[str]
    target: float
    start_up: str | None = None
    """Run alone, and taken off the check's time."""


SLEEP = "import time\ntime.sleep(4)\n"
CASES = {
    "RKNNLite, over a function": Case(FILE, check("deploy"), AS_FUNCTION, 1.3, ""),
    "slow to start, over a function": Case(SLEEP + FILE, check("deploy"), AS_FUNCTION, 1.3, SLEEP),
    "a reader thread, over a function": Case(RKNN + THREAD, check("deploy"), AS_FUNCTION, 1.3, ""),
    "PyTorch, over a function": Case(f"{TORCH}model({TENSOR})", check("deploy"), AS_FUNCTION, 1.3, TORCH),
    "DataLoader workers, over none": Case(TORCH + LOADER, check("train", "2"), check("train", "0"), 1.5),
    "ultralytics' predict, over one run": Case(PREDICT, check("train"), ["infer.py"], 3),
    "FastAPI, over one request": Case(
        SERVICE, [*CHECK, "yolov8", "--deploy", "infer.py:app"], ["once.py"], 3
    ),
}


def main(wanted: str = "") -> int:
    compile_the_package()
    print("| script | check | reference | ratio | target |\n|---|---|---|---|---|")
    is_missed = False
    for name, case in ((name, case) for name, case in CASES.items() if wanted in name):
        with tempfile.TemporaryDirectory() as folder:
            sources = {
                "function": "",
                "start": case.start_up or "",
                "infer": case.source,
                "once": ONE_REQUEST,
            }
            for file, source in sources.items():
                Path(folder, f"{file}.py").write_text(PREPARE + source)
            run(["-c", FILES], folder, 0)
            commands = case.checked, case.reference, ["start.py"]
            rounds = [[run(each, folder, 0).seconds for each in commands] for _ in range(REPEATS)]
        checked, reference, start_up = map(statistics.median, zip(*rounds, strict=True))
        checked -= start_up * (case.start_up is not None)
        print(f"| {name} | {checked:.1f} s | {reference:.1f} s | {checked / reference:.2f} | {case.target} |")
        is_missed |= checked / reference > case.target
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
