"""Each way to read a side's reaction as boxes and points. Most hold much that is neither."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from preproc_guard.arrays import Array
from preproc_guard.identify.outputs.canvas import marks_on, to_source
from preproc_guard.pixels.affine import bounds_of, mapped
from preproc_guard.pixels.regions import to_edges
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.roi import BoxOrder
from preproc_guard.worker.reactions import DrawnShape, Reaction, Sampled

Medium = Literal["drawn", "shown", "printed", "returned", "cropped"]
Placer = Callable[[Sampled], tuple[Array, float] | None]

# Digits after a letter belong to a name, as in x1 or float32, unless a score follows its label at once.
_NUMBER = re.compile(r"(?:-?\d+\.\d*|(?<![\w.])-?\d+|(?<=[^\x00-\x7f])\d+)(?:e[-+]?\d+)?( ?%)?", re.ASCII)
_MOST_NUMBERS = 3000
# Shares of the picture are often printed to two decimals.
_SHARE_SLACK = 0.006
# Strokes and text are thinner than this, in pixels, and masks are wider.
_STROKE = 5


class Number(NamedTuple):
    value: float
    unit: float
    """Of its last digit."""


@dataclass(frozen=True, eq=False)
class ResultView:
    medium: Medium
    boxes: Array
    points: Array
    size: tuple[int, ...]
    """Of the picture that they are on."""
    from_source: Array = field(default_factory=lambda: np.eye(3))
    slack: float = 0.0
    """In that picture's pixels."""
    location: str | None = None
    order: BoxOrder = "xyxy"
    in_shares: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """The same for the same reading of another run."""
        return self.medium, self.order, self.in_shares, self.size


def numbers_in(text: str) -> list[Number]:
    found = []
    for match, _ in zip(_NUMBER.finditer(text), range(_MOST_NUMBERS), strict=False):
        digits, _, exponent = match[0].rstrip(" %").partition("e")
        scale = 0.01 if match[1] else 1
        power = max(min(int(exponent or 0), 30), -30) - len(digits.partition(".")[2])
        found.append(Number(float(match[0].rstrip(" %")) * scale, 10.0**power * scale))
    return found


def views_of(reaction: Reaction, source: SourceSize, place: Placer) -> list[ResultView]:
    """The most telling first."""
    views = list(_drawn(reaction, place))
    views += [
        *_written("returned", reaction.returned, source),
        *_written("printed", reaction.printed, source),
    ]
    matrices = [(each, to_source(each, source)) for each in reaction.cuts]
    cuts = [
        mapped(found, np.array([0, 0, *each.shape[1::-1]])) for each, found in matrices if found is not None
    ]
    if cuts:
        slack = max(source) / 200  # The probe's ramps are whole levels.
        views.append(
            ResultView(
                "cropped",
                np.array(cuts),
                np.empty((0, 2)),
                source,
                slack=slack,
                location=reaction.cuts[0].location,
            )
        )
    return views + list(_outlined(reaction, place) if reaction.handed and not reaction.shapes else ())


def mask_views(reaction: Reaction, without: Reaction, place: Placer) -> Iterator[ResultView]:
    """The regions in which the pictures of two runs differ."""
    for picture, plain in zip(reaction.pictures, without.pictures, strict=False):
        if picture.shape == plain.shape and (found := place(plain)):
            change = np.atleast_3d(np.abs(picture.samples.astype(np.float32) - plain.samples)).max(axis=2)
            changed = (change > change.max() / 16).astype(np.uint8)
            regions = cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((_STROKE, _STROKE), np.uint8))
            boxes = to_edges(cv2.connectedComponentsWithStats(regions)[2][1:, :4].astype(float), "xywh")
            yield ResultView("shown", boxes, np.empty((0, 2)), picture.shape[1::-1], *found, picture.location)


def _drawn(reaction: Reaction, place: Placer) -> Iterator[ResultView]:
    # Decoders also draw on small one-channel masks of their own.
    coloured = [each for each in reaction.canvases if len(each.shape) == 3]
    for canvas in reversed(coloured or reaction.canvases):
        shapes = [each for each in reaction.shapes if each.canvas == canvas.shape]
        if shapes and (found := place(canvas)):
            outlines = [each for each in shapes if each.form in ("rectangle", "polygon")]
            outlines = [each for each in outlines if not each.is_filled] or outlines
            boxes = [*(bounds_of(np.array(each.points)) for each in outlines), *_joined_lines(shapes)]
            points = [point for each in shapes if each.form != "rectangle" for point in each.points]
            location = (outlines or shapes)[0].location
            yield ResultView(
                "drawn",
                np.reshape(boxes, (-1, 4)),
                np.reshape(points, (-1, 2)),
                canvas.shape[1::-1],
                *found,
                location,
            )


def _outlined(reaction: Reaction, place: Placer) -> Iterator[ResultView]:
    """For a C program that draws by itself. A box is a hole in the marks, whatever text touches it."""
    for picture in reaction.pictures[-1:]:
        if picture.samples.ndim == 3 and (found := place(picture)):
            inside = cv2.connectedComponentsWithStats((~marks_on(picture)).astype(np.uint8), connectivity=4)[
                2
            ][1:]
            holes = inside[
                (inside[:, 2:4].min(axis=1) > _STROKE) & (2 * inside[:, 4] > inside[:, 2:4].prod(axis=1))
            ]
            boxes = to_edges(holes[:, :4].astype(float), "xywh") + np.array([-1, -1, 1, 1]) * _STROKE / 4
            size, slack = picture.shape[1::-1], found[1] + _STROKE / 2
            yield ResultView("shown", boxes, np.empty((0, 2)), size, found[0], slack, picture.location)


def _joined_lines(shapes: Sequence[DrawnShape]) -> Iterator[Array]:
    """A box may be drawn as its four sides, or as eight strokes at its corners."""
    lines = np.array([each.points for each in shapes if each.form == "line"])
    for count in (4, 8):
        for start in range(len(lines) - count + 1):
            yield bounds_of(lines[start : start + count].reshape(-1, 2))


def _written(medium: Medium, text: str, source: SourceSize) -> Iterator[ResultView]:
    values = np.nan_to_num([each.value for each in numbers_in(text)]).clip(-1e9, 1e9)
    if len(values) < 4:
        return
    for in_shares in (False, True):
        unit = source if in_shares else (1, 1)
        for order in get_args(BoxOrder):
            boxes = mapped(np.eye(3), to_edges(sliding_window_view(values, 4), order, unit))
            points = sliding_window_view(values, 2) * unit
            yield ResultView(
                medium,
                boxes,
                points,
                source,
                np.eye(3),
                in_shares * _SHARE_SLACK * max(source),
                None,
                order,
                in_shares,
            )
