"""A sibling module that the scripts import. All of them stretch to 48x32 RGB."""

import os

import cv2
from rknnlite.api import RKNNLite


def load(path="m.rknn"):
    npu = RKNNLite()
    assert npu.load_rknn(path) == 0
    assert npu.init_runtime(core_mask=RKNNLite.NPU_CORE_0_1_2) == 0
    return npu


def prepare(bgr):
    return cv2.cvtColor(cv2.resize(bgr, (48, 32)), cv2.COLOR_BGR2RGB)[None]


def note(name):
    with open(os.path.join(os.environ["NOTES"], name), "a") as file:
        file.write(".")
