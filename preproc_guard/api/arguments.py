"""Validating the arguments of `check`. Messages name them by their flags."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.catalogue import warn_of_unknown_codes
from preproc_guard.pixels.images import MAX_IMAGE_PIXELS
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.fields import MAX_MODEL_SIDE, Size
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.targets.rknn.stage import NpuStage

_Choice = TypeVar("_Choice", bound=str)
SourceSizes = str | tuple[int, int] | Sequence[str | tuple[int, int]]
_SMALLEST_SOURCE = 8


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
