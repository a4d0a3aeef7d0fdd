"""Other libraries' resizers, behind one signature: (uint8 HWC, width, height) -> uint8 HWC."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]


def _opencv(flag: int, image: Array, width: int, height: int) -> Array:
    return cv2.resize(image, (width, height), interpolation=flag).reshape(height, width, -1)


def _to_pil(image: Array) -> Image.Image:
    return Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)


def _pillow(kernel: Image.Resampling, image: Array, width: int, height: int) -> Array:
    return np.array(_to_pil(image).resize((width, height), kernel)).reshape(height, width, -1)


def _torchvision(image: Array, width: int, height: int) -> Array:
    from torchvision import transforms

    return np.array(transforms.Resize((height, width))(_to_pil(image))).reshape(height, width, -1)


def _to_batch(image: Array) -> Array:
    return np.ascontiguousarray(image.transpose(2, 0, 1)[None], dtype=np.float32)


def _from_batch(batch: Array) -> Array:
    return np.asarray(batch[0].transpose(1, 2, 0).round().clip(0, 255), dtype=np.uint8)


def _torch(image: Array, width: int, height: int, **options: Any) -> Array:
    import torch

    batch = torch.from_numpy(_to_batch(image))
    return _from_batch(torch.nn.functional.interpolate(batch, (height, width), **options).numpy())


@cache
def _onnx_session(grid: str) -> Any:
    import onnxruntime
    from onnx import TensorProto, helper

    node = helper.make_node(
        "Resize", ["x", "", "", "sizes"], ["y"], mode="linear", coordinate_transformation_mode=grid
    )
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, "c", "h", "w"]),
        helper.make_tensor_value_info("sizes", TensorProto.INT64, [4]),
    ]
    outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)]
    graph = helper.make_graph([node], "resize", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _onnx(grid: str, image: Array, width: int, height: int) -> Array:
    sizes = np.array([1, image.shape[2], height, width], np.int64)
    return _from_batch(_onnx_session(grid).run(None, {"x": _to_batch(image), "sizes": sizes})[0])


def bilinear_as_in_c(image: Array, width: int, height: int) -> Array:
    """The loop that C demos write: sample at `i * scale`, and truncate the result."""

    def taps(source: int, target: int) -> tuple[Array, Array, Array]:
        position = np.arange(target) * (source / target)
        low = position.astype(int)
        return low, np.minimum(low + 1, source - 1), position - low

    top, bottom, down = taps(image.shape[0], height)
    left, right, across = taps(image.shape[1], width)
    upper, lower = image[top].astype(np.float32), image[bottom].astype(np.float32)
    rows = upper + (lower - upper) * down[:, None, None].astype(np.float32)
    mixed = rows[:, left] + (rows[:, right] - rows[:, left]) * across[:, None].astype(np.float32)
    return np.asarray(mixed, dtype=np.uint8)


# Each algorithm, with the implementations of it that differ only by rounding noise.
ALGORITHMS: dict[str, dict[str, Callable[[Array, int, int], Array]]] = {
    "linear": {
        "opencv-linear": partial(_opencv, cv2.INTER_LINEAR),
        "opencv-linear-exact": partial(_opencv, cv2.INTER_LINEAR_EXACT),
        "torch-bilinear": partial(_torch, mode="bilinear"),
        "onnx-half-pixel": partial(_onnx, "half_pixel"),
    },
    "antialiased-linear": {
        "pillow-bilinear": partial(_pillow, Image.Resampling.BILINEAR),
        "torchvision-resize": _torchvision,
        "torch-bilinear-antialias": partial(_torch, mode="bilinear", antialias=True),
    },
    "cubic": {
        "opencv-cubic": partial(_opencv, cv2.INTER_CUBIC),
        "torch-bicubic": partial(_torch, mode="bicubic"),
    },
    "antialiased-cubic": {"pillow-bicubic": partial(_pillow, Image.Resampling.BICUBIC)},
    "lanczos": {"opencv-lanczos": partial(_opencv, cv2.INTER_LANCZOS4)},
    "antialiased-lanczos": {"pillow-lanczos": partial(_pillow, Image.Resampling.LANCZOS)},
    "area": {"opencv-area": partial(_opencv, cv2.INTER_AREA)},
    "nearest": {"opencv-nearest": partial(_opencv, cv2.INTER_NEAREST)},
    "centred-nearest": {"pillow-nearest": partial(_pillow, Image.Resampling.NEAREST)},
    "align-corners": {
        "torch-align-corners": partial(_torch, mode="bilinear", align_corners=True),
        "onnx-align-corners": partial(_onnx, "align_corners"),
    },
    "asymmetric": {
        "onnx-asymmetric": partial(_onnx, "asymmetric"),
        "c-bilinear": bilinear_as_in_c,
    },
}
RESIZERS = {name: resize for group in ALGORITHMS.values() for name, resize in group.items()}
ALGORITHM_OF = {name: algorithm for algorithm, group in ALGORITHMS.items() for name in group}
