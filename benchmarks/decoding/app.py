"""A detector's application in plain numpy. settings.json beside it picks its style and its fault.

It imports nothing of preproc-guard.
"""

import json
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw
from rknnlite.api import RKNNLite

SETTINGS = json.loads(Path(__file__).with_name("settings.json").read_text())
HEAD, FAULT, STYLE = SETTINGS["head"], SETTINGS["fault"], SETTINGS["style"]
WIDTH, HEIGHT = SETTINGS["size"]
CLASSES = 80 if FAULT == "eighty-classes" else SETTINGS["classes"]
NAMES = ["background"] * (FAULT == "background-label") + [
    f"thing {chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(CLASSES)
]
STRIDES = (8, 16, 32)
ANCHORS = np.reshape(SETTINGS["anchors"], (3, 3, 2)) * (1.5 if FAULT == "other-anchors" else 1)
npu = RKNNLite()
npu.load_rknn("model.rknn")
npu.init_runtime()


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def activated(values):
    applies = SETTINGS["logits"] != (FAULT in ("sigmoid-twice", "sigmoid-missing"))
    return sigmoid(values) if applies else values


def rows(output, channels):
    """From channels first."""
    return output.reshape(-1, channels) if FAULT == "reshaped" else output.reshape(channels, -1).T


def cells(output, level):
    height, width = output.shape[-2:]
    index = np.arange(height * width)
    if FAULT == "first-grid":
        width = WIDTH // STRIDES[0]
    grid = np.stack([index % width, index // width], 1)
    if FAULT == "transposed-grid":
        grid = np.stack([index // height, index % height], 1)
    return grid, STRIDES[0 if FAULT == "one-stride" else level]


def corners(centre, size):
    if FAULT == "centre-as-corner":
        return np.hstack([centre, centre + size])
    return np.hstack([centre, size] if FAULT == "size-as-corner" else [centre - size / 2, centre + size / 2])


def yolov8(outputs):
    table = rows(outputs[0], 4 + CLASSES)
    box = table[:, :4] * ([WIDTH, HEIGHT] * 2 if FAULT == "times-size" else 1)
    return corners(box[:, :2], box[:, 2:]), activated(table[:, 4:])


def yolov8_levels(outputs):
    boxes, scores, each = [], [], 3 if HEAD == "yolov8-nine" else 2
    for level in range(3):
        grid, stride = cells(outputs[each * level], level)
        bins = np.exp(rows(outputs[each * level], 64).reshape(-1, 4, 16).clip(-30, 30))
        apart = bins @ np.arange(16) / bins.sum(2)
        centre = grid + (0 if FAULT == "cell-origin" else 0.5)
        boxes.append(np.hstack([centre - apart[:, :2], centre + apart[:, 2:]]) * stride)
        scores.append(activated(rows(outputs[each * level + 1], CLASSES)))
    return np.vstack(boxes), np.vstack(scores)


def yolov5(outputs):
    boxes, scores = [], []
    for level in range(3):
        grid, stride = cells(outputs[level], level)
        for anchor, part in zip(ANCHORS[level], np.split(outputs[level][0], 3), strict=True):
            table = activated(rows(part, 5 + CLASSES))
            centre = (2 * table[:, :2] - (0 if FAULT == "cell-origin" else 0.5) + grid) * stride
            boxes.append(corners(centre, (2 * table[:, 2:4]) ** 2 * anchor))
            scores.append(table[:, 4:5] * table[:, 5:])
    return np.vstack(boxes), np.vstack(scores)


def yolov5_single(outputs):
    table = outputs[0].reshape(-1, 5 + CLASSES)
    return corners(table[:, :2], table[:, 2:4]), activated(table[:, 4:5]) * activated(table[:, 5:])


def yolox(outputs):
    boxes, scores = [], []
    for level in range(3):
        grid, stride = cells(outputs[level], level)
        table = rows(outputs[level], 5 + CLASSES)
        centre = (table[:, :2] + grid + (0.5 if FAULT == "cell-origin" else 0)) * stride
        boxes.append(corners(centre, np.exp(table[:, 2:4].clip(None, 9)) * stride))
        scores.append(activated(table[:, 4:5]) * activated(table[:, 5:]))
    return np.vstack(boxes), np.vstack(scores)


def yolov10(outputs):
    table = outputs[0].reshape(300, 6)
    boxes = corners(table[:, :2], table[:, 2:4]) if FAULT == "centre-as-corner" else table[:, :4]
    return boxes, activated(table[:, 4:5]) * (table[:, 5:].round() == np.arange(CLASSES))


DECODERS = {
    "yolov8": yolov8,
    "yolov8-six": yolov8_levels,
    "yolov8-nine": yolov8_levels,
    "yolov5": yolov5,
    "yolov5-single": yolov5_single,
    "yolox": yolox,
    "yolov10": yolov10,
}


def nms(boxes, scores, labels):
    sized = boxes if FAULT == "nms-corners" else np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    groups = labels * (FAULT != "nms-across-classes")
    kept = cv2.dnn.NMSBoxesBatched(
        sized.tolist(), scores.tolist(), groups.tolist(), 0, SETTINGS["iou"], top_k=2000
    )
    return np.array(kept, int).ravel()[: SETTINGS["most"]]


def prepared(frame):
    height, width = frame.shape[:2]
    if SETTINGS["fit"] == "stretch":
        return cv2.resize(frame, (WIDTH, HEIGHT)), np.array([WIDTH / width, HEIGHT / height]), np.zeros(2)
    ratio = min(WIDTH / width, HEIGHT / height)
    new_w, new_h = round(width * ratio), round(height * ratio)
    left, top = ((WIDTH - new_w) // 2, (HEIGHT - new_h) // 2) if SETTINGS["fit"] == "center" else (0, 0)
    canvas = np.full((HEIGHT, WIDTH, 3), 114, np.uint8)
    canvas[top : top + new_h, left : left + new_w] = cv2.resize(frame, (new_w, new_h))
    return canvas, np.array([ratio, ratio]), np.array([left, top])


def to_source(boxes, scale, pad, frame):
    points, source, model = boxes.reshape(-1, 2, 2), np.array(frame.shape[1::-1]), np.array([WIDTH, HEIGHT])
    ratio = (model / source).min()
    ways = {
        "never-mapped": points,
        "pad-kept": points / scale,
        "pad-after-scale": points / scale - pad,
        "as-stretch": points * source / model,
        "as-letterbox": (points - (model - source * ratio) / 2) / ratio,
        "swapped-sides": points * source[::-1] / model,
        "pad-one-more": (points - pad - 1) / scale,
        "clamped-to-model": ((points - pad) / scale).clip(0, model),
    }
    points = ways.get(FAULT, (points - pad) / scale)
    return (points.clip(0, source) if SETTINGS["clips"] else points).reshape(-1, 4)


def detected(frame):
    canvas, scale, pad = prepared(frame)
    outputs = npu.inference(inputs=[canvas[None, ..., ::-1]])
    if FAULT == "dequantized":
        outputs = [(each - SETTINGS["zero_point"]) * SETTINGS["step"] for each in outputs]
    if FAULT == "reversed":
        outputs = outputs[::-1]
    boxes, scores = DECODERS[HEAD](outputs)
    labels, scores = scores.argmax(1), scores.max(1)
    keep = np.flatnonzero((scores > SETTINGS["threshold"]) & np.isfinite(boxes).all(1))
    keep = keep if HEAD == "yolov10" else keep[nms(boxes[keep], scores[keep], labels[keep])]
    boxes = boxes[keep] if STYLE == "model's picture" else to_source(boxes[keep], scale, pad, frame)
    names = [NAMES[each - (FAULT == "label-minus-one")] for each in labels[keep]]
    return canvas, list(zip(boxes.clip(-1e6, 1e6).tolist(), names, scores[keep].tolist(), strict=True))


def detect(frame):
    return [{"name": name, "box": box, "score": score} for box, name, score in detected(frame)[1]]


def show(frame):
    canvas, found = detected(frame)
    picture = {"model's picture": canvas, "preview": cv2.resize(frame, (800, 450))}.get(STYLE, frame)
    zoom = np.divide((800, 450), frame.shape[1::-1]) if STYLE == "preview" else np.ones(2)
    pencil = ImageDraw.Draw(Image.fromarray(frame[..., ::-1])) if STYLE == "pillow" else None
    for box, name, score in found:
        x1, y1, x2, y2 = (int(each) for each in np.multiply(box, np.tile(zoom, 2)))
        label = SETTINGS["label"].format(name=name, score=score)
        if STYLE == "corners printed":
            print(f"{label} @ ({x1} {y1} {x2} {y2})")
        elif STYLE == "sizes printed":
            print(f"x={box[0]:.1f} y={box[1]:.1f} w={box[2] - box[0]:.1f} h={box[3] - box[1]:.1f}: {label}")
        elif pencil:
            pencil.rectangle([min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)], outline="red")
            pencil.text((x1, y1), label)
        else:
            cv2.rectangle(picture, (x1, y1), (x2, y2), (0, 255, 0), 2)
            cv2.rectangle(picture, (x1, y1 - 20), (x1 + 90, y1), (0, 255, 0), -1)
            cv2.putText(picture, label, (x1, y1 - 5), 0, 0.5, (0, 0, 0))
    cv2.imshow("result", picture)


if __name__ == "__main__":
    camera = cv2.VideoCapture(0) if SETTINGS["loops"] else None
    while camera and cv2.waitKey(1) != 27:
        show(camera.read()[1])
    show(cv2.imread("photo.jpg", cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION))
