"""Choosing the questions that suit a model's head."""

from collections.abc import Iterable
from dataclasses import replace

from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.plain import ClassifierHead, MapHead, TextHead
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.identify.outputs.asking import Asker
from preproc_guard.identify.outputs.classifiers import study_classifier, study_text
from preproc_guard.identify.outputs.detectors import study_detector
from preproc_guard.identify.outputs.recovered import OpenQuestion, RecoveredOutputs
from preproc_guard.identify.outputs.unknown import Answer, study_any


def study_outputs(asker: Asker, model: ModelOutputs, real: Iterable[Answer]) -> RecoveredOutputs:
    heads = model.heads()
    first = next(iter(heads), None)
    if not model.tensors:
        return _without_a_model(asker, model)
    if isinstance(first, ClassifierHead):
        return study_classifier(asker, model, [each for each in heads if isinstance(each, ClassifierHead)])
    if isinstance(first, TextHead):
        return study_text(asker, model, first)
    if not isinstance(first, DetectorHead):
        return study_any(asker, model, first if isinstance(first, MapHead) else None, real)
    found = study_detector(asker, model, [each for each in heads if isinstance(each, DetectorHead)])
    if found.medium or found.misreadings:
        return found
    # Another head may have the same shapes.
    other = study_any(asker, model, None, real)
    return other if other.medium and not model.stated.head else found


def _without_a_model(asker: Asker, model: ModelOutputs) -> RecoveredOutputs:
    found = study_detector(asker, model, ())
    return found if found.medium else replace(found, gaps=frozenset({OpenQuestion.NO_MODEL}))
