"""The way back for any head: given the same outputs, results must move with the source's size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.plain import MapHead
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.tensors import OutputTensor, are_logits
from preproc_guard.identify.outputs import scenes
from preproc_guard.identify.outputs.asking import Asker, Reply
from preproc_guard.identify.outputs.mapping import new_in
from preproc_guard.identify.outputs.placing import Landing, Scenery, Subject, place
from preproc_guard.identify.outputs.recovered import Misreading, OpenQuestion, RecoveredOutputs
from preproc_guard.identify.outputs.views import ResultView, mask_views
from preproc_guard.pixels.affine import mapped

_MOST_FOLLOWED = 12
# In the model's pixels. Smaller boxes are often dropped, and are like much else that is printed.
_SMALLEST_BOX = 8
_SPIKES = 12


@dataclass(frozen=True)
class Answer:
    outputs: Sequence[Array]
    empty: Sequence[Array]
    """For a picture that holds nothing."""


def study_any(
    asker: Asker, model: ModelOutputs, head: MapHead | None, real: Iterable[Answer]
) -> RecoveredOutputs:
    """`real` are the model's own outputs for photos."""
    label = head.labels[0] if head and head.labels[0] > 1 else None
    reactions = []
    for answer in _answers(asker, model, head, real):

        def replies(scenery: Scenery, answer: Answer = answer) -> tuple[Reply, Reply]:
            one, other = (
                asker.ask(each, scenery, wants_pictures=bool(head), mask_label=label)
                for each in (answer.outputs, answer.empty)
            )
            return one, other

        home = replies(asker.home)
        reactions.append(home[0].reaction)
        known = list(_shapes(*home))
        placements, lost_at, blended = list[Landing](), [], list(home[0].reaction.blended_at)
        for scenery in asker.mapping_sceneries if known else ():
            pair = replies(scenery)
            blended += pair[0].reaction.blended_at
            found = list(_followed(known, *pair, head.stride if head else 0))
            placements += found
            lost_at += [scenery.source] * (not found)
        if placements or blended:
            return RecoveredOutputs(
                model,
                home[0].reaction,
                head,
                placements[0].view.medium if placements else "shown",
                tuple(Misreading("blends-labels", details=(label,), location=each) for each in blended[:1]),
                placements=tuple(placements),
                lost_at=() if placements else tuple(lost_at),
                gaps=frozenset({OpenQuestion.UNKNOWN_HEAD}),
            )
    return RecoveredOutputs(model, reactions[0], head)


def _answers(
    asker: Asker, model: ModelOutputs, head: MapHead | None, real: Iterable[Answer]
) -> Iterator[Answer]:
    if head:
        # The middle, which is picture at every size that is asked.
        regions = scenes.regions(np.multiply([0.18, 0.24, 0.82, 0.76], np.tile(asker.size, 2)), head.stride)
        count = len(model.tensors)
        yield Answer(head.encode(regions) * count, head.encode(regions[:0]) * count)
    yield from real
    if not head:
        yield Answer(*([_spiked(each, count) for each in model.tensors] for count in (_SPIKES, 0)))


def _spiked(tensor: OutputTensor, count: int) -> Array:
    """A few high scores in what may be scores, and a modest distance in all else."""
    shape = tuple(max(side, 1) for side in tensor.shape)
    if not (are_logits(tensor.span) is False or (tensor.span is None and 1 in shape[1:])):
        return np.full(shape, np.clip(2.0, *(tensor.span or (2, 2))), np.float32)
    scores = np.zeros(shape, np.float32)
    scores.flat[
        np.random.default_rng(0).integers(scores.size // 3, 2 * scores.size // 3 + 1, count) % scores.size
    ] = scenes.TOP_SCORE
    return scores


def _views(reply: Reply, without: Reply) -> Iterator[tuple[Subject, ResultView, Array]]:
    for view in (new_in(each, without) for each in reply.views if each.medium != "cropped"):
        yield "boxes", view, view.boxes
        if view.medium == "drawn" and not len(view.boxes):
            yield "keypoints", view, view.points
    for view in mask_views(reply.reaction, without.reaction, reply.canvas):
        yield "masks", view, view.boxes


def _shapes(reply: Reply, without: Reply) -> Iterator[tuple[Subject, ResultView, Array]]:
    """In the model's pixels, taking the side to be right at this size."""
    for subject, view, pool in _views(reply, without):
        shapes = np.unique(mapped(np.linalg.inv(view.from_source @ reply.scenery.from_model), pool), axis=0)
        shapes = shapes[
            (shapes[:, -2:] - shapes[:, :2] >= _SMALLEST_BOX * (subject != "keypoints")).all(axis=1)
        ]
        if len(shapes):
            yield subject, view, shapes


def _followed(
    known: Sequence[tuple[Subject, ResultView, Array]], reply: Reply, without: Reply, blur: float
) -> Iterator[Landing]:
    region, found = reply.scenery.region, []
    for subject, view, pool in _views(reply, without):
        for old, shapes in ((old, shapes) for kind, old, shapes in known if kind == subject):
            inside = shapes[
                ((shapes[:, :2] > region[:2] + 1) & (shapes[:, -2:] < region[2:] - 1)).all(axis=1)
            ]
            planted = inside[:: max(len(inside) // _MOST_FOLLOWED, 1)]
            if old.key[:3] == view.key[:3] and len(planted):
                found.append(place(reply.scenery, subject, view, planted, [pool] * len(planted), blur + 1))
    pictured = [each for each in found if each.view.medium in ("drawn", "shown") and _is_trusted(each)]
    # Numbers that do not move may be anything, so text shows only a map that moves them.
    written = [
        each for each in found if each.view.medium in ("printed", "returned") and each.kind != "missing"
    ]
    trusted = [each for each in written if each.count > (each.kind != "right") and _has_moved(each)]
    for subject in dict.fromkeys(each.subject for each in pictured or trusted):
        alike = [each for each in pictured or trusted if each.subject == subject]
        yield max(alike, key=lambda each: (each.count, each.kind == "right"))


def _is_trusted(found: Landing) -> bool:
    """Labels' backgrounds keep their size, so they follow no map."""
    if found.kind == "right":
        return 3 * found.count >= len(found.seen) and found.count > 0
    return found.count >= 2 and 2 * (found.count + found.is_hidden.sum()) >= len(found.seen)


def _has_moved(found: Landing) -> bool:
    return bool(np.abs(found.seen - found.planted)[found.is_found].max(initial=0) > _SMALLEST_BOX)
