"""Sides for a 64x48 letterbox model, right and wrong."""

import cv2
import numpy as np
from PIL import Image

MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])


def letterbox(image, pad=114, centred=True, flag=cv2.INTER_LINEAR):
    h, w = image.shape[:2]
    scale = min(48 / h, 64 / w)
    width, height = round(w * scale), round(h * scale)
    left, top = (64 - width) // 2 * centred, (48 - height) // 2 * centred
    canvas = np.full((48, 64, 3), pad, np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(image, (width, height), interpolation=flag)
    return canvas


def read(path):
    return np.array(Image.open(path).convert("RGB"))


def train(path):
    return ((letterbox(read(path)) - MEAN) / STD).transpose(2, 0, 1)


def right(path):
    return letterbox(read(path))[None]


def faulty(path):
    return letterbox(cv2.imread(path), pad=0, centred=False, flag=cv2.INTER_NEAREST)[None]


def from_array(frame):
    return letterbox(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))[None], 0.5


def stretched(path):
    return cv2.resize(read(path), (64, 48))[None]


def reshaped(path):
    return right(path).transpose(0, 3, 1, 2).reshape(1, 48, 64, 3) / np.float32(255)


def wrapped(path):
    return right(path)[:, :, ::-1] - np.uint8(104)


def blurred(path):
    return cv2.blur(right(path)[0], (3, 3))[None]


def from_nv21(rows):
    return letterbox(cv2.cvtColor(rows, cv2.COLOR_YUV2RGB_NV21))[None]


def crops(rgb, boxes):
    corners = np.rint(boxes).astype(int).clip(0)
    return np.stack([cv2.resize(rgb[y1:y2, x1:x2], (32, 32)) for x1, y1, x2, y2 in corners])


def other_crops(bgr, boxes):
    corners = boxes.astype(int).clip(0)
    return np.stack([cv2.resize(bgr[y1:y2, x1:x2], (32, 32), interpolation=0) for y1, x1, y2, x2 in corners])
