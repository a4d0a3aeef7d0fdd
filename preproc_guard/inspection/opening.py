"""Telling a file's kind from its content, and handing it to the reader for that kind."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.errors import PreprocGuardError
from preproc_guard.inspection.aipp_file import AippFile
from preproc_guard.inspection.base import Inspected
from preproc_guard.inspection.log import RuntimeLog
from preproc_guard.inspection.model import ModelFile
from preproc_guard.inspection.onnx_file import OnnxFile, starts_like_onnx
from preproc_guard.targets.aipp.syntax import looks_like_aipp
from preproc_guard.targets.rknn.model_file import read_rknn_file, starts_like_rknn
from preproc_guard.targets.rknn.runtime_log import parse_log
from preproc_guard.text import decode_text

_LARGEST_READ_MIB = 64
_HEAD = 8
_NO_KIND = "neither a .rknn file nor a log with a tensor in it, nor an ONNX model or an AIPP config"


def open_file(given: str) -> Inspected | OnnxFile | AippFile:
    """`-` is standard input."""
    label = "standard input" if given == "-" else given
    try:
        if given != "-" and (model := _model_on_disk(given)):
            return model
        data = _read(given, label)
    except (OSError, ValueError) as error:
        raise PreprocGuardError(
            f"Cannot read {label}: {getattr(error, 'strerror', None) or error}."
        ) from error
    if starts_like_rknn(data):
        return _piped_model(data, label)
    if starts_like_onnx(data):
        return OnnxFile(label, data)
    text = decode_text(data)
    if looks_like_aipp(text):
        return AippFile(label, text.rstrip("\0"))
    if tensors := parse_log(text):
        return RuntimeLog(label, tensors)
    raise PreprocGuardError(
        f"{label} is {_NO_KIND if data.strip() else 'empty'}. "
        "A log needs a line such as: index=0, dims=[1, 224, 224, 3], type=INT8, zp=-14, scale=0.018658"
    )


def _model_on_disk(given: str) -> ModelFile | OnnxFile | None:
    """A pipe can be read only once, so it is not looked into."""
    path = Path(given)
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head, suffix = file.read(_HEAD), path.suffix.lower()
    if starts_like_onnx(head) or (suffix == ".onnx" and not starts_like_rknn(head)):
        return OnnxFile(given, path)
    return ModelFile(read_rknn_file(given)) if suffix == ".rknn" or starts_like_rknn(head) else None


def _read(given: str, label: str) -> bytes:
    limit = _LARGEST_READ_MIB << 20
    if given == "-":
        data = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    else:
        with Path(given).open("rb") as file:
            data = file.read(limit + 1)
    if len(data) > limit:
        raise PreprocGuardError(
            f"{label} is larger than {_LARGEST_READ_MIB} MiB. Give a model by path, or a log's start."
        )
    return data


def _piped_model(data: bytes, label: str) -> ModelFile:
    with TemporaryDirectory(prefix="preproc-guard-") as folder:
        path = Path(folder, "piped.rknn")
        path.write_bytes(data)
        try:
            return ModelFile(replace(read_rknn_file(path), path=Path(label)))
        except PreprocGuardError as error:
            raise PreprocGuardError(str(error).replace(str(path), label)) from None
