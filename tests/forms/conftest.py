from pathlib import Path

import pytest

from tests.script_helpers import make_project

SPEC = """
version: 1
size: {height: 32, width: 48}
color: rgb
layout: nchw
resize: {fit: stretch, interpolation: opencv-linear}
normalize: {units: 0-1, mean: [0, 0, 0], std: [1, 1, 1]}
"""
DETECTOR = """
import cv2
from rknnlite.api import RKNNLite

rknn = RKNNLite()
rknn.load_rknn("absent.rknn")
rknn.init_runtime()

def detect(frame):
    return rknn.inference([cv2.resize(frame, (48, 32))[None]])
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    make_project(tmp_path, monkeypatch)
    Path("spec.yaml").write_text(SPEC)
    Path("detector.py").write_text(DETECTOR)
