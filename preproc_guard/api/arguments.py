"""The arguments of `check`, and validating them. Messages name them by their flags."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from pydantic import ValidationError

from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.catalogue import warn_of_unknown_codes
from preproc_guard.pixels.images import MAX_IMAGE_PIXELS
from preproc_guard.probes.probe import SourceSize
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.fields import MAX_MODEL_SIDE, Size
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import CheckSettings, Layout, Spec
from preproc_guard.targets.rknn.stage import NpuStage

if TYPE_CHECKING:
    from preproc_guard.sides.base import Takes
    from preproc_guard.sides.resolve import SideLike

_Choice = TypeVar("_Choice", bound=str)
SourceSizes = str | tuple[int, int] | Sequence[str | tuple[int, int]]
FilePath = str | PathLike[str]
_SMALLEST_SOURCE = 8


@dataclass(frozen=True)
class Arguments:
    """Those of `preproc_guard.check` that say what the sides are, and how to judge them."""

    spec: FilePath | Preprocessor | None = None
    train: SideLike | None = None
    deploy: SideLike | None = None
    train_takes: Takes | None = None
    deploy_takes: Takes | None = None
    rknn: FilePath | None = None
    aipp: FilePath | None = None
    convert: str | None = None
    model: str | None = None
    input: str | None = None
    mean_values: Sequence[float] | None = None
    std_values: Sequence[float] | None = None
    data_format: Layout | None = None
    dump_dtype: str | None = None
    dump_size: str | None = None
    dump_stride: int | str | None = None
    dump_image_order: str | None = None
    images: FilePath | Iterable[FilePath] | None = None
    source_size: SourceSizes | None = None
    allow: str | Iterable[str] = ()
    strict: bool | None = None
    tolerance: float | None = None
    train_python: FilePath | None = None
    deploy_python: FilePath | None = None
    outputs: bool = False
    onnx: FilePath | None = None
    sysroot: FilePath | None = None

    def load_spec(self) -> Spec | None:
        if self.spec is None and (self.train is None or self.deploy is None):
            raise PreprocGuardError("Give a spec, or both --train and --deploy.")
        if self.spec is None or isinstance(self.spec, Preprocessor):
            return self.spec.spec if self.spec else None
        return load_spec(self.spec if isinstance(self.spec, str) else Path(self.spec))

    def refuse_beside(self, flag: str, fields: Iterable[str]) -> None:
        for name in fields:
            if getattr(self, name) is not None:
                raise PreprocGuardError(f"--{name.replace('_', '-')} does not go with {flag}.")

    @property
    def image_paths(self) -> Iterable[FilePath]:
        return [self.images] if isinstance(self.images, str | PathLike) else self.images or ()


def one_of(value: _Choice | None, choices: Sequence[str], flag: str) -> _Choice | None:
    if value is not None and value not in choices:
        raise PreprocGuardError(f"{flag} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def merged_settings(
    spec: Spec | None, allow: str | Iterable[str], strict: bool | None, tolerance: float | None
) -> CheckSettings:
    stated = spec.check if spec else CheckSettings()
    try:
        settings = CheckSettings(
            allow=(*stated.allow, *([allow] if isinstance(allow, str) else allow)),
            strict=stated.strict if strict is None else strict,
            tolerance=stated.tolerance if tolerance is None else tolerance,
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise PreprocGuardError(f"--{first['loc'][0]} {first['msg'].removeprefix('Input ')}.") from None
    warn_of_unknown_codes(settings.allow)
    return settings


def parse_source_size(given: str | tuple[int, int], flag: str = "--source-size") -> SourceSize:
    text = given if isinstance(given, str) else "x".join(map(str, given))
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX*\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text)
    if not match:
        raise PreprocGuardError(f"{flag} must be WIDTHxHEIGHT, such as 1920x1080, not {text!r}.")
    size = SourceSize(int(match[1]), int(match[2]))
    if min(size) < _SMALLEST_SOURCE or size.width * size.height > MAX_IMAGE_PIXELS:
        raise PreprocGuardError(
            f"{flag} {size} is out of range: each side needs {_SMALLEST_SOURCE} pixels, "
            f"and the limit is {MAX_IMAGE_PIXELS:,} in all."
        )
    return size


def parse_source_sizes(given: SourceSizes | None) -> tuple[SourceSize, ...]:
    """One size or several, as a list or with commas between them."""
    if given is None:
        return ()
    if isinstance(given, str):
        return tuple(dict.fromkeys(map(parse_source_size, given.split(","))))
    if all(isinstance(each, Real) for each in given):
        return (parse_source_size("x".join(map(str, given))),)
    sizes: Iterable[Any] = given
    return tuple(dict.fromkeys(size for each in sizes for size in parse_source_sizes(each)))


def parse_model_size(given: str) -> Size:
    size = parse_source_size(given, "--size")
    if max(size) > MAX_MODEL_SIDE:
        raise PreprocGuardError(f"--size {size} is out of range: a side has at most {MAX_MODEL_SIDE} pixels.")
    return Size(height=size.height, width=size.width)


def flag_constants(mean: Sequence[float] | None, std: Sequence[float] | None) -> NpuStage | None:
    """One that is left out takes the toolkit's default."""
    if mean is None and std is None:
        return None
    means, stds = _numbers(mean, 0.0, "--mean-values"), _numbers(std, 1.0, "--std-values")
    if 0 in stds:
        raise PreprocGuardError(
            "--std-values holds a 0, and pixels are divided by it. Write 1 for no scaling."
        )
    if len({len(means), len(stds)} - {1}) > 1:
        raise PreprocGuardError(f"--mean-values has {len(means)} numbers, but --std-values has {len(stds)}.")
    return NpuStage(means, stds, "--mean-values and --std-values")


def _numbers(given: Sequence[float] | None, default: float, flag: str) -> tuple[float, ...]:
    try:
        # Flattening also takes the nested list that rknn.config wants.
        values = tuple(map(float, np.ravel(np.asarray(default if given is None else given, float))))
    except (TypeError, ValueError):
        values = ()
    if not values or not all(map(math.isfinite, values)):
        raise PreprocGuardError(f"{flag} needs one finite number per channel, not {given!r}.")
    return values
