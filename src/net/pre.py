import cv2

from ..sizes import SIZE


def f(bgr):
    return cv2.resize(bgr, (SIZE, 12))
