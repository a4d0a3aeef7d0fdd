"""Sizing differences in grey levels, and deciding when they matter."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import DiffSize

ERROR_SHARE = 0.001
# Two implementations of one algorithm differ by up to this, which is never a fault.
ROUNDING_NOISE = 2.0
_FLOAT_NOISE = 0.02


@dataclass(frozen=True)
class DiffStats:
    count: int = 0
    sum: float = 0.0
    max: float = 0.0
    beyond_tolerance: int = 0
    beyond_noise: int = 0
    """Beyond both the tolerance and rounding noise."""

    @classmethod
    def of(cls, differences: Array, tolerance: float) -> "DiffStats":
        """NaN counts as no difference."""
        sizes = np.abs(differences)
        total = float(sizes.sum(dtype=np.float32))
        if not np.isfinite(total):
            sizes = np.nan_to_num(sizes, nan=0.0, posinf=1e9)
            total = float(sizes.sum(dtype=np.float64))
        largest = float(sizes.max(initial=0))

        def beyond(limit: float) -> int:
            return int(np.count_nonzero(sizes > limit + _FLOAT_NOISE)) if largest > limit else 0

        over = beyond(tolerance)
        return cls(
            sizes.size, total, largest, over, beyond(ROUNDING_NOISE) if tolerance < ROUNDING_NOISE else over
        )

    @classmethod
    def total(cls, many: Iterable["DiffStats"]) -> "DiffStats":
        return sum(many, cls())

    def __add__(self, other: "DiffStats") -> "DiffStats":
        return DiffStats(
            self.count + other.count,
            self.sum + other.sum,
            max(self.max, other.max),
            self.beyond_tolerance + other.beyond_tolerance,
            self.beyond_noise + other.beyond_noise,
        )

    @property
    def mean(self) -> float:
        return self.sum / max(self.count, 1)

    @property
    def is_error(self) -> bool:
        return self.beyond_tolerance > ERROR_SHARE * self.count

    @property
    def is_more_than_noise(self) -> bool:
        return self.beyond_noise > ERROR_SHARE * self.count

    def over(self, count: int, share: float = 1.0) -> "DiffStats":
        """The stats of a tensor of `count` values, `share` of which differ as these do."""
        scale = count * share / max(self.count, 1)
        beyond = round(self.beyond_tolerance * scale), round(self.beyond_noise * scale)
        return DiffStats(count, self.sum * scale, self.max, *beyond)

    def figure(self) -> DiffSize:
        return DiffSize(
            sum=round(self.sum, 1),
            mean=round(self.mean, 3),
            max=round(self.max, 3),
            share_beyond_tolerance=round(self.beyond_tolerance / max(self.count, 1), 6),
        )


def noise_floor(tolerance: float) -> float:
    return max(tolerance, ROUNDING_NOISE) + _FLOAT_NOISE
