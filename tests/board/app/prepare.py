"""Deployed functions for a 64x48 model, written with OpenCV."""

import os
import time
from pathlib import Path

import cv2
import numpy as np

SIZE = (64, 48)


def correct(path):
    return from_frame(cv2.imread(path))


def from_frame(bgr, size=SIZE):
    return cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), size)[None]


def grey(path):
    return cv2.resize(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2GRAY), SIZE)[None, :, :, None]


def faulty(path):
    return cv2.resize(cv2.imread(path), SIZE, interpolation=cv2.INTER_NEAREST)[None]


def as_floats(path):
    return correct(path).astype(np.float32), "a second result"


def turned(path):
    return from_frame(cv2.rotate(cv2.imread(path), cv2.ROTATE_90_CLOCKWISE))


def never_resizes(path):
    return cv2.imread(path)[None, :, :, ::-1]


def jittered(path):
    return np.clip(correct(path) + np.random.default_rng().normal(0, 9, (48, 64, 3)), 0, 255).astype(np.uint8)


def from_nv12(rows):
    return cv2.resize(cv2.cvtColor(rows, cv2.COLOR_YUV2RGB_NV12), SIZE)[None]


def from_nv21(rows):
    return cv2.resize(cv2.cvtColor(rows, cv2.COLOR_YUV2RGB_NV21), SIZE)[None]


def broken(path):
    raise ValueError("no camera")


def quits(path):
    os._exit(0)


def kills_the_runner(path):
    os.kill(os.getppid(), 9)


def hangs(path):
    draft = Path(os.environ["TMPDIR"], "draft")
    draft.write_text(f"{os.getpid()} {os.getppid()}")
    draft.rename(draft.with_name("started"))
    time.sleep(120)
