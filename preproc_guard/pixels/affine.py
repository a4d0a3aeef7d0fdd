"""Maps between two pictures' coordinates, as 3x3 matrices. (0, 0) is the first pixel's outer corner."""

import numpy as np
from numpy.typing import ArrayLike

from preproc_guard.arrays import Array
from preproc_guard.pixels.orientation import axes_of, inverse
from preproc_guard.spec.geometry import Plan
from preproc_guard.spec.model import Orientation


def scaling(scale: ArrayLike, shift: ArrayLike = 0.0) -> Array:
    """Each argument is one number, or x and y."""
    matrix = np.eye(3)
    matrix[[0, 1], [0, 1]], matrix[:2, 2] = scale, shift
    return matrix


def mapped_points(matrix: Array, points: ArrayLike) -> Array:
    return np.asarray(np.asarray(points, float) @ matrix[:2, :2].T + matrix[:2, 2])


def mapped(matrix: Array, shapes: Array) -> Array:
    """Rows of x and y, or of x1, y1, x2, y2. A box's edges stay in order under a flip."""
    if shapes.shape[-1] == 2:
        return mapped_points(matrix, shapes)
    return bounds_of(mapped_points(matrix, shapes.reshape(*shapes.shape[:-1], 2, 2)))


def bounds_of(points: Array) -> Array:
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def rotation(angle: float, centre: ArrayLike = (0.0, 0.0)) -> Array:
    """In radians, clockwise on the screen."""
    matrix = np.eye(3)
    matrix[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    matrix[:2, 2] = np.asarray(centre) - mapped_points(matrix, centre)
    return matrix


def undoing(turn: Orientation, width: int, height: int) -> Array:
    """From a turned picture of this size back to the picture as it was."""
    swapped, *reversals = axes_of(inverse(turn))
    sides = np.array([height, width] if swapped else [width, height])
    flips = scaling(np.where(reversals, -1, 1), np.where(reversals, sides, 0))
    return flips @ np.eye(3)[[1, 0, 2]] if swapped else flips


def to_source(plan: Plan, turn: Orientation = "none", is_turned_last: bool = False) -> Array:
    """From the model's input to the source, which was turned before the resize or after it."""
    x, y = plan.x, plan.y
    unresized = np.linalg.inv(scaling((x.scale, y.scale), (x.origin, y.origin)))
    if is_turned_last:
        return np.asarray(
            unresized @ undoing(turn, *((y.size, x.size) if axes_of(turn)[0] else (x.size, y.size)))
        )
    return np.asarray(undoing(turn, x.source, y.source) @ unresized)


def similarity(points: Array, goals: Array) -> Array:
    """The rotation, uniform scale and shift that bring the points nearest to their goals."""
    given, wanted = (each[:, 0] + 1j * each[:, 1] for each in (points, goals))
    centred = given - given.mean()
    factor = np.vdot(centred, wanted) / np.vdot(centred, centred)
    shift = wanted.mean() - factor * given.mean()
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]]
    )
