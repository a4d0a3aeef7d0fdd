"""Which kind of frame a side takes a camera's frames for."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import get_args

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.pixel_transform import MIXES, solid_responses
from preproc_guard.pixels.yuv import decode_frame, encode_frame
from preproc_guard.probes.patterns import RAMP_LOW, RAMP_RISE, SOLIDS, TINT, TINT_PERIOD, TINTS, draw
from preproc_guard.spec.camera import FORMAT_PAIRS, Camera, Matrix, Range
from preproc_guard.spec.fields import Size

COLORS = (*SOLIDS, *TINTS)


def find_decoding(hosts: Mapping[str, Array], camera: Camera) -> tuple[Camera, bool] | None:
    """The frame, and whether its chroma plane's place was seen. None if no decoding gives those colours.

    `hosts` holds the picture made of each frame probe.
    """
    responses = solid_responses({name: hosts[name] for name in COLORS})
    if responses is None:
        return None
    measured = np.array([responses[name] for name in COLORS])
    fits = {}
    for order, matrix, levels in product(FORMAT_PAIRS[camera.layout], get_args(Matrix), get_args(Range)):
        taken_for = camera.model_copy(update={"format": order, "matrix": matrix, "range": levels})
        fits[taken_for] = _fit(np.array([_seen(name, camera, taken_for) for name in COLORS]), measured)
    least = min(misfit for misfit, _ in fits.values())
    if least > tolerances.DECODERS_AGREE:
        return None

    def departures(taken_for: Camera) -> int:
        return sum(
            getattr(taken_for, name) != getattr(camera, name) for name in ("format", "matrix", "range")
        )

    # A grey model shows little of the chroma, so take the fewest faults that fit.
    best = min(
        (each for each, fit in fits.items() if fit[0] <= least + tolerances.DECODINGS_TIE), key=departures
    )
    if camera.layout != "semi-planar":
        return best, camera.layout == "packed" or camera.padded.height == camera.size.height
    rows = _chroma_shift(hosts, camera, best, fits[best][1])
    if not rows or camera.padded.height - rows < camera.size.height:
        return best, rows == 0
    stride = Size(height=camera.padded.height - rows, width=camera.padded.width)
    return best.model_copy(update={"stride": stride}), True


def _seen(solid: str, camera: Camera, taken_for: Camera) -> Array:
    small = {"size": Size(height=2, width=2), "stride": None}
    frame = encode_frame(draw(solid, 2, 2), camera.model_copy(update=small))
    return np.asarray(decode_frame(frame.reshape(-1), taken_for.model_copy(update=small))[0, 0], float)


ReadLevels = Callable[[Array], Array]


def _fit(rgb: Array, measured: Array) -> tuple[float, dict[str, ReadLevels]]:
    """The worst misfit in grey levels, and for each colour that a channel holds, how to read its levels."""
    worst, readers = 0.0, {}
    for channel, values in enumerate(measured.T):
        if not np.ptp(values):
            continue
        lines = {name: np.polyfit(values, rgb @ mix, 1) for name, mix in MIXES.items() if any(mix)}
        misfits = {
            name: np.abs(np.polyval(line, values) - rgb @ MIXES[name]).max() for name, line in lines.items()
        }
        name = min(misfits, key=misfits.__getitem__)
        worst = max(worst, float(misfits[name]))
        readers[name] = _reader(channel, lines[name])
    return worst, readers


def _reader(channel: int, line: Array) -> ReadLevels:
    return lambda host: np.polyval(line, host[::2, ::2, channel].astype(np.float64)).ravel()


def _chroma_shift(
    hosts: Mapping[str, Array], camera: Camera, taken_for: Camera, readers: dict[str, ReadLevels]
) -> int | None:
    """Rows by which the plane is read early. The ramp gives a pixel's row, and the tint its chroma's."""
    levels = readers.get("R" if taken_for.format == camera.format else "B")
    if levels is None:
        return None
    ramp, tint = levels(hosts["ramp-y"]), levels(hosts[TINT])
    dark, light = (_seen(name, camera, taken_for)[1] for name in ("grey40", "grey215"))
    ramp = 40 + (ramp - dark) * (215 - 40) / (light - dark)
    responds = levels(hosts["grey40"]) != levels(hosts["grey215"])
    kept = np.isfinite(ramp + tint) & responds & (ramp > 40) & (ramp < 215)
    phases = ((ramp - RAMP_LOW) / RAMP_RISE * camera.size.height - 0.5) * 2 * np.pi / TINT_PERIOD
    basis = np.column_stack([np.sin(phases), np.cos(phases), np.ones_like(phases)])
    if kept.sum() < 50 or np.ptp(phases[kept]) < 2:
        return None
    for _ in range(3):
        solution = np.linalg.lstsq(basis[kept], tint[kept], rcond=None)[0]
        errors = np.abs(basis @ solution - tint)
        kept &= errors <= 3 * np.median(errors[kept]) + 1
    lag = -np.arctan2(solution[1], solution[0]) * TINT_PERIOD / (2 * np.pi)
    # Planes start on even rows, and one chroma row serves two of the picture.
    return 2 * round(lag / 4) if np.hypot(*solution[:2]) > tolerances.TINT_IS_SEEN else None
