"""What a file says of one output."""

from dataclasses import dataclass, field

import numpy as np

from preproc_guard.arrays import Array

# A calibrated range, or float16, may pass 0 and 1 by a hair.
_HAIR = 0.01
_STEPS = 255


@dataclass(frozen=True)
class OutputTensor:
    name: str
    shape: tuple[int, ...]
    type: str | None = None
    span: tuple[float, float] | None = None
    """Its least and greatest value, in calibration or in a run."""
    examples: tuple[Array, ...] = field(default=(), compare=False, repr=False)
    """From real runs, which show each channel's own span."""

    @property
    def quantizer(self) -> tuple[float, int] | None:
        """The step and zero point. The toolkit spreads the span, widened to hold 0, over 256 values."""
        if self.type not in ("int8", "uint8") or self.span is None or not np.isfinite(self.span).all():
            return None
        low, high = min(self.span[0], 0), max(self.span[1], 0)
        step = (high - low) / _STEPS or 1.0
        return step, round(-low / step) - 128 * (self.type == "int8")


def span_of_values(values: Array) -> tuple[float, float] | None:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else None


def are_logits(span: tuple[float, float] | None) -> bool | None:
    """Of scores alone. None where the span does not say."""
    if span is None or span == (0, 0):
        return None
    return span[0] < -_HAIR or span[1] > 1 + _HAIR


def sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def logit(shares: Array) -> Array:
    """0 becomes about -12, which is below any threshold in use."""
    shares = np.clip(shares, 1e-5, 1 - 1e-5)
    return np.asarray(np.log(shares / (1 - shares)))
