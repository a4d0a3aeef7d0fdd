"""Recognising heads. tests/identify/test_decoders.py holds their numbers to decoders written apart."""

from dataclasses import replace

import numpy as np
import pytest

from preproc_guard.errors import SpecError
from preproc_guard.heads.plain import ClassifierHead, MapHead, TextHead
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.standard import HEAD_NAMES
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.identify.outputs import scenes
from preproc_guard.spec.outputs import OutputsSection

pytestmark = pytest.mark.quick
LEVELS = (80, 40, 20)


def heads_of(*shapes, span=None, size=(640, 640), notes=None, **stated):
    tensors = tuple(OutputTensor("y", (1, *each), "int8", span) for each in shapes)
    return ModelOutputs(tensors, size, "m.rknn", OutputsSection(**stated), notes or {}).heads()


@pytest.mark.parametrize("name", HEAD_NAMES[:-1])
@pytest.mark.parametrize("size", [(320, 320), (416, 256)])
def test_planted_objects_decode_to_themselves(name, size):
    for head in ModelOutputs.standard(name, size, OutputsSection()).detectors():
        objects = scenes.ranked(scenes.spread(head, np.array([0, 0, *size]), head.classes - 1))
        boxes, scores, labels = head.decode(head.encode(objects))
        best = np.argsort(-scores)[: len(objects)]
        assert np.count_nonzero(scores > 0.001) == len(objects) > 2
        np.testing.assert_allclose(boxes[best], [each.box for each in objects], atol=0.02)
        np.testing.assert_allclose(scores[best], [each.score for each in objects], atol=1e-4)
        assert set(labels[best]) == {head.classes - 1}


@pytest.mark.parametrize(
    ("shapes", "family", "classes"),
    [
        ([(84, 8400)], "yolov8", 80),
        ([(56, 8400)], "yolov8", 1),
        ([(116, 8400), (32, 160, 160)], "yolov8", 80),
        ([(4, 8400), (3, 8400)], "yolov8", 3),
        ([(7, 34000)], "yolov8", 3),
        ([(25200, 7)], "yolov5", 2),
        ([(8400, 85)], "yolox", 80),
        ([(255, n, n) for n in LEVELS[::-1]], "yolov5", 80),
        ([(3, n, n, 8) for n in LEVELS], "yolov5", 3),
        ([(n, n, 255) for n in LEVELS], "yolov5", 80),
        ([(144, n, n) for n in LEVELS], "yolov8", 80),
        ([(c, n, n) for n in LEVELS for c in (68, 5, 1)], "yolov8", 5),
        ([(c, n, n) for c in (4, 64) for n in LEVELS], "yolov8", 4),
        ([(c, n, n) for n in LEVELS for c in (64, 1, 51)], "yolov8", 1),
        ([(300, 6)], "yolov10", 80),
    ],
)
def test_the_likeliest_head_of_the_usual_shapes(shapes, family, classes):
    head = heads_of(*shapes)[0]
    assert (head.family, head.classes) == (family, classes)
    assert [each.shape[1:] for each in head.encode([])] == shapes


def test_other_models_are_no_detectors():
    assert isinstance(heads_of((1000,))[0], ClassifierHead)
    assert isinstance(heads_of((21, 640, 640))[0], MapHead)
    assert isinstance(heads_of((40, 6625), size=(320, 48))[0], TextHead)
    assert heads_of((100, 92), (100, 4)) == heads_of((80, 160, 160), (2, 160, 160), (2, 160, 160)) == []


def test_ranges_notes_and_the_spec_settle_what_shapes_leave_open():
    maps = [(18, n, n) for n in LEVELS]
    assert {bool(each.logits) for each in heads_of(*maps)} == {True, False}
    assert [(each.family, each.logits) for each in heads_of(*maps, span=(0, 1))] == [("yolov5", frozenset())]
    assert all(each.logits for each in heads_of(*maps, span=(-9, 4), head="yolov5"))
    assert {each.coding.unit for each in heads_of((84, 8400), span=(0, 641))} == {None}
    assert {each.coding.unit for each in heads_of((84, 8400), span=(0, 1.01))} == {(640, 640)}
    assert all(each.has("angle") for each in heads_of((20, 8400), notes={"task": "obb"}))
    with pytest.raises(SpecError, match=r"does not fit m\.rknn, which gives \[1, 84, 8400\]"):
        heads_of((84, 8400), classes=3, head="yolov8")


def test_the_quantizer_is_the_one_that_demos_print():
    unit = OutputTensor("y", (1, 8), "int8", (0.2, 1.0))
    assert unit.quantizer == (pytest.approx(0.003922, abs=1e-6), -128)
    assert replace(unit, span=(-2.1179, 2.64)).quantizer == (pytest.approx(0.018658, abs=1e-6), -14)
    assert replace(unit, type="float16").quantizer is None
