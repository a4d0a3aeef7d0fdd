"""What a .rknn file says about its inputs and outputs, read without the toolkit.

The format is undocumented. A file is a header, one section, and a JSON trailer. The section holds a run of
length-prefixed strings: the custom string, the source format, the platform, the version, and a Python dict
that describes the inputs. Whatever is not found there is unknown, never guessed.
"""

import ast
import json
import math
import mmap
import os
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from preproc_guard.arrays import CHANNEL_COUNTS
from preproc_guard.errors import ModelError
from preproc_guard.expected_warnings import EXPECTED_WARNINGS_OFF
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.targets.rknn.stage import NpuStage

_HEADER = struct.Struct("<8sQQ")
_MAGIC = b"RKNN\0\0\0\0"
_SECTION_STARTS = (64, _HEADER.size)
_FIRST_MEASURED_FORMAT = 6
_DESCRIPTION_START = b"{'attrs':"
_LARGEST_DESCRIPTION = 1 << 20
_LARGEST_TRAILER = 1 << 24
_LONGEST_STRING = 4096
_MOST_CANDIDATES = 16


@dataclass(frozen=True)
class RknnInput:
    name: str
    shape: tuple[int, ...]
    layout: str
    mean: tuple[float, ...]
    """A lone value stands for every channel, here and in `std`."""
    std: tuple[float, ...]
    rgb2bgr: bool
    """Calibration images were turned to BGR. It changes nothing at inference."""
    calibrated_min: float | None
    """After normalising. None for a float model."""
    calibrated_max: float | None
    dynamic_shapes: tuple[tuple[int, ...], ...]
    quantized_type: str | None = None
    """Such as "int8". None for a float model, or where the file does not say."""

    @property
    def calibrated_range(self) -> tuple[float, float] | None:
        low, high = self.calibrated_min, self.calibrated_max
        return (low, high) if low is not None and high is not None and math.isfinite(high - low) else None

    @property
    def is_misread_nhwc(self) -> bool:
        """A channels-last image whose height the toolkit took for its channels."""
        return len(self.shape) == 4 and not self.is_image and self.shape[3] in CHANNEL_COUNTS

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 4 and self.shape[3 if self.layout == "nhwc" else 1] in CHANNEL_COUNTS


@dataclass(frozen=True)
class RknnModel:
    path: Path
    inputs: tuple[RknnInput, ...]
    """Empty where the file does not describe them."""
    platform: str | None = None
    toolkit_version: str | None = None
    custom_string: str | None = None
    is_encrypted: bool = False
    outputs: tuple[OutputTensor, ...] = ()
    dynamic_outputs: Mapping[str, tuple[tuple[int, ...], ...]] = field(default_factory=dict, compare=False)
    """By name: an output's shape for each of the inputs' `dynamic_shapes`."""

    @property
    def why_hidden(self) -> str:
        """For a file with no `inputs`."""
        if self.is_encrypted:
            return "It is encrypted."
        version = f" ({self.toolkit_version})" if self.toolkit_version else ""
        return f"It is from an older toolkit{version}, which does not store the mean and std readably."

    @property
    def takes_yuv(self) -> bool:
        return any(each.name.endswith("_uv_channel") for each in self.inputs)

    def image_input(self, name: str | None = None) -> RknnInput | None:
        """The named input, else the only one that takes an image. None where the inputs are unknown."""
        if not self.inputs:
            return None
        if name is None:
            fitting = [each for each in self.inputs if each.is_image] or list(self.inputs)
        else:
            fitting = [each for each in self.inputs if each.name == name]
        if len(fitting) == 1:
            return fitting[0]
        listing = ", ".join(f"{each.name} {list(each.shape)}" for each in self.inputs)
        problem = "several inputs that could take the image" if fitting else f"no input called {name}"
        raise ModelError(f"{self.path} has {problem}. Its inputs are {listing}.")

    def npu_stage(self, input_name: str | None = None) -> NpuStage | None:
        """None means unknown, as for an encrypted file."""
        if input_name is None:
            constants = {(each.mean, each.std) for each in self.inputs if each.is_image}
            if len(constants) == 1:
                return NpuStage(*constants.pop(), source=str(self.path))
        chosen = self.image_input(input_name)
        return NpuStage(chosen.mean, chosen.std, str(self.path)) if chosen else None


class _DamageError(Exception):
    """Completes the sentence "model.rknn is ..."."""


def starts_like_rknn(head: bytes) -> bool:
    return head.startswith((_MAGIC, b"CYPTRKNN"))


def read_rknn_file(path: str | os.PathLike[str]) -> RknnModel:
    path = Path(path)
    try:
        if not path.is_file():
            raise ModelError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
        if path.stat().st_size == 0:
            raise _DamageError("empty")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _parse(path, data)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _DamageError as damage:
        raise ModelError(f"{path} is {damage}. Copy or convert the model again.") from None


def _parse(path: Path, data: mmap.mmap) -> RknnModel:
    if data[:4] != _MAGIC[:4]:
        if data[4:8] == _MAGIC[:4]:  # An encrypted file starts with CYPTRKNN.
            return RknnModel(path, (), is_encrypted=True)
        raise ModelError(f"{path} is not a .rknn file: it does not start with RKNN.")
    trailer = _trailer(data)
    platforms, version = trailer.get("target_platform"), trailer.get("version")
    platform = platforms[0] if isinstance(platforms, list) and platforms else None
    found = _description(data)
    inputs = _inputs(found[1], _quantized_types(trailer)) if found else ()
    custom_string = _custom_string(data, found[0]) if found else None
    return RknnModel(
        path,
        inputs,
        platform=platform if isinstance(platform, str) else None,
        toolkit_version=version if isinstance(version, str) else None,
        custom_string=custom_string,
        outputs=_outputs(found[1], trailer) if found else _listed_outputs(trailer),
        dynamic_outputs=_dynamic_outputs(found[1]) if found else {},
    )


def _trailer(data: mmap.mmap) -> dict[str, Any]:
    """Also proves that the file is whole."""
    cut_short = _DamageError(f"cut short or damaged: its header promises more than its {len(data):,} bytes")
    if len(data) < _HEADER.size:
        raise cut_short
    magic, format_version, section_size = _HEADER.unpack(data[: _HEADER.size])
    if magic != _MAGIC or section_size == 0:
        raise _DamageError("damaged: its header makes no sense")
    starts = _SECTION_STARTS[:1] if format_version >= _FIRST_MEASURED_FORMAT else _SECTION_STARTS
    if starts[-1] + section_size + 8 >= len(data):
        raise cut_short
    for start in (each + section_size + 8 for each in starts):
        if data[start : start + 1] != b"{":
            continue
        length = int.from_bytes(data[start - 8 : start], "little")
        if start + length > len(data):
            raise cut_short
        try:
            trailer: dict[str, Any] = json.loads(
                data[start : start + min(length, _LARGEST_TRAILER)].rstrip(b"\0")
            )
        except (ValueError, RecursionError):
            continue
        return trailer
    if data.find(_DESCRIPTION_START, 0) >= 0 and format_version >= _FIRST_MEASURED_FORMAT:
        raise _DamageError("damaged: its last part cannot be read")
    return {}


def _description(data: mmap.mmap) -> tuple[int, dict[str, Any]] | None:
    """The dict of inputs, and the position of its length."""
    start = data.find(_DESCRIPTION_START, _HEADER.size)
    if start < 0:
        return None
    # A custom string may begin with the same characters.
    for _ in range(_MOST_CANDIDATES):
        length = int.from_bytes(data[start - 4 : start], "little")
        value = _literal(data[start : start + length]) if length <= _LARGEST_DESCRIPTION else None
        if isinstance(value, dict) and "quant_tab" in value:
            return start - 4, value
        start = data.find(_DESCRIPTION_START, start + 1)
        if start < 0:
            break
    raise _DamageError("damaged: the description of its inputs cannot be read")


class _SpellNonFinite(ast.NodeTransformer):
    """A calibrated range may hold `inf` or `nan`, which are not literals."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node


def _literal(text: bytes) -> Any:
    try:
        with EXPECTED_WARNINGS_OFF:
            return ast.literal_eval(_SpellNonFinite().visit(ast.parse(text.decode(), mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
        return None


def _quantized_types(trailer: dict[str, Any]) -> dict[str, str]:
    try:
        return {each["url"]: str(each["dtype"]["qnt_type"]) for each in trailer["norm_tensor"]}
    except (KeyError, TypeError):
        return {}


def _inputs(description: dict[str, Any], types: dict[str, str]) -> tuple[RknnInput, ...]:
    try:
        entries = [(name, entry) for name, entry in description["attrs"].items() if not entry["is_output"]]
        entries.sort(key=lambda item: int(item[1]["idx"]))
        return tuple(_input(name, entry, description, types.get(name)) for name, entry in entries)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise _DamageError("damaged: the description of its inputs makes no sense") from None


def _input(name: str, entry: dict[str, Any], description: dict[str, Any], kind: str | None) -> RknnInput:
    mean, std = _numbers(entry["mean"]), _numbers(entry["std"])
    if not mean or not std or not all(map(math.isfinite, mean + std)):
        raise ValueError(name)
    quantisation = description["quant_tab"].get(name, {})
    return RknnInput(
        name=str(name),
        shape=tuple(map(int, entry["shape"])),
        layout=str(entry["layout"]).lower(),
        mean=mean,
        std=std,
        rgb2bgr=bool(entry.get("rgb2bgr")),
        calibrated_min=min(_numbers(quantisation.get("min", [])), default=None),
        calibrated_max=max(_numbers(quantisation.get("max", [])), default=None),
        dynamic_shapes=tuple(
            tuple(map(int, shape)) for shape in description.get("dynamic_shapes", {}).get(name, ())
        ),
        quantized_type=kind or None,
    )


def _outputs(description: dict[str, Any], trailer: dict[str, Any]) -> tuple[OutputTensor, ...]:
    """None at all where they make no sense, since the inputs can be checked without them."""
    types, outputs = _quantized_types(trailer), []
    try:
        entries = [(name, entry) for name, entry in description["attrs"].items() if entry["is_output"]]
        for name, entry in sorted(entries, key=lambda item: int(item[1]["idx"])):
            stored = description["quant_tab"].get(name, {})
            ends = [*_numbers(stored.get("min", [])), *_numbers(stored.get("max", []))]
            span = (min(ends), max(ends)) if ends and all(map(math.isfinite, ends)) else None
            kind = types.get(name) or stored.get("dtype") or entry.get("dtype")
            outputs.append(OutputTensor(str(name), tuple(map(int, entry["shape"])), kind and str(kind), span))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return ()
    return tuple(outputs)


def _dynamic_outputs(description: dict[str, Any]) -> dict[str, tuple[tuple[int, ...], ...]]:
    try:
        listed = description.get("dynamic_shapes", {}).items()
        return {name: tuple(tuple(map(int, each)) for each in shapes) for name, shapes in listed}
    except (TypeError, ValueError, AttributeError, OverflowError):
        return {}


def _listed_outputs(trailer: dict[str, Any]) -> tuple[OutputTensor, ...]:
    """Toolkits up to 1.4 give only their shapes and types, after those of the inputs."""
    try:
        listed = trailer["norm_tensor"][trailer["input_num"] :]
        return tuple(
            OutputTensor(
                str(each["url"]), tuple(map(int, each["size"])), str(each["dtype"]["qnt_type"]) or None
            )
            for each in listed
            if all(other["size"][0] == 1 for other in listed)
        )
    except (KeyError, TypeError, ValueError, IndexError, OverflowError):
        return ()


def _numbers(values: object) -> tuple[float, ...]:
    if not isinstance(values, list | tuple):
        raise TypeError(values)
    return tuple(map(float, values))


def _custom_string(data: mmap.mmap, description_start: int) -> str | None:
    position, strings = description_start, []
    for _ in ("version", "platform", "source format", "custom string"):
        found = _string_before(data, position)
        if found is None:
            return None
        position = found[0]
        strings.append(found[1])
    return strings[-1] if "compiler version" in strings[0] else None


def _string_before(data: mmap.mmap, end: int) -> tuple[int, str] | None:
    """A string is a 4-byte length, its text, and zeros up to the next multiple of 4."""
    for start in range(end - 8, max(end - _LONGEST_STRING, 0), -4):
        length = int.from_bytes(data[start : start + 4], "little")
        if start + 4 + (length // 4 + 1) * 4 == end and data[start + 4 + length] == 0:
            return start, data[start + 4 : start + 4 + length].decode(errors="replace")
    return None
