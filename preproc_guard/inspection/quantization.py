"""Reading an input's scale and zero point backwards, to the mean and std that would give them.

The toolkit spreads the 256 steps over the calibration samples' range after normalising, widened to hold 0.

With samples from black to white, a mean of 0 and a std of 255 give the scale 0.003922 and the zero point
-128. ImageNet's constants give 0.018658 and -14.

A logged range that is the spec's is a match. With `normalize_on: host` it is inconclusive, because
normalising twice looks the same. It is a mismatch if it is wider, under 8% as wide, or exactly that of
other usual constants or of normalising twice. Any other narrower range is inconclusive, since samples that
never reach black or white give a smaller scale.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from preproc_guard.inspection.calibration_range import Span, with_zero
from preproc_guard.records import Record
from preproc_guard.spec.constants import USUAL_SETS
from preproc_guard.targets.rknn.runtime_log import LoggedTensor

_STEPS = 255
_SHARP_ENOUGH = 0.005
"""A scale printed more coarsely than this share of itself could fit a usual set by chance."""


class Suggestion(Record):
    name: str
    mean_values: tuple[float, ...]
    std_values: tuple[float, ...]


def span_of(mean: ArrayLike, std: ArrayLike, fed: Span = (0.0, 255.0)) -> Span:
    """What the steps cover when the samples run over all of `fed`."""
    values = (np.array(fed)[:, None] - np.asarray(mean)) / np.asarray(std)
    return with_zero((float(values.min()), float(values.max())))


@dataclass(frozen=True)
class Quantizer:
    scale: float
    scale_error: float
    steps_below_zero: int

    @property
    def span(self) -> Span:
        return -self.steps_below_zero * self.scale, (_STEPS - self.steps_below_zero) * self.scale

    @property
    def blur(self) -> float:
        """How far either end of the span may be from the true one."""
        return self.scale / 2 + _STEPS * self.scale_error

    @property
    def is_sharp(self) -> bool:
        return self.scale_error <= _SHARP_ENOUGH * self.scale

    def comes_from(self, span: Span) -> bool:
        """Whether this range would print as these very numbers."""
        scale = (span[1] - span[0]) / _STEPS
        is_same_scale = scale > 0 and abs(scale - self.scale) <= self.scale_error * 1.01 + scale * 1e-5
        return is_same_scale and abs(-span[0] / scale - self.steps_below_zero) <= 0.51

    def usual_sets(self) -> list[Suggestion]:
        return [
            Suggestion(name=name, mean_values=mean, std_values=std)
            for name, mean, std in USUAL_SETS
            if self.is_sharp and self.comes_from(span_of(mean, std))
        ]

    def solved(self) -> Suggestion:
        """The one mean and std for all channels that gives this range."""
        std = float(f"{1 / self.scale:.4g}")
        return Suggestion(name="solved", mean_values=(self.steps_below_zero,), std_values=(std,))


def quantizer_of(tensor: LoggedTensor) -> Quantizer | str:
    """The 8-bit quantiser, or the reason why the tensor shows none."""
    scale, zero_point, kind = tensor.scale, tensor.zero_point, tensor.type
    if kind and "float" in kind:
        return f"The input is {kind}, and a float input's scale and zero point say nothing of mean and std."
    if scale is None or zero_point is None:
        return "The log does not give both the input's scale and its zero point."
    if kind not in (None, "int8", "uint8") or tensor.scheme in ("none", "dfp"):
        return "The input is not quantised to 8 bits with a zero point, so it does not show mean and std."
    if kind is None and (scale, zero_point) == (1, 0):
        return "A scale of 1 and a zero point of 0 are what a float input prints. Include the `type=` field."
    if scale <= 0:
        return "The scale is printed as 0 or less, which shows no range."
    # The second toolkit quantises to int8, even where a program has relabelled its buffer as uint8.
    is_unsigned = zero_point > 127 or (kind == "uint8" and zero_point >= 0)
    steps = zero_point if is_unsigned else zero_point + 128
    if not 0 <= steps <= _STEPS:
        return f"A zero point of {zero_point} does not fit 8 bits."
    return Quantizer(scale, tensor.scale_error, steps)
