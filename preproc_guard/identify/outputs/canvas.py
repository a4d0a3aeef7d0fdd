"""Where the source lies in a picture that the side drew on, showed or cut out."""

from typing import get_args

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.pixels.affine import mapped_points, scaling, undoing
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.probes.patterns import RAMP_LOW, RAMP_RISE
from preproc_guard.probes.places import BLUE
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.model import Orientation
from preproc_guard.worker.inside.canvases import places
from preproc_guard.worker.reactions import Sampled

# A line of text in a square canvas still covers this many samples.
_FEWEST_SAMPLES = 40
# Sizes that are rounded to whole pixels keep their aspect this well.
_SAME_ASPECT = 0.02
# Levels of blue. JPEG rings by less beside a line, and pure blue lies twice as far.
_PAINTED = 27


def source_on(
    canvas: Sampled, source: SourceSize, model: SourceSize, from_model: Array
) -> tuple[Array, float] | None:
    """The map from the source to the canvas, and how many of its pixels that may be off."""
    sides = np.array(canvas.shape[1::-1])
    as_model = from_model @ scaling(np.divide(model, sides))
    pairs = _pairs(canvas, source)
    if pairs is None:  # It is blank, or tinted.
        if abs(sides[0] * source.height / sides[1] / source.width - 1) < _SAME_ASPECT:
            return scaling(sides / source), 0.0
        is_like_model = abs(sides[0] * model.height / sides[1] / model.width - 1) < _SAME_ASPECT
        return (np.linalg.inv(as_model), 0.0) if is_like_model else None
    usual = [_whole(source, sides, turn) for turn in get_args(Orientation)]
    for matrix in (usual[0], as_model, *usual[1:]):
        if _misfit(matrix, *pairs, source) < tolerances.SAME_CANVAS:
            return np.linalg.inv(matrix), 0.0
    fitted = to_source(canvas, source)
    if fitted is None:
        return None
    inverse = np.linalg.inv(fitted)
    return inverse, float(np.abs(inverse[:2, :2] @ source).max() / RAMP_RISE * tolerances.SAME_CANVAS)


def to_source(picture: Sampled, source: SourceSize) -> Array | None:
    """By a fit to its pixels alone."""
    pairs = _pairs(picture, source)
    if pairs is None:
        return None
    here, there = pairs
    solution = np.linalg.lstsq(np.column_stack([here, np.ones(len(here))]), there, rcond=None)[0]
    matrix = np.vstack([solution.T, [0, 0, 1]])
    is_sound = (
        _misfit(matrix, here, there, source) < tolerances.SAME_CANVAS and abs(np.linalg.det(matrix)) > 1e-6
    )
    return matrix if is_sound else None


def corner_in_source(cut: Sampled, source: SourceSize) -> tuple[int, int] | None:
    """Of a picture that is a plain slice of the source."""
    pairs = _pairs(cut, source)
    if pairs is None:
        return None
    shift = np.rint((pairs[1] - pairs[0]).mean(axis=0))
    is_slice = _misfit(scaling(1, shift), *pairs, source) < tolerances.SAME_CANVAS
    return (int(shift[0]), int(shift[1])) if is_slice else None


def marks_on(picture: Sampled) -> Array:
    """Where the probe has been painted over."""
    off = (np.abs(picture.samples[..., at].astype(np.int16) - BLUE) > _PAINTED for at in (0, 2))
    return np.asarray(min(off, key=np.count_nonzero))


def _whole(source: SourceSize, sides: Array, turn: Orientation) -> Array:
    turned = source.rotated() if axes_of(turn)[0] else source
    return np.asarray(undoing(turn, *turned) @ scaling(np.divide(turned, sides)))


def _pairs(picture: Sampled, source: SourceSize) -> tuple[Array, Array] | None:
    """Places in the picture, and the places in the source that they show."""
    samples = picture.samples
    if samples.ndim != 3 or samples.shape[2] < 3:
        return None
    rows, columns = places(picture.shape[0]), places(picture.shape[1])
    if samples.shape[:2] == picture.shape[:2]:
        samples = samples[rows][:, columns]
    levels = samples[..., :3].astype(float)
    levels = max((levels, levels[..., ::-1]), key=lambda each: np.count_nonzero(each[..., 2] == BLUE))
    shown = levels[..., 2] == BLUE
    if np.count_nonzero(shown) < _FEWEST_SAMPLES:
        return None
    here = np.stack(np.meshgrid(columns, rows), axis=-1)[shown] + 0.5
    return here, (levels[shown][:, :2] - RAMP_LOW) / RAMP_RISE * source


def _misfit(matrix: Array, here: Array, there: Array, source: SourceSize) -> float:
    """In grey levels. A few samples may lie under earlier drawings."""
    return float(
        np.quantile(np.abs((mapped_points(matrix, here) - there) / source * RAMP_RISE).max(axis=1), 0.9)
    )
