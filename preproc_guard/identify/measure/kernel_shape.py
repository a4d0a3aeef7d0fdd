"""The shape of a resampler's kernel, fitted with no assumption about which one it is."""

from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.measure.grids import line_of
from preproc_guard.identify.measure.traces import AxisTrace
from preproc_guard.spec.geometry import AxisPlan

_KNOTS = 25
_SAMPLES_PER_KNOT = 2


@dataclass(frozen=True, eq=False)
class KernelShape:
    offsets: Array
    """Source pixels from where the half-pixel grid puts the sample."""
    weights: Array
    """Per source pixel, so their area is 1."""

    @property
    def shift(self) -> float:
        return float(self.offsets @ self.weights / self.weights.sum())

    @property
    def width(self) -> float:
        """At half its height, in source pixels."""
        fine = np.linspace(self.offsets[0], self.offsets[-1], 800)
        high = fine[np.interp(fine, self.offsets, self.weights) >= self.weights.max() / 2]
        return float(high[-1] - high[0])


def fit_kernel(trace: AxisTrace, plan: AxisPlan) -> KernelShape | None:
    """Least squares on the noise probe, at whichever reach fits best. None with too few samples."""
    pixels = np.array(trace.picture)[3:-3]
    pixels = pixels[np.isfinite(trace.noise[pixels])]
    if len(pixels) < _KNOTS * _SAMPLES_PER_KNOT:
        return None
    centres, step = line_of(plan, "half-pixel").at(pixels), max(trace.line.step, 1)
    reaches = {3.0, 1.5 * step + 1.5, 3 * step}
    return min((_fit(trace, pixels, centres, reach) for reach in reaches), key=lambda fit: fit[0])[1]


def _fit(trace: AxisTrace, pixels: Array, centres: Array, reach: float) -> tuple[float, KernelShape]:
    knots, spacing = np.linspace(-reach, reach, _KNOTS, retstep=True)
    neighbours = np.rint(centres)[:, None] + np.arange(-np.ceil(reach), np.ceil(reach) + 1)
    values = trace.source_noise[np.clip(neighbours, 0, trace.source - 1).astype(int)]
    hats = np.maximum(1 - np.abs((neighbours - centres[:, None])[:, :, None] - knots) / spacing, 0)
    basis = np.einsum("ij,ijk->ik", values, hats)
    basis -= basis.mean(axis=0)
    output = trace.noise[pixels] - trace.noise[pixels].mean()
    # A little smoothing settles the knots that a simple ratio never samples.
    bends = 20 * np.diff(np.eye(_KNOTS), 2, axis=0)
    weights = np.linalg.lstsq(basis.T @ basis + bends.T @ bends, basis.T @ output, rcond=None)[0]
    return float(np.std(output - basis @ weights)), KernelShape(knots, weights)
