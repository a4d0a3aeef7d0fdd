"""The inputs and outputs of a model file, where they can be read. Outputs shape the dummy results."""

from __future__ import annotations

import ast
import mmap
import re
from typing import Any

_DESCRIPTION_START = b"{'attrs':"


def rknn_outputs(path: str) -> list[list[int]]:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start = data.find(_DESCRIPTION_START)
            if start < 4:
                return []
            text = data[start : start + int.from_bytes(data[start - 4 : start], "little")].decode()
        tensors = ast.literal_eval(re.sub(r"\b(inf|nan)\b", "0", text))["attrs"].values()
        outputs = sorted((each for each in tensors if each["is_output"]), key=lambda each: each["idx"])
        return [list(each["shape"]) for each in outputs]
    except (OSError, ValueError, SyntaxError, KeyError, TypeError, AttributeError):
        return []


def onnx_tensors(model: Any) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """The shapes of the inputs and of the outputs, by name. A free axis is 0."""
    try:
        import onnx

        graph = (model if hasattr(model, "graph") else onnx.load(model, load_external_data=False)).graph
    except Exception:  # The script's environment may lack onnx, or the file. Neither stops a check.
        return {}, {}
    weights = {each.name for each in graph.initializer}
    return _shapes(each for each in graph.input if each.name not in weights), _shapes(graph.output)


def _shapes(values: Any) -> dict[str, list[int]]:
    return {each.name: [axis.dim_value for axis in each.type.tensor_type.shape.dim] for each in values}
