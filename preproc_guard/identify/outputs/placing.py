"""Finding planted shapes among what a side reported, and the map by which they got there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.outputs.views import ResultView
from preproc_guard.pixels.affine import mapped, mapped_points, scaling
from preproc_guard.probes.probe import SourceSize

Subject = Literal["boxes", "keypoints", "masks", "rotated boxes"]
MapKind = Literal["right", "missing", "pad", "fit", "scale", "clamped"]
UsualMap = Literal["stretch", "letterbox", "letterbox at the top left"]

# A fit has four unknowns, so a third box must confirm what two give. Points need one more.
_FEWEST_TO_FIT = 3
# More candidates are a flood, and pairing them all takes seconds.
_MOST_TO_PAIR = 160
_LARGEST_ZOOM = 20


@dataclass(frozen=True, eq=False)
class Scenery:
    """One source size, and where the side's preprocessing put it in the model's input."""

    source: SourceSize
    model: SourceSize
    from_model: Array

    @property
    def region(self) -> Array:
        """The edges of the picture in the model's input."""
        edges = mapped(np.linalg.inv(self.from_model), np.array([0, 0, *self.source]))
        return np.asarray(edges.clip(0, np.tile(self.model, 2)))

    @property
    def scale(self) -> float:
        """Source pixels to one of the model's."""
        return float(np.abs(self.from_model[:2, :2]).max())

    def usual_maps(self) -> dict[UsualMap, Array]:
        ratios = np.divide(self.source, self.model)
        spare = np.multiply(self.model, ratios.max()) - self.source
        return {
            "stretch": scaling(ratios),
            "letterbox": scaling(ratios.max(), -spare / 2),
            "letterbox at the top left": scaling(ratios.max()),
        }

    def fit_of(self, matrix: Array) -> UsualMap | None:
        return next((name for name, usual in self.usual_maps().items() if self.is_same(matrix, usual)), None)

    def is_same(self, one: Array, other: Array) -> bool:
        corners = self.region.reshape(2, 2)
        apart = np.abs(mapped_points(one, corners) - mapped_points(other, corners)).max()
        return bool(apart <= tolerances.SAME_MAP * (np.abs(other[:2, :2]).max() + 1))


@dataclass(frozen=True, eq=False)
class Landing:
    """Rows are boxes or points, in the pixels of the view's picture."""

    scenery: Scenery
    subject: Subject
    view: ResultView
    planted: Array
    """In the model's pixels."""
    matrix: Array
    """The map that the side seems to use."""
    seen: Array
    """NaN for a shape that was not found."""
    is_hidden: Array
    """That map puts the shape outside the picture, so a side may drop it."""
    kind: MapKind = "right"

    @property
    def is_found(self) -> Array:
        return np.asarray(~np.isnan(self.seen[:, 0]))

    @property
    def count(self) -> int:
        return int(self.is_found.sum())

    @property
    def is_complete(self) -> bool:
        return bool((self.is_found | self.is_hidden).all()) and self.count >= min(2, len(self.seen))

    @property
    def expected_in_source(self) -> Array:
        return mapped(self.scenery.from_model, self.planted)

    @property
    def seen_in_source(self) -> Array:
        return mapped(np.linalg.inv(self.view.from_source), self.seen[self.is_found])

    @property
    def errors(self) -> Array:
        """Of each coordinate that was found, in source pixels."""
        return np.asarray(self.seen_in_source - self.expected_in_source[self.is_found])

    @property
    def matrix_in_source(self) -> Array:
        return np.asarray(np.linalg.inv(self.view.from_source) @ self.matrix)


def place(
    scenery: Scenery,
    subject: Subject,
    view: ResultView,
    planted: Array,
    pools: Sequence[Array],
    blur: float = 0.0,
    is_free: bool = True,
) -> Landing:
    """`pools` holds the candidates for each planted shape, and `blur` how coarsely it could be planted."""
    right = view.from_source @ scenery.from_model

    def tried(matrix: Array, kind: MapKind = "right", limits: Sequence[int] = view.size) -> Landing:
        reach = (
            (tolerances.SAME_OBJECT + blur) * np.abs(matrix[:2, :2]).max()
            + tolerances.DRAWN_PIXEL
            + view.slack
        )
        seen, is_hidden = _matches(mapped(matrix, planted), pools, reach, limits, kind == "clamped")
        return Landing(scenery, subject, view, planted, matrix, seen, is_hidden, kind)

    best = tried(right)
    if best.is_complete or not is_free or not any(map(len, pools)):
        return best
    wrong_limits = (mapped_points(view.from_source, each) for each in (scenery.model, scenery.source[::-1]))
    others = [tried(right, "clamped", each.tolist()) for each in wrong_limits if planted.shape[1] == 4]
    others += [tried(matrix, "scale") for matrix in _usual_mistakes(scenery, view)]
    others = [each for each in others if each.count > best.count]
    if not any(each.is_complete for each in others):
        fits = (tried(matrix, "scale") for matrix in _fits(planted, pools))
        fewest = _FEWEST_TO_FIT + (planted.shape[1] == 2)
        others += [each for each in fits if each.count >= max(fewest, best.count + 1)]
    other = max(others, key=lambda each: (each.is_complete, each.count), default=None)
    if other is None:
        return best
    return other if other.kind == "clamped" else replace(other, kind=_kind_of(other))


def _matches(
    predicted: Array, pools: Sequence[Array], reach: float, limits: Sequence[int], may_collapse: bool
) -> tuple[Array, Array]:
    """A side may clip each edge, or leave it. One that is clipped away counts only if it `may_collapse`."""
    clipped = predicted.clip(0, np.resize(limits, predicted.shape[1]))
    if predicted.shape[1] == 4:
        is_hidden = (clipped[:, 2:] - clipped[:, :2]).min(axis=1) < 2 * reach
    else:
        is_hidden = (clipped != predicted).any(axis=1)
    seen = np.full(predicted.shape, np.nan)
    for index, pool in enumerate(pools):
        if len(pool):
            apart = np.abs(pool - predicted[index])
            apart = (
                apart
                if is_hidden[index] and not may_collapse
                else np.minimum(apart, np.abs(pool - clipped[index]))
            ).max(axis=1)
            if apart.min() <= reach:
                seen[index] = pool[apart.argmin()]
    return seen, is_hidden


def _usual_mistakes(scenery: Scenery, view: ResultView) -> Iterator[Array]:
    """Tried first, since clipping may leave too little to fit a map to."""
    scale, shift = np.diag(scenery.from_model)[:2], scenery.from_model[:2, 2]
    shifts = (0 * shift, shift / np.where(scale, scale, 1), shift * scale, 2 * shift, -shift, shift[::-1])
    maps = [*scenery.usual_maps().values(), *(scaling(scale, each) for each in shifts)]
    maps += [scaling(scale[::-1], shift), scaling(np.divide(scenery.source[::-1], scenery.model))]
    yield from (np.eye(3), view.from_source)
    yield from (view.from_source @ each for each in maps if np.linalg.det(each))


def _fits(planted: Array, pools: Sequence[Array]) -> Iterator[Array]:
    """Scalings that take two planted shapes to two candidates, and then as many more as can be."""
    width = planted.shape[1] // 2
    pairs = sorted(
        combinations(range(len(planted)), 2),
        key=lambda pair: -np.abs(planted[pair[0]] - planted[pair[1]]).min(),
    )
    for first, second in pairs[:3]:
        ones, others = pools[first], pools[second]
        given = planted[[first, second]].reshape(-1, 2)
        if not 0 < len(ones) * len(others) <= _MOST_TO_PAIR**2 or not np.ptp(given, axis=0).all():
            continue
        seen = np.concatenate(np.broadcast_arrays(ones[:, None], others[None]), axis=2).reshape(
            -1, 2 * width, 2
        )
        centred = given - given.mean(axis=0)
        scales = (seen * centred).sum(axis=1) / (centred**2).sum(axis=0)
        shifts = seen.mean(axis=1) - scales * given.mean(axis=0)
        misfits = np.abs(given * scales[:, None] + shifts[:, None] - seen).max(axis=(1, 2))
        is_sound = ((scales > 1 / _LARGEST_ZOOM) & (scales < _LARGEST_ZOOM)).all(axis=1)
        is_sound &= misfits < tolerances.SAME_OBJECT * scales.max(axis=1) + tolerances.DRAWN_PIXEL
        scales, shifts, misfits = scales[is_sound], shifts[is_sound], misfits[is_sound]
        third = next((at for at in range(len(planted)) if at not in (first, second) and len(pools[at])), None)
        if width == 1 and third is not None:  # Any two points fit, so a third must choose.
            misfits = (
                np.abs((planted[third] * scales + shifts)[:, None] - pools[third]).max(axis=2).min(axis=1)
            )
        for at in np.argsort(misfits)[:6]:
            yield scaling(scales[at], shifts[at])


def _kind_of(found: Landing) -> MapKind:
    scenery, matrix = found.scenery, found.matrix_in_source
    is_unmapped = any(scenery.is_same(each, np.eye(3)) for each in (found.matrix, matrix))
    if is_unmapped and not scenery.is_same(scenery.from_model, np.eye(3)):
        return "missing"
    centre = scenery.region.reshape(2, 2).mean(axis=0)
    aligned = scaling(1, mapped_points(scenery.from_model, centre) - mapped_points(matrix, centre)) @ matrix
    if scenery.is_same(aligned, scenery.from_model):
        return "pad"
    return "fit" if scenery.fit_of(matrix) else "scale"
