"""One `aipp_op`: its values, and where each was written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ModelError
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.targets.aipp import fields
from preproc_guard.targets.aipp.syntax import ConfigEntry, parse
from preproc_guard.words import did_you_mean, quoted


class Extent(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


@dataclass(frozen=True, eq=False)
class Op:
    file: str
    line: int
    entries: tuple[ConfigEntry, ...]
    """As written, with unknown and repeated ones."""
    values: Mapping[str, fields.FieldValue]
    """Those that could be read."""

    def __getitem__(self, name: str) -> fields.FieldValue:
        if name in fields.MATRIX and name not in self.values:
            return (fields.YUV_TO_BGR if self.format == fields.YUV else fields.RGB_TO_YUV)[
                fields.MATRIX.index(name)
            ]
        return self.values.get(name, fields.FIELDS[name].default)

    def numbers(self, names: Sequence[str]) -> Array:
        return np.array([self[name] for name in names], np.float64)

    def extent(self, name: str) -> Extent:
        return Extent(*(max(int(self[f"{name}_{axis}"]), 0) for axis in "wh"))

    def changed(self, values: Mapping[str, fields.FieldValue]) -> "Op":
        return replace(self, values={**self.values, **values})

    @property
    def format(self) -> str:
        return str(self["input_format"])

    @property
    def is_dynamic(self) -> bool:
        return self["aipp_mode"] == "dynamic"

    @property
    def input(self) -> str:
        """The model's input that it feeds: a name, or else a rank."""
        return str(self["related_input_name"] or self["related_input_rank"])

    @property
    def padding(self) -> tuple[int, ...]:
        """Top, bottom, left, right."""
        return tuple(max(int(self[name]), 0) if self["padding"] else 0 for name in fields.PADDING)

    def source_size(self, model: Extent | None) -> Extent | None:
        """What the host must give. A size of 0 stands for the model's."""
        return _or_else(self.extent("src_image_size"), model)

    def kept_size(self, model: Extent | None) -> Extent | None:
        return _or_else(self.extent("crop_size"), model) if self["crop"] else self.source_size(model)

    def output_size(self, model: Extent | None) -> Extent | None:
        kept, (top, bottom, left, right) = self.kept_size(model), self.padding
        return kept and Extent(kept.width + left + right, kept.height + top + bottom)

    def constants(self, channels: int) -> tuple[Array, Array]:
        """What is subtracted from each channel, and what it is then multiplied by."""
        mean, least, factor = (
            self.numbers(fields.numbered(name, channels)) for name in ("mean_chn", "min_chn", "var_reci_chn")
        )
        return mean + least, factor

    def location(self, *names: str) -> str:
        """Of the first of these fields that is written, or else of the block."""
        lines = (entry.line for name in names for entry in self.entries if entry.name == name)
        return f"{self.file}:{next(lines, self.line)}"

    def finding(self, code: str, at: Sequence[str], *texts: str, **more: Any) -> Finding:
        """As `make_finding`, located at the first of the fields `at` that the file has."""
        return make_finding(code, *texts, **more, location=self.location(*at))


def read_ops(text: str, file: str) -> list[Op]:
    ops = []
    for block in parse(text, file):
        if block.name != "aipp_op":
            hint = did_you_mean(block.name, ["aipp_op"])
            raise ModelError(f"{file}:{block.line}: {quoted(block.name)} is no AIPP block. {hint}".rstrip())
        read = (
            (e.name, fields.FIELDS[e.name].read(e.text)) for e in block.entries if e.name in fields.FIELDS
        )
        values = {name: value for name, value in read if value is not None}
        ops.append(Op(file, block.line, block.entries, values))
    if not ops:
        raise ModelError(f"{file} holds no `aipp_op {{ ... }}`.")
    return ops


def choose_op(ops: Sequence[Op], input_name: str | None, model: Extent | None) -> Op:
    """By `related_input_name` or `related_input_rank`, or else the only one that fits the model."""
    if input_name is None:
        chosen = list(ops) if len(ops) == 1 else [op for op in ops if op.output_size(model) == model]
    else:
        chosen = [op for op in ops if op.input == input_name]
        # A rank says nothing of the input's name, which may be meant for the deployed side.
        if len(ops) == 1 and not ops[0]["related_input_name"] and not input_name.isdigit():
            chosen = list(ops)
    if len(chosen) != 1:
        inputs = ", ".join(quoted(op.input) for op in ops[:8])
        raise ModelError(
            f"{ops[0].file} has an `aipp_op` for input{'s' * (len(ops) > 1)} {inputs}. "
            "Pick exactly one with --input."
        )
    return chosen[0]


def _or_else(stated: Extent, model: Extent | None) -> Extent | None:
    if all(stated):
        return stated
    return model and Extent(stated.width or model.width, stated.height or model.height)
