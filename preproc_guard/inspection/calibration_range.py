"""`calibration.range`: the values that a quantised input can hold, against those that it is fed."""

from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.findings.stats import DiffStats
from preproc_guard.spec.constants import config_line, tidy
from preproc_guard.targets.rknn.stage import NpuStage

Span = tuple[float, float]

_PIXELS = np.arange(256.0)[:, None]
# Photos rarely reach both black and white in every channel, so some clipping is ordinary.
_ORDINARY_CLIPPING = 0.25
_FEW_STEPS = 140
_DIMMEST_PHOTOS = 24
"""Grey levels between the darkest and the brightest pixel."""
_OVERSHOOT = 32
"""Grey levels that a cubic resize in floats may add beyond black and white."""


@dataclass(frozen=True, eq=False)
class Feed:
    """What inference does to a pixel on its way to the first layer: `(pixel - mean) / std`, by channel."""

    mean: Array
    std: Array
    host_scales: bool
    values: int
    tolerance: float

    @property
    def tensor(self) -> Array:
        """Every grey level, by channel."""
        return np.asarray((_PIXELS - self.mean) / self.std)

    @property
    def span(self) -> Span:
        return float(self.tensor.min()), float(self.tensor.max())

    def as_pixels(self, span: Span) -> Span:
        """The darkest and the brightest grey that lie within the span on every channel."""
        ends = np.sort(np.array(span)[:, None] * self.std + self.mean, axis=0)
        return float(ends[0].max()), float(ends[1].min())


def with_zero(span: Span) -> Span:
    """The toolkit widens every calibrated range to hold 0."""
    return min(span[0], 0.0), max(span[1], 0.0)


def span_words(span: Span) -> str:
    return f"{span[0] + 0.0:.4g} to {span[1] + 0.0:.4g}"


def same_constants(one: NpuStage, other: NpuStage) -> bool:
    count = max(map(len, (one.mean, one.std, other.mean, other.std)))
    one, other = one.for_channels(count), other.for_channels(count)
    return np.allclose([one.mean, one.std], [other.mean, other.std], rtol=1e-4, atol=1e-4)


def range_fault(feed: Feed, calibrated: Span, origin: str, kind: str | None = None) -> Finding | None:
    """`calibrated` is after the NPU's mean and std. `origin` says where it is from. `kind` is the type."""
    kind, steps = ("int16", 65535) if kind == "int16" else ("int8", 255)
    low, high = with_zero(calibrated)
    if kind == "int16":  # It is symmetric.
        low, high = min(low, -high), max(high, -low)
    step = (high - low) / steps or 1e-12
    tensor, zero = feed.tensor, round(-low / step)
    wanted = np.round(tensor / step) + zero
    codes = np.clip(wanted, 0, steps)
    clipped = float(np.mean(np.abs(wanted - codes) > 1))
    used = int(codes.max() - codes.min()) + 1
    darkest, brightest = feed.as_pixels(calibrated)
    is_within_reach = darkest >= -_OVERSHOOT and brightest <= 255 + _OVERSHOOT
    could_be_photos = is_within_reach and brightest - darkest >= _DIMMEST_PHOTOS
    if clipped <= _ORDINARY_CLIPPING and (used >= _FEW_STEPS or is_within_reach):
        return None
    errors = DiffStats.of(((codes - zero) * step - tensor) * feed.std, feed.tolerance)
    harms = [f"{clipped:.0%} of the grey levels are clipped"] * (clipped > _ORDINARY_CLIPPING)
    harms += [f"black to white uses {used} of the {steps + 1} {kind} steps"] * (used < _FEW_STEPS)
    if could_be_photos:
        summary = "The calibration samples cover only part of the range that inference can feed."
        cause = (
            f"They span about grey levels {darkest:.0f} to {brightest:.0f}: harmless only if real frames do."
        )
        fix = "Calibrate on 20 to 200 images that include the darkest and brightest scenes that you expect."
    else:
        summary = "The model is quantised for another range of values than inference feeds it."
        cause, fix = _cause_and_fix(feed, brightest)
    return make_finding(
        "calibration.range",
        summary,
        f"a calibrated range of about {span_words(feed.span)}, as inference feeds",
        f"{span_words(calibrated)}, {origin}",
        f"At the input, {', and '.join(harms)}. {cause} A float build does not show this.",
        fix,
        severity="error" if errors.is_error and not could_be_photos else "warning",
        size=errors.over(feed.values).figure(),
    )


def _cause_and_fix(feed: Feed, brightest: float) -> tuple[str, str]:
    if feed.host_scales:
        mean, std = tidy(feed.mean, feed.std)
        return (
            "The host scales pixels at inference, and the calibration samples were not scaled alike.",
            f"{config_line(mean, std)}\n"
            "Feed the uint8 pixels, or keep the host's scaling and calibrate on .npy files scaled alike.",
        )
    looks_scaled = "The samples look normalised already, but" if brightest < _DIMMEST_PHOTOS else "Note that"
    return (
        f"{looks_scaled} the toolkit applies its mean and std to every sample, .npy files included.",
        "Calibrate on what inference feeds: pixels from 0 to 255, not normalised.",
    )
