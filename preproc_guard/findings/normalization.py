"""Naming a wrong mean and std. Probes, crops, model files, logs, graphs and AIPP configs all ask here."""

from enum import Enum
from typing import Literal, NamedTuple

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.spec.constants import distance

HostScaling = Literal["none", "divides", "other"]
"""What is done to a pixel ahead of the NPU's stage: nothing, a division by 255, or anything else."""

SAME_CONSTANTS = 0.1
"""Grey levels. Constants typed with three decimals, as 0.485 is, lie this close to the full ones."""
NEARLY_RIGHT = 40.0
"""Grey levels. Two usual sets lie this close, in either order. A factor of 255 moves pixels far more."""
REVERSED_WITHIN = 1.0
"""Grey levels. Reversing the usual sets moves pixels by 17 or more, and rounding them by less than this."""
RECIPROCAL_WITHIN = 0.1
"""A share of the std. One std for all channels, as some exporters write, is within it."""


class Constants(NamedTuple):
    """By channel, in 0-255 units: a pixel reaches the first layer as `(pixel - mean) / std`."""

    mean: Array
    std: Array

    @property
    def do_nothing(self) -> bool:
        return not self.mean.any() and bool((self.std == 1).all())

    def evidence_against(self, right: "Constants") -> str:
        """What black and white become in the channel that moves most."""
        moves = np.abs(self.errors(right)).max(axis=0)
        channel = int(moves.round(2).argmax())

        def span(constants: "Constants", digits: int) -> str:
            mean, std = (np.resize(each, len(moves))[channel] for each in constants)
            return " to ".join(f"{round((level - mean) / std, 7) + 0.0:.{digits}g}" for level in (0, 255))

        digits = next((each for each in (4, 5) if span(self, each) != span(right, each)), 6)
        where = f"In channel {channel}, black" if np.ptp(moves.round(2)) else "Black"
        spans = f"{span(self, digits)}, against {span(right, digits)}"
        return f"{where} to white reaches the first layer as {spans}."

    def of_channels(self, channels: list[int]) -> "Constants":
        return Constants(self.mean[channels], self.std[channels])

    def errors(self, right: "Constants") -> Array:
        """How far each grey level moves where these stand in for the right ones."""
        pixels = np.arange(256.0)[:, None]
        return np.asarray((pixels - self.mean) / self.std * right.std - (pixels - right.mean))

    def in_other_units(self, factor: float) -> list["Constants"]:
        """With both, the mean alone, and the std alone multiplied."""
        return [
            Constants(self.mean * a, self.std * b) for a, b in ((factor, factor), (factor, 1), (1, factor))
        ]


class NormalizationFault(Enum):
    """A code's detail, and what the faulty side does."""

    INVERTED = "values", "inverts the image"
    NONE = "missing", "does not normalise, where {reference} applies another mean and std"
    ONLY_DIVIDES = "missing", "only divides by 255, where {reference} applies another mean and std"
    DOUBLE = "double", "normalises twice: on the host, and again on the NPU"
    RECIPROCAL = "reciprocal", "multiplies by the std, where its reciprocal belongs"
    UNITS_TOO_SMALL = "units", "applies constants in 0-1 units to 0-255 values"
    UNITS_TOO_LARGE = "units", "applies constants in 0-255 units to 0-1 values"
    REVERSED = "values", "has the right mean and std, in the wrong channel order"
    OTHER = "values", "normalises with other constants than {reference}"

    def __init__(self, detail: str, words: str) -> None:
        self.code, self._words = f"normalization.{detail}", words

    def summary(self, who: str, reference: str) -> str:
        return f"{who} {self._words.format(reference=reference)}."


def classify(
    given: Constants, right: Constants, *, host: HostScaling, npu_is_idle: bool, multiplies: bool = False
) -> NormalizationFault:
    """`given` is what the host and the NPU do together. `multiplies` is for a stage that takes 1 / std."""
    moved = distance(*given, *right)
    if (given.std < 0).all() and (right.std > 0).all():
        return NormalizationFault.INVERTED
    if npu_is_idle and host != "other":
        return NormalizationFault.NONE if host == "none" else NormalizationFault.ONLY_DIVIDES
    if not npu_is_idle and host != "none" and moved > NEARLY_RIGHT:
        return NormalizationFault.DOUBLE
    if multiplies and _is_reciprocal(given.std, right.std):
        return NormalizationFault.RECIPROCAL
    if moved > NEARLY_RIGHT:
        # No std for pixels is below 1, whichever set it was meant to be.
        is_tiny = not npu_is_idle and host == "none" and given.std.max() < 1 < right.std.min()
        is_tiny |= given.std.max() < 1 and np.allclose(given.std * 255, right.std, rtol=RECIPROCAL_WITHIN)
        if is_tiny or _comes_right(given, 255, right):
            return NormalizationFault.UNITS_TOO_SMALL
        if _comes_right(given, 1 / 255, right):
            return NormalizationFault.UNITS_TOO_LARGE
    if distance(given.mean[::-1], given.std[::-1], *right) <= min(moved / 2, REVERSED_WITHIN):
        return NormalizationFault.REVERSED
    return NormalizationFault.OTHER


def _comes_right(given: Constants, factor: float, right: Constants) -> bool:
    return any(distance(*each, *right) <= NEARLY_RIGHT for each in given.in_other_units(factor))


def _is_reciprocal(std: Array, true_std: Array) -> bool:
    """In either unit."""
    if np.allclose(std, true_std, rtol=RECIPROCAL_WITHIN) or np.allclose(std, 1) or np.allclose(true_std, 1):
        return False
    return any(np.allclose(std * true_std, unit, rtol=RECIPROCAL_WITHIN) for unit in (1, 255))
