"""Which source position each output pixel samples, along one axis."""

from dataclasses import dataclass, replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.probes.patterns import RAMP_LOW, RAMP_RISE, wave_frequencies

_FREE_OF_ALIASES = 40
_STRAY_RUN = 5


@dataclass(frozen=True)
class Line:
    """Output pixel i samples source position `origin + step * i`. Pixel centres are whole numbers."""

    step: float
    origin: float

    def at(self, pixels: Array | float) -> Array:
        return np.asarray(self.origin + self.step * np.asarray(pixels))


@dataclass(frozen=True)
class Positions:
    line: Line
    picture: range
    """The output pixels that follow the line."""
    error: float
    """How far off the line may be within `picture`, in source pixels."""
    is_contradicted: bool = False
    """The waves do not lie where the ramp says, so the side's values may depend on the image."""


def find_positions(ramp: Array, wave: Array, source: int, slack: float) -> Positions | None:
    """The ramp gives the line to about a pixel, and the phases of the waves refine it."""
    level = source / RAMP_RISE
    measured = (ramp - RAMP_LOW) * level - 0.5
    within = (tolerances.RAMP_STRAY + 2 * slack) * level + 0.6
    found = _longest_line(measured, within, least_rise=min(4 * level, source / 4))
    if found is None:
        return None
    line, picture = found
    pixels = _inner(np.arange(picture.start, picture.stop), line)
    pixels = pixels[np.isfinite(wave[pixels])]
    coarse = Positions(line, picture, (0.6 + slack) * level + 0.6)
    if len(pixels) < tolerances.ENOUGH_SAMPLES:
        return coarse
    refined, error, misfit = _follow_waves(line, pixels, wave[pixels], wave_frequencies(source))
    moved = np.abs(refined.at(pixels) - line.at(pixels)).max()
    if moved <= 3 * coarse.error and misfit <= tolerances.WAVES_AGREE * wave[pixels].std():
        # On so few samples the waves alias onto each other, which the fit's own error does not show.
        error = max(error, 0.1 * abs(refined.step) * (len(pixels) < _FREE_OF_ALIASES))
        return Positions(refined, picture, error) if error < coarse.error else coarse
    return replace(coarse, is_contradicted=True)


def _inner(pixels: Array, line: Line) -> Array:
    """Without the ends, where kernels are cut short by the source's edge."""
    margin = min(int(3 * max(1, 1 / max(abs(line.step), 1e-3))), len(pixels) // 6)
    return pixels[margin : len(pixels) - margin]


def _longest_line(measured: Array, within: float, least_rise: float) -> tuple[Line, range] | None:
    """A mirrored or repeated border holds ramps too, so try the middle and the start as well as the whole."""
    known = np.flatnonzero(np.isfinite(measured))
    count, best, best_rise = len(known), None, least_rise
    for start, stop in ((0.1, 0.9), (0.4, 0.6), (0.485, 0.515), (0.0, 0.03), (0.97, 1.0)):
        seed = known[int(start * count) : max(int(np.ceil(stop * count)), int(start * count) + 2)]
        run = seed
        for _ in range(3):
            if len(run) < 2:
                break
            line = _through(run, measured[run])
            strays = np.abs(measured[known] - line.at(known)) / within
            # Sharpening throws single pixels off the line. A border leaves it for good.
            lasting = (
                np.convolve(strays > 1, np.ones(_STRAY_RUN), "full")[_STRAY_RUN // 2 :][:count] == _STRAY_RUN
            )
            on_line = (strays <= 4) & ~lasting
            run = known[_run_around(on_line, int(np.searchsorted(known, seed[len(seed) // 2])))]
        if len(run) < 2:
            continue
        core = run[len(run) // 10 : len(run) - len(run) // 10]
        line = _through(core, measured[core])
        rise = abs(line.step) * len(run)
        if rise > best_rise * 1.1:
            best, best_rise = (line, range(run[0], run[-1] + 1)), rise
        if len(run) >= 0.8 * count:
            break
    return best


def _through(pixels: Array, positions: Array) -> Line:
    centred = pixels - pixels.mean()
    step = float(centred @ positions / (centred @ centred))
    return Line(step, float(positions.mean() - step * pixels.mean()))


def _run_around(flags: Array, index: int) -> slice:
    breaks = np.flatnonzero(~flags)
    if not flags[index]:
        return slice(0, 0)
    before, after = breaks[breaks < index], breaks[breaks > index]
    return slice(before[-1] + 1 if len(before) else 0, after[0] if len(after) else len(flags))


def _follow_waves(line: Line, pixels: Array, wave: Array, frequencies: Array) -> tuple[Line, float, float]:
    """Gauss-Newton on the line. Each wave's amplitude is free, since kernels damp them differently."""
    middle, half = (pixels[0] + pixels[-1]) / 2, (pixels[-1] - pixels[0]) / 2
    lever = (pixels - middle) / half
    for _ in range(4):
        phases = np.outer(line.at(pixels), frequencies)
        basis = np.column_stack([np.sin(phases), np.ones(len(pixels))])
        amplitudes = np.linalg.lstsq(basis, wave, rcond=None)[0]
        slope = np.cos(phases) @ (amplitudes[:-1] * frequencies)
        jacobian = np.column_stack([slope, slope * lever, basis])
        inverse = np.linalg.pinv(jacobian.T @ jacobian)
        solution = inverse @ jacobian.T @ wave
        shift, tilt = solution[:2]
        line = Line(line.step + tilt / half, line.origin + shift - tilt * middle / half)
        if abs(shift) + abs(tilt) < 2e-3:
            break
    misfit = float(np.std(wave - jacobian @ solution))
    # When enlarging, neighbouring samples share their errors.
    variance = abs(inverse[0, 0] + inverse[1, 1]) / np.clip(abs(line.step), 0.01, 1)
    return line, max(4 * misfit * float(np.sqrt(variance)), 0.04), misfit
