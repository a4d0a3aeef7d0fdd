"""Finding the way to write a detector's outputs under which a side's boxes and scores come back right."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.identify.outputs import scenes, variants
from preproc_guard.identify.outputs.asking import Asker, Reading, Reply, Sighting
from preproc_guard.identify.outputs.attempts import Attempt, judge
from preproc_guard.identify.outputs.recovered import Habit, Misreading
from preproc_guard.pixels.affine import mapped
from preproc_guard.pixels.regions import from_edges

_log = logging.getLogger(__name__)
# Above any threshold, where the usual top score is not.
_SURE_SCORE = 0.9999
# Boxes in a frame that holds nothing. Timings and a few zones stay below this.
FLOOD = 10
_MOST_CLASSES_TRIED = 81
# The product of two logits, at most.
_LARGEST_SCORE = 30
# Decoding halves and doubles, and a score is shown in percent.
_OTHER_GAINS = (0, 0.5, 1, 2, 100)
# A decoder that dequantises by hand without the model's own constants takes these.
_USUAL_QUANTIZERS = ((1 / 255, -128), (1 / 255, 0))


class DecoderSearch:
    def __init__(self, asker: Asker, model: ModelOutputs) -> None:
        self._asker, self._model = asker, model
        self.label, self.top = 0, scenes.TOP_SCORE
        """The class that the side reports, and a score that it lets through."""
        self.empty = cache(lambda reading: asker.ask(reading.outputs([]), is_guess=True))
        """The reply to outputs that hold nothing."""
        self.blank = cache(lambda reading: asker.ask(reading.outputs([], idle_boxes=False), is_guess=True))
        """The same, with every box number 0 too."""

    def attempt(self, reading: Reading, *misreadings: Misreading, may_replay: bool = False) -> Attempt:
        objects = scenes.spread(
            reading.head, self._asker.home.region, min(self.label, reading.head.classes - 1)
        )
        sighting = self._asker.follow(
            reading,
            objects,
            judge=lambda each: judge(each, may_replay)[0],
            top=self.top,
            is_guess=not may_replay,
        )
        found, replayed = judge(sighting, may_replay)
        _log.debug(
            "Read as %s: %s of %d objects come back",
            [*misreadings, replayed],
            found and found.count,
            len(objects),
        )
        return Attempt(
            reading, sighting, found, (*misreadings, *filter(None, [replayed])), replayed is not None
        )

    def search(self, heads: Sequence[DetectorHead]) -> tuple[Attempt, Attempt]:
        """The attempt with the likeliest head, and the best one."""
        own: list[Attempt] = []
        for head in heads:
            own.append(self.attempt(Reading(head), may_replay=True))
            if self._is_settled(own[-1]) and not own[-1].is_replayed:
                return own[0], own[-1]
        complete = sorted(
            (each for each in own if each.is_complete),
            key=lambda each: (each.is_replayed, each.is_in_shares, not each.shows_scores, self._floods(each)),
        )
        best = complete[0] if complete else self._first_complete(own)
        if best is None:
            return own[0], max(
                own, key=lambda each: each.found.count if each.found and not each.is_replayed else 0
            )
        better = self._with_right_scores(best)
        # Among a flood of boxes, some lie on the planted ones by chance.
        is_chance = better.misreadings and self._floods(better) and not better.shows_scores
        return own[0], replace(own[0], found=None) if is_chance else better

    def guess(self) -> tuple[Attempt, Attempt]:
        """With no model at hand: the first usual head that the side decodes."""
        size, stated = self._model.size, self._model.stated
        first = self.attempt(Reading(next(variants.other_heads(size, [stated.classes], None))))
        hints = variants.class_hints(first.reply.reaction.crash, first.reply.reaction.name_lists)
        best = first
        for head in variants.other_heads(size, [stated.classes, *hints[:1]], None):
            if best.is_complete and (
                self._is_settled(best) or replace(head, logits=best.reading.head.logits) != best.reading.head
            ):
                break
            tried = self.attempt(Reading(head))
            best = tried if tried.is_complete or not best.is_complete else best
        return first, best

    def _first_complete(self, own: Sequence[Attempt]) -> Attempt | None:
        """Of those that show the scores too, if any does."""
        fallback = None
        for attempt in self._others(own):
            if attempt.is_complete:
                attempt = self._with_right_scores(attempt)
                if self._is_settled(attempt):
                    return attempt
                fallback = fallback or attempt
        return fallback

    def _others(self, own: Sequence[Attempt]) -> Iterator[Attempt]:
        first, heads = own[0], [each.reading.head for each in own]
        reaction = first.reply.reaction
        if not any(each.found and each.found.count > 1 for each in own) and not reaction.crash:
            yield from self._past_its_filters(first.reading)
        for each in own[:2]:
            yield from self._delivered_otherwise(each)
        if heads[0].grid.anchors and heads[0].knows_anchors and not reaction.crash:
            yield from self._with_other_anchors(heads[0])
        hints = variants.class_hints(reaction.crash, reaction.name_lists)
        scores = [
            each
            for head in heads[:2]
            for each in variants.with_sigmoid_elsewhere(head)
            if each.read_as not in heads
        ]
        shapes = [
            each for head in heads[:3] for each in variants.rearranged(head) if each.read_as not in heads
        ]
        counts = [each for head in heads[:3] for each in variants.with_other_classes(head, hints)]
        if not reaction.crash:
            yield from map(self._undoing, scores)
            for each in own[:2]:
                yield from self._undequantized(each)
        yield from map(
            self._undoing, [*counts, *shapes] if "reshape" in (reaction.crash or "") else [*shapes, *counts]
        )
        for head in variants.other_heads(self._model.size, [heads[0].classes, *hints[:1]], heads[0]):
            yield self.attempt(Reading(head), Misreading("head", head))
        if reaction.crash:
            yield from map(self._undoing, scores)

    def _delivered_otherwise(self, attempt: Attempt) -> Iterator[Attempt]:
        for delivery, misreading in variants.other_deliveries(attempt.reply.reaction):
            yield self.attempt(replace(attempt.reading, delivery=delivery), *attempt.undone, misreading)

    def _undoing(self, misreading: Misreading, *earlier: Misreading) -> Attempt:
        assert isinstance(misreading.read_as, DetectorHead)
        return self.attempt(Reading(misreading.read_as), *earlier, misreading)

    def _with_other_anchors(self, head: DetectorHead) -> Iterator[Attempt]:
        """Right centres with wrong sizes."""
        attempt = self.attempt(Reading(replace(head, knows_anchors=False)))
        if not attempt.found or attempt.found.kind != "right" or not attempt.is_complete:
            return
        used, to_model = [], np.linalg.inv(attempt.found.matrix)
        for planted, reply in zip(attempt.sighting.objects, attempt.sighting.replies, strict=True):
            for view in (
                each for each in reply.views if each.key == attempt.found.view.key and len(each.boxes)
            ):
                centres, sizes = np.hsplit(from_edges(mapped(to_model, view.boxes), "cxcywh"), 2)
                size = sizes[np.abs(centres - planted.centre).max(axis=1).argmin()]
                anchor = head.grid.anchor(planted.level, planted.anchor)
                used.append((tuple(anchor), tuple(anchor * size / (planted.box[2:] - planted.box[:2]))))
        worst = max(used, key=lambda pair: np.abs(np.log(np.maximum(pair[1], 0.1) / pair[0])).max())
        yield replace(attempt, misreadings=(Misreading("anchors", details=worst),))

    def _past_its_filters(self, reading: Reading) -> Iterator[Attempt]:
        """It may keep only some classes, or only the surest boxes."""
        head = reading.head
        objects = scenes.of_classes(
            head, self._asker.home.region, range(min(head.classes, _MOST_CLASSES_TRIED))
        )
        planted = [replace(each, score=_SURE_SCORE) for each in objects]
        reply = self._asker.ask(reading.outputs(planted), is_guess=True)
        found = Sighting(head, planted, [reply] * len(planted)).best(is_free=False)
        if found and self.empty(reading).amount < FLOOD:
            for self.top in (scenes.TOP_SCORE, _SURE_SCORE):
                self.label = int(found.is_found.argmax())
                yield self.attempt(reading, may_replay=True)
            self.label, self.top = 0, scenes.TOP_SCORE

    def _undequantized(self, attempt: Attempt) -> Iterator[Attempt]:
        head, tensors, reaction = attempt.reading.head, self._model.tensors, attempt.reply.reaction
        count, question = len(head.outputs), attempt.reading.outputs(attempt.sighting.objects)
        traced = self._asker.ask(question, is_guess=True, traces_arithmetic=True).reaction.arithmetic
        firsts = {
            at: next((each for each in steps if abs(each[0]) not in _OTHER_GAINS), None)
            for at, steps in traced.items()
        }
        choices = [[firsts.get(at) or (1.0, 0.0) for at in range(count)]]
        own = [each.quantizer for each in tensors] if len(tensors) == count else [None]
        if not attempt.is_complete or self._floods(attempt) or reaction.is_quantized:
            alike = (*own[:1] * reaction.is_quantized, *_USUAL_QUANTIZERS)
            for steps in map(_as_steps, (own, *([each] * count for each in alike))):
                on_scores = zip(steps, head.outputs, strict=False)
                choices += [
                    steps,
                    [(1.0, 0.0) if "box" in each.columns else step for step, each in on_scores],
                ]
        habit: Habit = "other-constants" if reaction.is_quantized else "dequantized"
        for choice in dict.fromkeys(map(tuple, choices)):
            if len(choice) == count and set(choice) != {(1, 0)}:
                # The model's own constants may be written into the program.
                is_right = reaction.is_quantized and list(choice) == _as_steps(own)
                found = () if is_right else (Misreading(habit, head, choice),)
                yield self.attempt(Reading(head, choice), *attempt.undone, *found)

    def _with_right_scores(self, attempt: Attempt) -> Attempt:
        if attempt.is_replayed or attempt.reading.dequantized or self._is_settled(attempt):
            return attempt
        for other in self._other_scores(attempt):
            is_drained = self._floods(attempt) and not self._floods(other)
            if other.is_complete and (other.shows_scores or is_drained):
                return other
        return attempt

    def _other_scores(self, attempt: Attempt) -> Iterator[Attempt]:
        if attempt.reading.delivery:
            return
        yield from self._delivered_otherwise(attempt)
        if not any(each.habit.startswith("sigmoid") for each in attempt.misreadings):
            for misreading in variants.with_sigmoid_elsewhere(attempt.reading.head):
                # Probabilities would flood a right decoder, which may take long.
                if misreading.habit == "sigmoid-twice" or attempt.shows_logits:
                    yield self._undoing(misreading, *attempt.misreadings)
        yield from self._undequantized(attempt)

    def _is_settled(self, attempt: Attempt) -> bool:
        """It shows the planted scores, or nothing that could be a wrong one."""
        if not attempt.is_complete or attempt.shows_scores:
            return attempt.is_complete
        idle = {each.value for each in self.empty(attempt.reading).numbers}
        new = (each for each in attempt.reply.numbers if each.value not in idle and each.value % 1)
        return not self._floods(attempt) and not any(0 < each.value < _LARGEST_SCORE for each in new)

    def _floods(self, attempt: Attempt) -> bool:
        """With nothing planted, it reports boxes that follow the idle ones."""
        reading = attempt.reading
        amount = self.empty(reading).amount
        return amount >= FLOOD and not _is_alike(self.empty(reading), self.blank(reading))


def _is_alike(one: Reply, other: Reply) -> bool:
    """But for a few timings."""
    shapes = [{str(each.points) for each in reply.reaction.shapes} for reply in (one, other)]
    values = [{each.value for each in reply.numbers if each.value > _LARGEST_SCORE} for reply in (one, other)]
    return len(shapes[0] ^ shapes[1]) + len(values[0] ^ values[1]) / 2 < FLOOD


def _as_steps(quantizers: Sequence[tuple[float, int] | None]) -> list[tuple[float, float]]:
    """As gains and offsets."""
    return [(each[0], -each[0] * each[1]) for each in quantizers if each]
