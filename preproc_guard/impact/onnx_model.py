"""The source model in onnxruntime."""

from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import ModelError
from preproc_guard.spec.model import Layout
from preproc_guard.targets.conversion.source_input import WantedInput, dims_words

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
_ONLY_FATAL = 4


class OnnxModel:
    layout: Layout = "nchw"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._session = _open(path)
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            names = ", ".join(each.name for each in inputs) or "none"
            raise ModelError(
                f"{path} has {len(inputs)} inputs ({names}), and photos fill exactly one. "
                "Export it with the others as constants."
            )
        self.input: str = inputs[0].name
        if inputs[0].type not in _INPUT_TYPES:
            raise ModelError(f"{path} takes {inputs[0].type}, which is no type for an image.")
        self._type = _INPUT_TYPES[inputs[0].type]
        sizes = inputs[0].shape or [None] * 4
        self._dims = [size if isinstance(size, int) and size > 0 else None for size in sizes]
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        for each in self._session.get_outputs():
            if not each.type.startswith("tensor(") or each.type == "tensor(string)":
                raise ModelError(f"{path} gives {each.name} as {each.type}, which is no array of numbers.")

    def settle_layout(self, shape: Shape, likely: Layout) -> None:
        """`likely` decides only where the model's own sizes allow both layouts."""
        wanted = WantedInput(*shape, likely, None)
        layouts: tuple[Layout, ...] = (likely, "nchw", "nhwc")
        fitting = [layout for layout in layouts if wanted.fits(self._dims, layout)]
        if not fitting:
            raise ModelError(
                f"{self.path} takes {dims_words(self.input, self._dims)}, but the training side makes "
                "an image "
                f"{shape.height} high and {shape.width} wide, with {shape.channels} channel(s). "
                "Is it the right model?"
            )
        self.layout = fitting[0]

    def run(self, tensor: Array) -> list[Array]:
        """`tensor` is height x width x channels. The outputs are for a batch of one."""
        if self._type is np.uint8:
            tensor = np.rint(tensor).clip(0, 255)
        image = tensor.transpose(2, 0, 1) if self.layout == "nchw" else tensor
        batch = self._dims[0] or 1
        feed = np.ascontiguousarray(np.broadcast_to(image, (batch, *image.shape)), self._type)
        try:
            outputs = self._session.run(None, {self.input: feed})
        except Exception as error:  # onnxruntime's errors share no other base.
            raise ModelError(f"onnxruntime cannot run {self.path}: {_cause(error)}") from None
        return [each[:1] if each.shape[:1] == (batch,) else each for each in outputs]


def _open(path: Path) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise ModelError(
            "This needs onnxruntime. Install it with: pip install 'preproc-guard[onnx]'"
        ) from None
    if not path.is_file():
        raise ModelError(f"There is no file {path}.")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL
    # Idle threads would otherwise take the cores from the sides and the simulator.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise ModelError(
            f"Cannot load {path}. It is damaged, is not ONNX, or lacks the file with its external weights.\n"
            f"onnxruntime says: {_cause(error)}"
        ) from None


def _cause(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())
