"""Which colour each channel holds, and at what gain and offset, from photos and their outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.pixel_transform import MIXES, PixelTransform
from preproc_guard.spec.constants import PLAIN_SETS, distance, well_known

_BLOCK = 6
_INVERTED = ("", (255,), (-1,))


@dataclass(frozen=True)
class Colors:
    transform: PixelTransform
    order_is_shown: bool


def block_means(replayed: Array, output: Array) -> tuple[Array, Array]:
    """Averages over small blocks, which do not depend on the resampler, as rows of RGB and of output."""
    height, width = (side // _BLOCK * _BLOCK for side in output.shape[:2])
    ours, theirs = (
        image[:height, :width]
        .reshape(height // _BLOCK, _BLOCK, width // _BLOCK, _BLOCK, -1)
        .mean(axis=(1, 3), dtype=np.float64)
        .reshape(-1, image.shape[2])
        for image in (replayed, output)
    )
    usable = np.isfinite(ours).all(axis=1) & np.isfinite(theirs).all(axis=1)
    return ours[usable], theirs[usable]


def fit_colors(
    blocks: Sequence[tuple[Array, Array]], hint: PixelTransform | None, is_bytes: bool
) -> Colors | None:
    rgb, outputs = (np.concatenate(each) for each in zip(*blocks, strict=True))
    if len(rgb) < 8 or rgb.std(axis=0).min() < 2:
        return None
    channels = outputs.shape[1]
    usual = hint.names if hint and len(hint.names) == channels else ("luma",) if channels == 1 else "RGBR"
    names, lines, order_is_shown = [], [], True
    for channel in range(channels):
        fits = {name: _line(rgb @ mix, outputs[:, channel]) for name, mix in MIXES.items() if any(mix)}
        least = min(fit[2] for fit in fits.values())
        fitting = [name for name, fit in fits.items() if fit[2] <= 1.3 * least + 0.05]
        name = usual[channel] if usual[channel] in fitting else min(fitting, key=lambda name: fits[name][2])
        order_is_shown &= not {"R", "B"} <= set(fitting)
        names.append(name)
        lines.append(fits[name])
    gain, offset, scatter = np.array(lines).T
    if not ((gain > 0).all() or (gain < 0).all()):
        return None
    within = (
        tolerances.PHOTO_CONSTANTS if scatter.max() <= tolerances.PHOTO_SCATTER else tolerances.PHOTO_CURVE
    )
    mean, std = _snapped(-offset / gain, 1 / gain, hint, within + is_bytes * tolerances.PHOTO_CONSTANTS)
    mix = np.array([MIXES[name] for name in names])
    return Colors(PixelTransform(1 / std, -mean / std, mix, tuple(names)), order_is_shown)


def _line(levels: Array, values: Array) -> tuple[float, float, float]:
    """Gain, offset and scatter in grey levels, without the blocks that something else has touched."""
    kept = np.ones(len(levels), bool)
    for _ in range(3):
        gain, offset = np.polyfit(levels[kept], values[kept], 1)
        errors = np.abs(gain * levels + offset - values) / (abs(gain) + 1e-12)
        kept = errors <= max(3 * float(np.median(errors)), 0.5)
    return float(gain), float(offset), float(np.quantile(errors, 0.7))


def _snapped(mean: Array, std: Array, hint: PixelTransform | None, within: float) -> tuple[Array, Array]:
    usual = [(np.full_like(mean, m), np.full_like(std, s)) for _, (m,), (s,) in (*PLAIN_SETS, _INVERTED)]
    if hint and len(hint.gain) == len(mean):
        theirs = -hint.offset / hint.gain, 1 / hint.gain
        usual = [theirs, (theirs[0][::-1], theirs[1][::-1]), *usual]
    if known := well_known(mean, std, within):
        usual.append((255 * known[1], 255 * known[2]))
    return next((each for each in usual if distance(mean, std, *each) <= within), (mean, std))
