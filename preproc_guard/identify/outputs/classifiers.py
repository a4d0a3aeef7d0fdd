"""The questions for a classifier, and for a text recogniser."""

from collections.abc import Sequence
from dataclasses import replace

from preproc_guard.heads.plain import ClassifierHead, TextHead
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.identify.outputs import labels, variants
from preproc_guard.identify.outputs.asking import Asker, Reply
from preproc_guard.identify.outputs.recovered import LabelUse, Misreading, OpenQuestion, RecoveredOutputs
from preproc_guard.identify.outputs.views import Medium
from preproc_guard.worker.reactions import Question

_TOP = 0.97


def study_classifier(asker: Asker, model: ModelOutputs, heads: Sequence[ClassifierHead]) -> RecoveredOutputs:
    head = heads[0]
    # Far apart, so that neither is taken for the other's neighbour. The last shows a list that is too short.
    classes = (head.classes // 3 - (head.classes == 3), head.classes - 1)
    one, other = (asker.ask(head.encode({each: _TOP})) for each in classes)
    use = labels.named(one, other, classes[0], head.classes) or labels.indexed([one, other], classes)
    if (other.reaction.crash or "").startswith(("IndexError", "KeyError")) and not one.reaction.crash:
        use = replace(use or LabelUse((), 0, classes[0]), fails_on_last=True)
    result = RecoveredOutputs(model, one.reaction, head, _medium(one) if use else None, labels=use)
    if one.shows(_TOP):
        return replace(result, medium=_medium(one), gaps=_gaps(use, len(heads) > 1))
    for delivery, misreading in variants.other_deliveries(one.reaction):
        if (reply := asker.ask(Question(head.encode({classes[0]: _TOP}), delivery))).shows(_TOP):
            return replace(result, medium=_medium(reply), misreadings=(misreading,), labels=None)
    flipped = replace(head, has_logits=not head.has_logits)
    if (flipped in heads or not head.has_logits) and (
        reply := asker.ask(flipped.encode({classes[0]: _TOP}))
    ).shows(_TOP):
        misreadings = () if flipped in heads else (Misreading("softmax-twice", flipped),)
        return replace(
            result, medium=_medium(reply), misreadings=misreadings, gaps=_gaps(use, len(heads) > 1)
        )
    return replace(result, gaps=_gaps(use, False) | {OpenQuestion.SCORES})


def study_text(asker: Asker, model: ModelOutputs, head: TextHead) -> RecoveredOutputs:
    planted = [head.classes * share // 10 for share in (2, 5, 3, 7)]
    reply = asker.ask(head.encode(planted))
    for names in reply.reaction.name_lists:
        for offset in (0, -1, 1):
            if (
                max(planted) + offset < len(names)
                and "".join(names[each + offset] for each in planted) in reply.text
            ):
                use = LabelUse(tuple(names), offset, planted[0])
                return RecoveredOutputs(model, reply.reaction, head, _medium(reply), labels=use)
    return RecoveredOutputs(model, reply.reaction, head)


def _medium(reply: Reply) -> Medium:
    return "drawn" if reply.reaction.labels else "returned" if reply.reaction.returned else "printed"


def _gaps(use: LabelUse | None, has_rivals: bool) -> frozenset[OpenQuestion]:
    return frozenset([OpenQuestion.LABELS] * (use is None) + [OpenQuestion.SEVERAL_HEADS] * has_rivals)
