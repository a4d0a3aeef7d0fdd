"""Small ONNX models, and a deployment written with OpenCV and Pillow whose every step can be made wrong."""

import cv2
import numpy as np
from PIL import Image

from preproc_guard.api.arguments import Arguments
from preproc_guard.impact.measuring import measure_impact
from preproc_guard.impact.study import Settings

SIDE = 60
MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])


def pixels(path, fit="letterbox", resizer="pillow", pad=114, corner=False, shorter=68, **faults):
    if faults.get("exif"):
        image = cv2.imread(str(path))[:, :, ::-1]
    else:
        image = np.asarray(Image.open(path).convert("RGB"))
    image = image[:, ::-1] if faults.get("flip") else image
    image = np.rot90(image) if faults.get("turn") else image
    image = np.ascontiguousarray(image[:, :, ::-1] if faults.get("bgr") else image)
    height, width, _ = image.shape
    scale = shorter / min(height, width) if fit == "crop" else SIDE / max(height, width)
    size = (SIDE, SIDE) if fit == "stretch" else (round(width * scale), round(height * scale))
    if resizer == "pillow":
        image = np.asarray(Image.fromarray(image).resize(size, Image.BILINEAR))
    elif resizer == "fx":
        image = cv2.resize(image, None, fx=scale, fy=scale)
    else:
        image = cv2.resize(image, size)
    top, left = (0 if corner else abs(SIDE - side) // 2 for side in image.shape[:2])
    if fit == "crop":
        image = image[top : top + SIDE, left : left + SIDE]
    else:
        canvas = np.full((SIDE, SIDE, 3), pad, np.uint8)
        canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
        image = canvas
    return np.ascontiguousarray(faults.get("then", lambda same: same)(image))[None]


def tensor(path, mean=MEAN, std=STD, **steps):
    return ((pixels(path, **steps).astype(np.float32) - mean) / std).transpose(0, 3, 1, 2)


def save_model(path, nodes, outputs, weights=None, shape=(1, 3, SIDE, SIDE), **saving):
    """`nodes` are (operator, inputs, output, attributes). The input is called x."""
    import onnx
    from onnx import helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node(op, inputs, [output], **attributes) for op, inputs, output, attributes in nodes],
        "model",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, dims) for name, dims in outputs.items()],
        [numpy_helper.from_array(value, name) for name, value in (weights or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, str(path), **saving)
    return path


def colour_classifier(path, nhwc=False, batch=1, **saving):
    """Its class is the strongest colour: red, green or blue."""
    nodes = [
        ("Transpose", ["x"], "planes", {"perm": [0, 3, 1, 2]}) if nhwc else ("Identity", ["x"], "planes", {}),
        ("Conv", ["planes", "w"], "mixed", {}),
        ("GlobalAveragePool", ["mixed"], "pooled", {}),
        ("Flatten", ["pooled"], "scores", {}),
    ]
    weights = {"w": np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1)}
    shape = (batch, SIDE, SIDE, 3) if nhwc else (batch, 3, SIDE, SIDE)
    return save_model(path, nodes, {"scores": (batch, 3)}, weights, shape, **saving)


def measure(onnx, images, faults=None, *, right=None, mean=MEAN, std=STD, sides=None, **settings):
    right = right or {}
    arguments = {
        "train": lambda path: tensor(path, **right),
        "deploy": lambda path: pixels(path, **{**right, **(faults or {})}),
        "mean_values": list(map(float, mean)),
        "std_values": list(map(float, std)),
        "images": images,
        **(sides or {}),
    }
    settings = Settings(onnx, **{"simulator": False, **settings})
    return measure_impact(Arguments(**arguments), settings)


def rows_of(report):
    return {row.code or row.kind: row for row in report.rows}
