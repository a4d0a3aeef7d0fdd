"""What a side does to a pixel's value: which colour each channel holds, at what gain and offset."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.large_arrays import in_turn
from preproc_guard.probes.patterns import GREY_LEVELS, GREYS, PRIMARIES
from preproc_guard.spec.model import Color

Cast = Literal["signed", "wrapped", "truncated", "clipped"]

_GREYS = np.array(GREY_LEVELS, np.float64)
_GAMMAS = np.geomspace(1 / 3, 3, 441)
"""Beyond sRGB's 2.4 either way, in steps that move no level by more than a half."""
MIXES = {
    "R": (1.0, 0.0, 0.0),
    "G": (0.0, 1.0, 0.0),
    "B": (0.0, 0.0, 1.0),
    "luma": (0.299, 0.587, 0.114),
    "luma with R and B swapped": (0.114, 0.587, 0.299),
    "BT.709 luma": (0.2126, 0.7152, 0.0722),
    "the mean of R, G and B": (1 / 3, 1 / 3, 1 / 3),
    "a constant": (0.0, 0.0, 0.0),
}
CHANNEL_NAMES: dict[Color, tuple[str, ...]] = {
    "rgb": ("R", "G", "B"),
    "bgr": ("B", "G", "R"),
    "gray": ("luma",),
}
CHROMA = "chroma"
UNKNOWN_MIX = "a blend"


@dataclass(frozen=True, eq=False)
class PixelTransform:
    """Channel c holds `gain[c] * (mix[c] @ rgb) + offset[c]`, before any `cast` damages it."""

    gain: Array
    offset: Array
    mix: Array
    names: tuple[str, ...] = ()
    cast: Cast | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)
    """Where a clipping cast stops."""
    curve: Array | None = None
    """The levels that the grey probes came out as, where those are not a straight line."""
    gamma: float | None = None
    slack: float = 0.0
    """Grey levels of error that the side's own arithmetic adds to every measurement."""

    @property
    def live(self) -> list[int]:
        return [channel for channel, gain in enumerate(self.gain) if gain != 0]

    @property
    def is_raw(self) -> bool:
        return self.scales_by(1.0)

    @property
    def is_color(self) -> bool:
        return len(set(self.names)) >= 3

    @property
    def has_unknown_curve(self) -> bool:
        return self.curve is not None and not self.gamma

    def scales_by(self, gain: float, offset: float = 0.0) -> bool:
        """Whether every channel is just `gain * pixel + offset`."""
        ends = np.array([[0.0], [255.0]])
        error = ends * (self.gain - gain) + self.offset - offset
        return bool(np.abs(error[:, self.live]).max() <= abs(gain) * (tolerances.SAME_SCALING + self.slack))

    def levels(self, host: Array, channel: int) -> Array:
        """One channel's values back in grey levels, with the cast undone. NaN where nothing can be known."""
        gain = float(self.gain[channel]) or np.nan
        levels = host.astype(np.float32)
        levels -= np.float32(self.offset[channel])
        levels *= np.float32(1 / gain)
        if self.cast in ("signed", "wrapped"):
            levels = np.mod(levels + 0.5, 256) - 0.5
        elif self.cast == "clipped":
            levels[(host <= self.limits[0]) | (host >= self.limits[1])] = np.nan
        return levels

    def image_levels(self, host: Array) -> Array:
        planes = [self.levels(host[..., channel], channel) for channel in range(len(self.gain))]
        # OpenCV interleaves several times faster than numpy.
        return cv2.merge([np.ascontiguousarray(plane) for plane in planes]).reshape(host.shape)

    def straighten(self, levels: Array, channel: int) -> Array:
        """Undo the curve."""
        if self.gamma:
            return np.asarray(255 * (np.clip(levels, 0, 255) / 255) ** (1 / self.gamma))
        if self.curve is None:
            return levels
        return np.asarray(np.interp(levels, self.curve[:, channel], _GREYS), np.float32)


def solid_responses(images: Mapping[str, Array]) -> dict[str, Array] | None:
    """Each solid probe's value in each channel, taken where the picture is. None if nothing responds."""
    height, width, channels = next(iter(images.values())).shape
    sparse = (slice(None, None, max(height // 48, 1)), slice(None, None, max(width // 48, 1)))
    stack = np.stack(
        [image[sparse].astype(np.float64).reshape(-1, channels) for image in in_turn(images.values())]
    )
    stack = stack[:, np.isfinite(stack).all(axis=(0, 2))]
    picture = stack[:, (stack != stack[0]).any(axis=(0, 2))]
    return dict(zip(images, np.median(picture, axis=1), strict=True)) if picture.size else None


def find_transform(responses: Mapping[str, Array], dtype: np.dtype[np.generic]) -> PixelTransform | None:
    greys = np.array([responses[name] for name in GREYS])
    primaries = np.array([responses[name] for name in PRIMARIES])
    if not np.ptp(greys, axis=0).any():
        return None
    whole = bool((greys == np.rint(greys)).all())
    if whole and _has_few_levels(greys):
        responds = (primaries != greys[0]).T.astype(float)
        mix = responds / np.maximum(responds.sum(axis=1, keepdims=True), 1)
        return _named(PixelTransform(np.full(len(mix), 1 / 255), greys[0], mix, cast="truncated"))
    transform = _straight(greys, whole) or _wrapped(greys) or _clipped(greys, dtype) or _curved(greys)
    transform = transform or _curved_and_wrapped(greys)
    if transform is None:
        return None
    mix = np.zeros((len(transform.gain), 3))
    for channel in transform.live:
        levels = transform.levels(primaries[:, channel], channel)
        if transform.cast == "clipped":
            levels = np.where(
                np.isnan(levels), 255.0 * (primaries[:, channel] >= transform.limits[1]), levels
            )
        mix[channel] = transform.straighten(levels, channel) / 255
    transform = _named(replace(transform, mix=mix))
    # A channel that greys leave alone and colours move is a colour difference.
    is_chroma = (transform.gain == 0) & (primaries != greys[0]).any(axis=0)
    names = np.where(is_chroma, CHROMA, transform.names)
    # One that greys move and colours do not is no constant.
    names = np.where((transform.gain != 0) & ~transform.mix.any(axis=1), UNKNOWN_MIX, names)
    return replace(transform, names=tuple(names.tolist()))


def _named(transform: PixelTransform) -> PixelTransform:
    names, mix = [], transform.mix.copy()
    within = tolerances.SAME_MIX_UNDER_CURVE if transform.has_unknown_curve else tolerances.SAME_MIX
    for channel, weights in enumerate(transform.mix):
        name = min(MIXES, key=lambda known: np.abs(weights - MIXES[known]).max())
        if np.abs(weights - MIXES[name]).max() <= within + transform.slack / 255:
            mix[channel] = MIXES[name]
        else:
            name = UNKNOWN_MIX
        names.append(name)
    return replace(transform, mix=mix, names=tuple(names))


def _has_few_levels(greys: Array) -> bool:
    as_signed = np.where((greys >= 128) & (greys <= 255), greys - 256, greys)
    steps = np.diff(as_signed, axis=0)
    return bool(
        np.ptp(as_signed, axis=0).max() <= tolerances.FEW_LEVELS and (steps == 0).any() and (steps >= 0).all()
    )


def _line(greys: Array) -> tuple[Array, Array, float]:
    """Gain, offset, and the worst departure from that line in grey levels."""
    gain, offset = np.polyfit(_GREYS, greys, 1)
    gain = np.where(np.ptp(greys, axis=0) == 0, 0.0, gain)
    error = np.abs(np.outer(_GREYS, gain) + offset - greys)[:, gain != 0] / np.abs(gain[gain != 0])
    return gain, offset, float(error.max())


def _straight(greys: Array, whole: bool) -> PixelTransform | None:
    gain, offset, error = _line(greys)
    # Whole numbers that are not the pixels themselves were rounded on the way.
    slack = 1 / np.abs(gain[gain != 0]).min() if whole and error > 1e-6 else 0.0
    if error > tolerances.STRAIGHT + slack:
        return None
    # Any other quantising shows as scatter about the line, and can tilt it about as much again.
    return PixelTransform(
        gain, offset, np.empty(0), slack=float(slack) or 2 * error * (error > tolerances.FLOAT_SCATTER)
    )


def _wrapped(greys: Array) -> PixelTransform | None:
    gain = np.median(np.diff(greys, axis=0) / np.diff(_GREYS)[:, None], axis=0)
    if not gain.all():
        return None
    lag = _GREYS[:, None] - (greys - greys[0]) / gain
    turns = np.rint(lag / 256)
    if (
        not turns.any()
        or np.abs(turns).max() > 1
        or np.abs(lag - 256 * turns).max() > tolerances.WRAP_RESIDUE
    ):
        return None
    return _with_wrap(PixelTransform(gain, greys[0], np.empty(0)), greys, turns)


def _curved_and_wrapped(greys: Array) -> PixelTransform | None:
    """A curve keeps black and white, and after one wrap white lies one level below black."""
    gain = greys[0] - greys[-1]
    if (gain <= 0).any():
        return None
    levels = (greys - greys[0]) / gain
    turns = (levels < -0.5).astype(float)
    # In float16 one level is too coarse a measure of the gain, so it is fitted with each gamma.
    ramps = 255 * (_GREYS[:, None] / 255) ** _GAMMAS[:, None, None] - 256 * turns
    gains = (ramps * (greys - greys[0])).sum(axis=1) / (ramps**2).sum(axis=1)
    misfits = np.abs(ramps * gains[:, None] - (greys - greys[0])).sum(axis=(1, 2))
    for each in (gain, gains[misfits.argmin()]):
        transform = _curved(greys + 256 * each * turns)
        if transform and transform.gamma:
            return _with_wrap(transform, greys, turns)
    return None


def _with_wrap(transform: PixelTransform, greys: Array, turns: Array) -> PixelTransform:
    # An unsigned subtraction spoils the dark values. Reading uint8 as int8 spoils the bright ones.
    if (greys >= 0).all() and greys[0].any():
        offset = greys[0] - transform.gain * 256 * turns[-1]
        # Casting a fractional mean, or the difference, costs up to a level.
        return replace(transform, offset=offset, cast="wrapped", slack=transform.slack + 1)
    return replace(transform, cast="wrapped" if np.ptp(turns, axis=1).any() else "signed")


def _clipped(greys: Array, dtype: np.dtype[np.generic]) -> PixelTransform | None:
    """A saturating subtraction or cast: unit gain, with a flat end at the type's limit."""
    low, high = (-128.0, 127.0) if dtype == np.int8 else (0.0, np.inf)
    flat = (greys <= low) | (greys >= high)
    if flat.sum(axis=0).max() < 2 or (~flat).sum(axis=0).min() < 2 or greys.min() < low:
        return None
    shifts = np.where(flat, np.nan, greys - _GREYS[:, None])
    offset = np.nanmedian(shifts, axis=0)
    if np.nanmax(np.abs(shifts - offset)) > tolerances.CLIP_RESIDUE:
        return None
    return PixelTransform(
        np.ones_like(offset), offset, np.empty(0), cast="clipped", limits=(low, high), slack=1.0
    )


def _curved(greys: Array) -> PixelTransform | None:
    gain = (greys[-1] - greys[0]) / 255
    if not gain.all():
        return None
    curve = (greys - greys[0]) / gain
    if (np.diff(curve, axis=0) < 0).any() or (np.diff(curve, axis=0) > 0).sum(axis=0).min() < 4:
        return None
    inner = np.clip(curve[1:-1], 0.5, 255) / 255
    gamma = float(np.median(np.log(inner) / np.log(_GREYS[1:-1, None] / 255)))
    is_gamma = (
        gamma > 0 and np.abs(255 * (_GREYS[:, None] / 255) ** gamma - curve).max() <= tolerances.GAMMA_RESIDUE
    )
    known, slack = (gamma, 1.0) if is_gamma else (None, 2.0)
    return PixelTransform(gain, greys[0], np.empty(0), curve=curve, gamma=known, slack=slack)
