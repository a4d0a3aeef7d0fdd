"""All the questions for a detector with a known head, in turn."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from preproc_guard.heads.detector import DetectorHead, PlantedObject
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.standard import COCO_CLASSES
from preproc_guard.identify.outputs import labels, scenes
from preproc_guard.identify.outputs.asking import Asker, Reading, Sighting
from preproc_guard.identify.outputs.attempts import Attempt
from preproc_guard.identify.outputs.decoder import FLOOD, DecoderSearch
from preproc_guard.identify.outputs.mapping import follow_objects, new_in
from preproc_guard.identify.outputs.recovered import (
    Drawing,
    LabelUse,
    Misreading,
    OpenQuestion,
    RecoveredOutputs,
)
from preproc_guard.pixels.affine import mapped

_log = logging.getLogger(__name__)
_MOST_SHOWN = 150


def study_detector(asker: Asker, model: ModelOutputs, heads: Sequence[DetectorHead]) -> RecoveredOutputs:
    """With no `heads`, the side's own is searched for, and only the way back is judged."""
    return _Study(asker, model, heads).run()


class _Study:
    def __init__(self, asker: Asker, model: ModelOutputs, heads: Sequence[DetectorHead]) -> None:
        self._asker, self._model, self._heads = asker, model, heads
        self._search = DecoderSearch(asker, model)
        self._misreadings: list[Misreading] = []
        self._gaps: set[OpenQuestion] = set()

    def run(self) -> RecoveredOutputs:
        first, best = self._search.search(self._heads) if self._heads else self._search.guess()
        result = RecoveredOutputs(self._model, first.reply.reaction, next(iter(self._heads), None))
        if self._heads and not best.is_complete and not best.is_replayed:
            self._misreadings += self._skipped_levels(best) or self._plainly_wrong(first)
        found = best.found
        is_seen = found and (
            found.is_complete
            or (not best.misreadings and found.kind == "right" and 2 * found.count >= len(found.seen))
        )
        if found and is_seen:
            result = self._with_details(result, self._for_its_task(best))
        is_wrong = best.misreadings or (self._heads and not is_seen)
        return replace(
            result,
            misreadings=tuple(dict.fromkeys(self._misreadings)),
            gaps=frozenset(self._gaps),
            first_drawing=self._drawing(first) if is_wrong else None,
        )

    def _with_details(self, result: RecoveredOutputs, best: Attempt) -> RecoveredOutputs:
        assert best.found
        search, head, view = self._search, best.reading.head, best.found.view
        shift = self._shift(best) if best.is_replayed else None
        self._misreadings += [replace(each, shift=shift) for each in best.misreadings]
        result = replace(result, medium=view.medium, head=result.head if best.misreadings else head)
        if best.is_replayed:
            return result
        is_alone = len(set(map(id, best.sighting.replies))) >= best.found.count > 2
        self._note_gaps(best)
        use = None
        if self._heads:
            use, other = self._classes(best)
            if not head.is_list:  # In a picture, boxes that overlap cannot be told apart.
                self._overlaps(best.reading, other, is_alone or view.medium == "shown")
        followed = follow_objects(self._asker, best.reading, view, search.label, search.top, is_alone)
        self._misreadings += {each.habit: each for each in reversed(followed.misreadings)}.values()
        self._gaps |= followed.gaps
        return replace(
            result, labels=use, placements=tuple(followed.placements), lost_at=tuple(followed.lost_at)
        )

    def _note_gaps(self, best: Attempt) -> None:
        head, empty = best.reading.head, self._search.empty(best.reading).reaction
        gaps = {
            OpenQuestion.NO_MODEL: not self._heads,
            OpenQuestion.SEVERAL_HEADS: any(_is_rival(each, head) for each in self._heads)
            and not best.misreadings,
            OpenQuestion.ANCHORS: not head.knows_anchors
            and not any(each.habit == "anchors" for each in best.misreadings),
            OpenQuestion.SCORES: not best.shows_scores,
            OpenQuestion.SOME_OBJECTS: not best.is_complete and not self._misreadings,
            OpenQuestion.EMPTY_FRAME: bool(empty.crash and not best.reply.reaction.crash),
            OpenQuestion.NO_GEOMETRY: not self._asker.sceneries,
        }
        self._gaps |= {gap for gap, is_open in gaps.items() if is_open}

    def _for_its_task(self, best: Attempt) -> Attempt:
        """The last channels may be classes, keypoints or an angle. The side's names and dots say which."""
        head, use = best.reading.head, self._named(best)
        has_points = bool(best.found and best.found.view.medium == "drawn" and len(best.found.view.points))
        for other in (
            self._heads if not best.misreadings and not head.keypoints and not head.has("angle") else ()
        ):
            is_named = use and len(use.names) == other.classes != head.classes
            if (other.logits == head.logits or head.has("score_sum")) and (
                is_named or (has_points and not use and other.keypoints)
            ):
                tried = self._search.attempt(Reading(other))
                points = np.array([each.keypoints for each in tried.sighting.objects])
                if tried.is_complete and (
                    is_named or tried.sighting.best(points.reshape(-1, 2), "keypoints", False)
                ):
                    return tried
        return best

    def _named(self, best: Attempt) -> LabelUse | None:
        return labels.named(
            best.reply, self._search.empty(best.reading), self._search.label, best.reading.head.classes
        )

    def _classes(self, best: Attempt) -> tuple[LabelUse | None, int]:
        """Also gives a second class that the side reports, or else the first again."""
        head, label, use = best.reading.head, self._search.label, self._named(best)
        last = head.classes - 1
        is_counted = not head.is_list or self._model.stated.classes
        wanted = (label, last // 2 + 1, 2, COCO_CLASSES - 1, COCO_CLASSES, last) if is_counted else (label,)
        objects = scenes.of_classes(
            head, self._asker.home.region, sorted({each for each in wanted if each <= last})
        )
        seen, fails = [label], False
        if len(objects) > 1:
            sighting = self._asker.follow(best.reading, objects, top=self._search.top)
            found = sighting.best()
            seen = [each.label for at, each in enumerate(objects) if found and found.is_found[at]]
            crashes = {each.reaction.crash for each in sighting.replies} - {None, best.reply.reaction.crash}
            fails = any(str(each).startswith(("IndexError", "KeyError")) for each in crashes)
            replies = [
                reply for each, reply in zip(objects, sighting.replies, strict=True) if each.label in seen
            ]
            use = use or labels.indexed(replies, seen)
            if head.classes > COCO_CLASSES and max(seen, default=0) == COCO_CLASSES - 1 and not fails:
                self._misreadings.append(Misreading("fewer-classes", details=(COCO_CLASSES,)))
            elif len(seen) < len(objects) and not fails:
                self._gaps.add(OpenQuestion.SOME_CLASSES)
        if use is None and head.classes > 1:
            self._gaps.add(OpenQuestion.LABELS)
        use = replace(use or LabelUse((), 0, label), fails_on_last=True) if fails else use
        _log.debug(
            "Of the classes %s, %s come back, shown as %s", [each.label for each in objects], seen, use
        )
        return use, next((each for each in seen if each != label and not fails), label)

    def _overlaps(self, reading: Reading, other: int, is_alone: bool) -> None:
        objects = scenes.crowded(reading.head, self._asker.home.region, self._search.label, other)
        is_found = [False] if is_alone else self._come_back(reading, objects)
        lost = [each for each, was_found in zip(objects, is_found, strict=False) if not was_found]
        # The last stands alone with the lowest score, so no limit on their number has dropped the others.
        # A filter by place would drop the lost one without its neighbour too.
        if not (is_found[0] and is_found[-1] and (not lost or all(self._come_back(reading, lost[:1])))):
            self._gaps.add(OpenQuestion.NMS)
        elif lost:
            self._misreadings.append(Misreading("nms-across-classes" if is_found[1] else "nms-boxes"))

    def _come_back(self, reading: Reading, objects: Sequence[PlantedObject]) -> list[bool]:
        """From one frame, in the order of their scores."""
        ranked = [replace(each, score=self._search.top - 0.001 * at) for at, each in enumerate(objects)]
        reply = self._asker.ask(reading.outputs(ranked))
        found = Sighting(reading.head, ranked, [reply] * len(ranked)).best()
        return found.is_found.tolist() if found else [False] * len(ranked)

    def _skipped_levels(self, best: Attempt) -> list[Misreading]:
        """A filter by place or size would drop such an object on any level."""
        if not best.found or best.misreadings:
            return []
        head, pairs = best.reading.head, list(zip(best.sighting.objects, best.found.is_found, strict=True))
        lost = [each for each, is_found in pairs if not is_found]
        kept, levels = {each.level for each, is_found in pairs if is_found}, {each.level for each in lost}
        moved = (
            scenes.object_at(
                head, lost[0].centre, lost[0].box[2:] - lost[0].box[:2], min(kept), 0, lost[0].label
            )
            if lost
            else None
        )
        if moved is None or kept & levels or not all(self._come_back(best.reading, [moved])):
            return []
        return [
            Misreading("skipped-level", details=tuple(head.grid.strides[each] for each in sorted(levels)))
        ]

    def _plainly_wrong(self, first: Attempt) -> Iterator[Misreading]:
        """Only where the head is beyond doubt: another may share its shapes."""
        head, model = first.reading.head, self._model
        empty, blank = self._search.empty(first.reading), self._search.blank(first.reading)
        is_apart = all(len(each.columns) == 1 for each in head.outputs)
        box, scores = model.span(head, "box"), model.span(head, "classes") if head.has("classes") else None
        if (
            is_apart
            and box
            and scores
            and box[1] > 2 > scores[1]
            and empty.amount >= blank.amount + 1
            and not blank.reaction.crash
        ):
            yield Misreading("boxes-as-scores")
            return
        drawn = [new_in(view, blank).boxes for view in first.reply.views if view.medium == "drawn"]
        is_certain = (
            model.stated.head
            or "task" in model.notes
            or head.classes == COCO_CLASSES
            or head.has("score_sum")
        )
        outlines = [
            each for each in first.reply.reaction.shapes if each.form == "rectangle" and not each.is_filled
        ]
        if not is_certain or not drawn or not outlines or (first.found and first.found.count > 1):
            return
        if len(empty.reaction.shapes) >= len(blank.reaction.shapes) + FLOOD or len(drawn[0]) > 10 * FLOOD:
            yield Misreading("floods", details=(len(drawn[0]),))
        elif len(drawn[0]) > 1:
            picture = self._drawing(first)
            centres = (picture.planted[:, None, :2] + picture.planted[:, None, 2:]) / 2
            reach = (picture.planted[:, None, 2:] - picture.planted[:, None, :2]) / 2
            near = (np.abs((picture.seen[:, :2] + picture.seen[:, 2:]) / 2 - centres) < reach).all(axis=2)
            if 2 * near.any(axis=1).sum() < len(picture.planted):
                yield Misreading("misplaces")

    def _drawing(self, attempt: Attempt) -> Drawing:
        scenery = self._asker.home
        planted = mapped(scenery.from_model, np.array([each.bounds for each in attempt.sighting.objects]))
        for view in attempt.reply.views:
            if view.medium == "drawn":
                view = new_in(view, self._search.blank(attempt.reading)) if not attempt.is_complete else view
                return Drawing(
                    scenery.source, planted, mapped(np.linalg.inv(view.from_source), view.boxes[:_MOST_SHOWN])
                )
        found = attempt.found
        return Drawing(scenery.source, planted, found.seen_in_source if found else np.empty((0, 4)))

    def _shift(self, best: Attempt) -> float | None:
        assert best.found
        seen, true = best.found.seen_in_source, self._drawing(best).planted[best.found.is_found]
        return float(np.abs(seen - (true if seen.shape[1] == 4 else (true[:, :2] + true[:, 2:]) / 2)).max())


def _is_rival(one: DetectorHead, other: DetectorHead) -> bool:
    """It would be decoded otherwise, and not merely have other last channels."""
    return (one.logits, one.coding) != (other.logits, other.coding)
