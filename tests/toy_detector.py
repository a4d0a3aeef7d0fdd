"""A detector that really finds red and green cells of 32 pixels, in one output, and photos of those."""

from pathlib import Path

import cv2
import numpy as np

from tests.impact_helpers import save_model

SIDE, CELLS = 320, 100


def write_detector(path="one.onnx", by_rows=False):
    """`by_rows` joins the parts on a map and flattens it afterwards, as YOLOv5 does."""
    y, x = np.indices((10, 10), np.float32) * 32 + 16
    weights = {
        "to_scores": np.float32([[20, -20, -20], [-20, 20, -20]]).reshape(2, 3, 1, 1),
        "bias": np.float32([-14, -14]),
        "to_boxes": np.full((4, 3, 1, 1), 0.01, np.float32),
        "grid": np.stack([x, y, 0 * x + 32, 0 * y + 32])[None],
        "flat": np.array([1, -1, CELLS]),
    }
    nodes = [
        ("AveragePool", ["x"], "cells", {"kernel_shape": [32, 32], "strides": [32, 32]}),
        ("Conv", ["cells", "to_scores", "bias"], "logits", {}),
        ("Sigmoid", ["logits"], "scores", {}),
        ("Conv", ["cells", "to_boxes"], "offsets", {}),
        ("Add", ["offsets", "grid"], "boxes", {}),
        ("Concat", ["boxes", "scores"], "joined", {"axis": 1}),
        ("Reshape", ["joined", "flat"], "table", {}),
        ("Transpose", ["table"], "y", {"perm": [0, 2, 1] if by_rows else [0, 1, 2]}),
    ]
    shape = (1, CELLS, 6) if by_rows else (1, 6, CELLS)
    return Path(save_model(path, nodes, {"y": shape}, weights, (1, 3, SIDE, SIDE)))


def write_photos(count=4):
    """In photos/, at twice the model's scale, with YOLO labels in labels/. The first holds nothing."""
    truths = []
    for folder in ("photos", "labels"):
        Path(folder).mkdir()
    for index in range(count):
        photo = np.full((384, 640, 3), 90, np.uint8)
        boxes = [(label, 64 * (index + 4 * label), 64 * (index + label)) for label in (0, 1) if index]
        for label, x, y in boxes:
            photo[y : y + 64, x : x + 64] = [(0, 0, 255), (0, 255, 0)][label]
        cv2.imwrite(f"photos/{index}.png", photo)
        lines = (f"{label} {(x + 32) / 640} {(y + 32) / 384} 0.1 {64 / 384}\n" for label, x, y in boxes)
        Path(f"labels/{index}.txt").write_text("".join(lines))
        truths.append(boxes)
    return truths
