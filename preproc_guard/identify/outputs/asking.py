"""Putting questions to a side, and following planted objects into its replies."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.detector import DetectorHead, PlantedObject
from preproc_guard.identify.outputs import scenes
from preproc_guard.identify.outputs.canvas import source_on
from preproc_guard.identify.outputs.placing import Landing, Scenery, Subject, place
from preproc_guard.identify.outputs.views import Number, ResultView, numbers_in, views_of
from preproc_guard.identify.recovered import Recovered
from preproc_guard.pixels.affine import to_source
from preproc_guard.probes.places import PlacesJpeg, PlacesProbe
from preproc_guard.probes.probe import STANDARD_SIZES, SourceSize
from preproc_guard.sides.base import Side
from preproc_guard.worker.reactions import Delivery, Question, Reaction, Sampled

_log = logging.getLogger(__name__)
# For outputs that the side may misread into a flood: seconds, and times its slowest reply so far.
_LEAST_PATIENCE, _PATIENCE = 5.0, 3
# Among more boxes than this, one has any planted centre by chance.
_MOST_CENTRES = 100
# What 8 bits take off a planted score: half a step of 1/255 in each of two factors.
_SCORE_STEPS = 0.004
# A wide source and a tall one, each padded by an odd number of pixels.
_MAPPING_SIZES = STANDARD_SIZES[1:3]


@dataclass(frozen=True, eq=False)
class Reply:
    scenery: Scenery
    reaction: Reaction

    def canvas(self, picture: Sampled) -> tuple[Array, float] | None:
        return source_on(picture, self.scenery.source, self.scenery.model, self.scenery.from_model)

    @cached_property
    def views(self) -> list[ResultView]:
        views = views_of(self.reaction, self.scenery.source, self.canvas)
        # In 8 bits a box no longer ends on whole pixels, so cutting it to them loses up to one.
        lost = self.scenery.scale * self.reaction.is_quantized
        return [
            replace(each, slack=each.slack + lost * np.abs(each.from_source[:2, :2]).max()) for each in views
        ]

    def as_received(self, head: DetectorHead, planted: PlantedObject) -> PlantedObject:
        """With the box that its 8-bit outputs hold."""
        if not self.reaction.received or head.is_list or head.has("angle"):
            return planted
        return replace(planted, box=_boxes_in(self, head)[head.rows_of([planted])[0]])

    @property
    def text(self) -> str:
        return "\n".join([*self.reaction.labels, self.reaction.returned, self.reaction.printed])

    @cached_property
    def numbers(self) -> list[Number]:
        return numbers_in(self.text)

    @property
    def amount(self) -> float:
        """About how many boxes it could hold."""
        return len(self.reaction.shapes) + len(self.numbers) / 4

    def shows(self, value: float) -> bool:
        """Whether a number with decimals, or a percentage, is that value rounded or cut."""
        steps = _SCORE_STEPS * self.reaction.is_quantized
        return any(
            each.unit < 1 and abs(each.value - value) <= max(each.unit * 1.001, 2e-3) + steps
            for each in self.numbers
        )


@dataclass(frozen=True)
class Reading:
    """How a side takes the outputs to be written."""

    head: DetectorHead
    dequantized: tuple[tuple[float, float], ...] = ()
    """The gain and offset that it first applies to each."""
    delivery: Delivery | None = None

    def outputs(self, objects: Sequence[PlantedObject], idle_boxes: bool = True) -> Question:
        arrays = self.head.encode(objects, idle_boxes)
        undone = [
            (each - offset) / gain for each, (gain, offset) in zip(arrays, self.dequantized, strict=False)
        ]
        return Question(undone or arrays, "steps" if undone else self.delivery)


@dataclass(frozen=True, eq=False)
class Sighting:
    """Planted objects, each with the latest reply to outputs that held it."""

    head: DetectorHead
    objects: Sequence[PlantedObject]
    replies: Sequence[Reply]

    def __post_init__(self) -> None:
        pairs = zip(self.objects, self.replies, strict=True)
        object.__setattr__(self, "objects", [reply.as_received(self.head, each) for each, reply in pairs])

    def placements(
        self, planted: Array | None = None, subject: Subject = "boxes", is_free: bool = True
    ) -> Iterator[Landing]:
        """One for each view. `planted` has as many rows for each object, and by default its box."""
        shapes = np.array([each.bounds for each in self.objects]) if planted is None else planted
        by_key = [{view.key: view for view in reply.views} for reply in self.replies]
        for key, view in {key: view for views in by_key for key, view in views.items()}.items():
            # A crop has a margin of its own, and unknown anchors leave a box's size open.
            by_centres = shapes.shape[1] == 4 and (view.medium == "cropped" or not self.head.knows_anchors)
            pools = [
                _pool(views.get(key), shapes.shape[1], by_centres)
                for views in by_key
                for _ in range(len(shapes) // len(by_key))
            ]
            yield place(
                self.replies[0].scenery,
                subject,
                view,
                _centres(shapes) if by_centres else shapes,
                pools,
                is_free=is_free,
            )

    def by_corners(self, corners: Sequence[tuple[int, int]]) -> Landing | None:
        """Whether such corners of the reported boxes lie on the objects' centres, whatever their sizes."""
        centres, found = np.array([each.centre for each in self.objects]), []
        for view in self.replies[0].views:
            alike = [[each.boxes for each in reply.views if each.key == view.key] for reply in self.replies]
            boxes = [np.vstack([view.boxes[:0], *each]) for each in alike]
            if max(map(len, boxes)) <= _MOST_CENTRES:
                pools = [each[:, corners].reshape(-1, 2) for each in boxes]
                found.append(place(self.replies[0].scenery, "boxes", view, centres, pools, is_free=False))
        return max((each for each in found if each.count), key=lambda each: each.count, default=None)

    def best(
        self, planted: Array | None = None, subject: Subject = "boxes", is_free: bool = True
    ) -> Landing | None:
        found = [each for each in self.placements(planted, subject, is_free) if each.count]
        return max(
            found,
            key=lambda each: (
                each.is_complete,
                each.view.medium == "drawn",
                each.kind == "right",
                each.count,
            ),
            default=None,
        )


class Asker:
    def __init__(self, side: Side, known: Recovered, stated: Sequence[SourceSize], folder: Path) -> None:
        self._side, self._folder, self._slowest = side, folder, 0.0
        self.size, self.stated = known.size, tuple(stated)
        self.sceneries = {
            source: Scenery(
                source,
                self.size,
                to_source(size.plan, size.orientation, size.rotated_last),
            )
            for source, size in known.sizes.items()
        }
        # At the model's own size most ways to map back agree, so decoding is seen alone.
        own = self.sceneries.get(self.size)
        unmeasured = Scenery(self.size, self.size, np.eye(3))
        nearest = min(
            self.sceneries.values(),
            key=lambda each: -np.prod(each.region[2:] - each.region[:2]),
            default=unmeasured,
        )
        self.home = own or (unmeasured if self.size in known.results else nearest)
        self._probes: dict[SourceSize, PlacesProbe] = {}

    @property
    def mapping_sceneries(self) -> list[Scenery]:
        sizes = [each for each in dict.fromkeys([*_MAPPING_SIZES, *self.stated]) if each in self.sceneries]
        return [self.sceneries[each] for each in sizes] or list(self.sceneries.values())[:2]

    def ask(
        self,
        outputs: Sequence[Array] | Question,
        scenery: Scenery | None = None,
        is_guess: bool = False,
        **more: Any,
    ) -> Reply:
        scenery, started = scenery or self.home, time.monotonic()
        kind = PlacesProbe if self._side.info.answers_probes else PlacesJpeg
        probe = self._probes.setdefault(scenery.source, kind.at(scenery.source, self._folder))
        seconds = max(_LEAST_PATIENCE, _PATIENCE * self._slowest) if is_guess else None
        question = outputs if isinstance(outputs, Question) else Question(outputs)
        reaction = self._side.react(probe, replace(question, notes_cuts=True, seconds=seconds, **more))
        assert reaction
        if not is_guess and not reaction.was_held_back:
            self._slowest = max(self._slowest, time.monotonic() - started)
        _log.debug(
            "Given %s at %s, the side drew %d shapes from %s, wrote %r and %s",
            [each.shape for each in question.outputs],
            scenery.source,
            len(reaction.shapes),
            [each.points for each in reaction.shapes[:6]],
            "\n".join([*reaction.labels, reaction.returned, reaction.printed])[:300],
            reaction.ending,
        )
        return Reply(scenery, reaction)

    def follow(
        self,
        reading: Reading,
        objects: Sequence[PlantedObject],
        scenery: Scenery | None = None,
        judge: Callable[[Sighting], Landing | None] = Sighting.best,
        top: float = scenes.TOP_SCORE,
        **more: Any,
    ) -> Sighting:
        """Plant them, and again those that are not found: a side may report only its best few."""
        planted, replies = list(objects), dict[int, Reply]()
        missing = list(range(len(planted)))
        while True:
            for index, each in zip(missing, scenes.ranked([planted[at] for at in missing], top), strict=True):
                planted[index] = each
            reply = self.ask(reading.outputs([planted[at] for at in missing]), scenery, **more)
            replies |= dict.fromkeys(missing, reply)
            sighting = Sighting(reading.head, tuple(planted), [replies[at] for at in range(len(planted))])
            found = judge(sighting)
            left = [at for at in missing if found and not found.is_found[at]]
            if len(left) in (0, len(missing)):
                return sighting
            missing = left

    def one_by_one(
        self, reading: Reading, objects: Sequence[PlantedObject], scenery: Scenery, top: float
    ) -> Sighting:
        planted = [replace(each, score=top) for each in objects]
        return Sighting(
            reading.head, planted, [self.ask(reading.outputs([each]), scenery) for each in planted]
        )


@lru_cache(maxsize=4)
def _boxes_in(reply: Reply, head: DetectorHead) -> Array:
    return head.decode(reply.reaction.received)[0]


@lru_cache(maxsize=256)
def _pool(view: ResultView | None, width: int, by_centres: bool) -> Array:
    if view is None:
        return np.empty((0, 2 if by_centres else width))
    pool = np.unique(
        _centres(view.boxes) if by_centres else view.boxes if width == 4 else view.points, axis=0
    )
    return pool[:0] if by_centres and len(pool) > _MOST_CENTRES else pool


def _centres(boxes: Array) -> Array:
    return np.asarray((boxes[:, :2] + boxes[:, 2:]) / 2)
