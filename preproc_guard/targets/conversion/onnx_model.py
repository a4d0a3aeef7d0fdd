"""The source model in onnxruntime."""

from collections.abc import Mapping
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

    def __init__(
        self, path: Path, input_name: str | None = None, given: Mapping[str, Array] | None = None
    ) -> None:
        """`given` holds values for inputs other than the image."""
        self.path = path
        self._session = _open(path)
        self.notes: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._inputs = {each.name: each for each in self._session.get_inputs()}
        self._given = dict(given or {})
        for name in {input_name, *self._given} - {None, *self._inputs}:
            raise ModelError(f"{path} has no input called {name}. It has: {', '.join(self._inputs)}.")
        images = [
            name
            for name, each in self._inputs.items()
            if len(each.shape or [0] * 4) == 4 and name not in self._given
        ]
        fitting = [input_name] if input_name else images or list(self._inputs)
        if len(fitting) != 1:
            raise ModelError(
                f"{path} has {len(fitting)} inputs that could take the image: {', '.join(fitting)}. "
                "Pick one with --input."
            )
        self.input: str = fitting[0]
        image = self._inputs[self.input]
        if image.type not in _INPUT_TYPES:
            raise ModelError(f"{path} takes {image.type}, which is no type for an image.")
        self._type = _INPUT_TYPES[image.type]
        self._dims = [
            size if isinstance(size, int) and size > 0 else None for size in image.shape or [None] * 4
        ]
        self.others: dict[str, Array] = {}
        """The values of the other inputs, once the layout is settled."""
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        for each in self._session.get_outputs():
            if not each.type.startswith("tensor(") or each.type == "tensor(string)":
                raise ModelError(f"{path} gives {each.name} as {each.type}, which is no array of numbers.")

    @property
    def assumed(self) -> dict[str, Array]:
        return {name: values for name, values in self.others.items() if name not in self._given}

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
        self.others = {
            name: self._other(each, shape) for name, each in self._inputs.items() if name != self.input
        }

    def _other(self, stated: Any, image: Shape) -> Array:
        """Unless it is given, what its name suggests for an image that is not rescaled."""
        name, kind = stated.name.lower(), stated.type.removeprefix("tensor(").removesuffix(")")
        dtype = {"float": "float32", "double": "float64"}.get(kind, kind)
        dims = [size if isinstance(size, int) and size > 0 else None for size in stated.shape]
        free = (1, image.height, image.width) if "mask" in name and len(dims) == 3 else (1,) * len(dims)
        shape = [size or other for size, other in zip(dims, free, strict=True)]
        values = self._given.get(stated.name)
        if values is None:
            is_size = shape[-1:] == [2] and ("shape" in name or "size" in name)
            values = np.array(image[:2] if is_size else "scale" in name or "mask" in name)
        elif values.ndim == len(dims) and None in dims:
            shape = [size or other for size, other in zip(dims, values.shape, strict=True)]
        try:
            fitted = (
                values.reshape(shape) if values.size == np.prod(shape) else np.broadcast_to(values, shape)
            )
            return np.array(fitted, dtype, order="C")
        except (TypeError, ValueError):
            raise ModelError(
                f"{self.path} takes {dims_words(stated.name, dims)} as {kind}, "
                f"and was given the shape {list(values.shape)}."
            ) from None

    def run(self, tensor: Array) -> list[Array]:
        """`tensor` is height x width x channels. The outputs are for a batch of one."""
        if self._type is np.uint8:
            tensor = np.rint(tensor).clip(0, 255)
        image = tensor.transpose(2, 0, 1) if self.layout == "nchw" else tensor
        batch = self._dims[0] or 1
        feed = np.ascontiguousarray(np.broadcast_to(image, (batch, *image.shape)), self._type)
        try:
            outputs = self._session.run(None, {**self.others, self.input: feed})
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
