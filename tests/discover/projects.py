"""Small projects, written as people write them."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from preproc_guard.discover.scanning import scan_folder
from tests import ROOT

ENGINE = """
import cv2
from rknnlite.api import RKNNLite

def infer(model, bgr):
    npu = RKNNLite()
    npu.load_rknn(model)
    npu.init_runtime()
    return npu.inference([cv2.cvtColor(cv2.resize(bgr, (96, 64)), cv2.COLOR_BGR2RGB)[None]])
"""
INFER = ENGINE + 'infer("net.rknn", cv2.imread("a.jpg"))\n'
CONVERT = """
import sys
from rknn.api import RKNN
if len(sys.argv) < 3:
    print("Usage: python3 {} onnx_model_path [platform] [dtype]".format(sys.argv[0]))
    exit(1)
rknn = RKNN()
rknn.config(mean_values=[[0, 0, 0]], std_values=[[255, 255, 255]], target_platform=sys.argv[2])
rknn.load_onnx(sys.argv[1])
rknn.build(do_quantization=False)
"""
SPEC = """
version: 1
size: {height: 64, width: 96}
color: rgb
resize: {fit: stretch, interpolation: opencv-linear}
normalize: {units: 0-1}
"""


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return folder


def scanned(folder, files):
    return scan_folder(write(folder, files))


def option(check, flag="--deploy"):
    return check.args[check.args.index(flag) + 1] if flag in check.args else None


def environment():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PYTHONPATH": str(ROOT), "PATH": path}


def command(folder, *args):
    argv = [sys.executable, "-m", "preproc_guard", *map(str, args)]
    return subprocess.run(argv, cwd=folder, env=environment(), capture_output=True, text=True)
