"""A head, and what was and was not checked of the way back, in words."""

from collections.abc import Iterator

from preproc_guard.compare.differences import OtherMapping
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.collector import Assumed, Checked, Entry, NotChecked, Topic, Undecided
from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.plain import ClassifierHead, TextHead
from preproc_guard.heads.recognising import Head
from preproc_guard.identify.outputs.recovered import OpenQuestion, RecoveredOutputs
from preproc_guard.reports.model import OutputsPicture, OutputsSummary
from preproc_guard.words import counted, some

_FAMILIES = {
    "yolov5": "YOLOv5/7",
    "darknet": "YOLOv3/4",
    "yolov8": "YOLOv8/11",
    "yolox": "YOLOX",
    "yolov10": "end-to-end",
    "retinaface": "RetinaFace",
}
_NAME_THE_MODEL = "Name the model with --rknn or --onnx, or its head in the spec's `outputs` section."
_EXPOSE = "Add `print(boxes, classes, scores)` where they are final, or pass the flag that draws them."
_GAPS: dict[OpenQuestion, tuple[Topic, str]] = {
    OpenQuestion.NO_MODEL: (
        Topic.DECODING,
        f"Whether the decoder fits the model: no readable file gives its outputs. {_NAME_THE_MODEL}",
    ),
    OpenQuestion.UNKNOWN_HEAD: (
        Topic.DECODING,
        "How the outputs are decoded. Only the way from the model's pixels to the source's was followed.",
    ),
    OpenQuestion.SEVERAL_HEADS: (
        Topic.DECODING,
        "Whether the model itself applies the sigmoid or softmax, or writes its boxes otherwise: the files "
        "leave that open. Pass --onnx, or state `outputs.scores` in the spec.",
    ),
    OpenQuestion.ANCHORS: (
        Topic.DECODING,
        "The boxes' sizes: no file holds the anchors. State `outputs.anchors` in the spec.",
    ),
    OpenQuestion.SCORES: (
        Topic.DECODING,
        "The scores: the planted ones were not drawn, printed or returned.",
    ),
    OpenQuestion.LABELS: (Topic.DECODING, "The labels: no name or index was seen for the planted class."),
    OpenQuestion.SOME_CLASSES: (
        Topic.DECODING,
        "Some classes never came back. That is right only if deployment filters them.",
    ),
    OpenQuestion.SOME_OBJECTS: (
        Topic.DECODING,
        "Some objects never came back. That is right only if deployment filters by place or size.",
    ),
    OpenQuestion.NMS: (Topic.DECODING, "NMS: too few boxes of a crowded scene came back."),
    OpenQuestion.KEYPOINTS: (Topic.MAPPING, "The keypoints: none was seen where any usual map puts it."),
    OpenQuestion.MASKS: (
        Topic.MAPPING,
        "The masks: none was seen in a picture that was shown, saved or returned.",
    ),
    OpenQuestion.ANGLES: (Topic.MAPPING, "The boxes' angles: no rotated box was seen."),
    OpenQuestion.NO_GEOMETRY: (
        Topic.MAPPING,
        "The way back to the source: deployment's resize could not be measured.",
    ),
    OpenQuestion.EMPTY_FRAME: (Topic.DECODING, "A frame with no object in it: deployment crashed on one."),
}


def head_words(head: Head) -> str:
    if isinstance(head, ClassifierHead):
        return (
            f"a classifier of {head.classes} classes, as {'logits' if head.has_logits else 'probabilities'}"
        )
    if isinstance(head, TextHead):
        return f"a text recogniser of {head.classes} characters"
    if not isinstance(head, DetectorHead):
        return "a map over the picture"
    extras = {"keypoints": head.keypoints, "masks": head.masks, "angles": head.has("angle")}
    parts = [
        counted(len(head.outputs), "output"),
        *([f"{head.classes} class" + "es" * (head.classes > 1)] if not head.is_list else []),
        *(name for name, is_there in extras.items() if is_there),
        "scores before the sigmoid" if head.logits else "scores after the sigmoid",
    ]
    return f"the {_FAMILIES[head.family]} head ({', '.join(parts)})"


def shapes_words(head: Head) -> str:
    shapes = [each.shape for each in head.outputs] if isinstance(head, DetectorHead) else [head.shape]
    return some([list(each) for each in shapes], 4)


def coverage_of_outputs(pair: Pair, is_second_stage: bool) -> Iterator[Entry]:
    outputs = pair.observed.outputs
    assert outputs
    yield from (NotChecked(*_GAPS[gap]) for gap in OpenQuestion if gap in outputs.gaps and outputs.medium)
    if outputs.medium is None:
        if is_second_stage and not outputs.misreadings:
            yield NotChecked(Topic.RESULTS, "What deployment makes of this model's outputs.")
        elif not outputs.misreadings:
            yield Undecided(Topic.RESULTS, _unseen(outputs))
        return
    if outputs.head and OpenQuestion.UNKNOWN_HEAD not in outputs.gaps:
        if OpenQuestion.NO_MODEL in outputs.gaps:
            yield Assumed(f"the model has {head_words(outputs.head)}, as deployment expects")
        else:
            yield Checked(f"decoding, as {outputs.medium}: {head_words(outputs.head)}")
    for subject in dict.fromkeys(each.subject for each in outputs.placements):
        sizes = dict.fromkeys(
            str(each.scenery.source) for each in outputs.placements if each.subject == subject
        )
        yield Checked(f"{subject} come back to the source, at {', '.join(sizes)}")
    stated = [each for each in outputs.lost_at if each in pair.source_sizes]
    if outputs.lost_at:
        text = f"The way back at {some(outputs.lost_at, 3)}: the results there follow no one scale and shift."
        is_excused = pair.source_sizes and not stated
        yield NotChecked(Topic.MAPPING, text) if is_excused else Undecided(Topic.MAPPING, text)
    if OpenQuestion.NO_GEOMETRY in outputs.gaps:
        yield Undecided(*_GAPS[OpenQuestion.NO_GEOMETRY])
    if any(each.shift for each in outputs.misreadings) and not outputs.placements:
        yield NotChecked(Topic.MAPPING, "Labels, NMS and the way back to the source: fix the boxes first.")
    for each in pair.differences:
        if isinstance(each, OtherMapping) and each.fits_only:
            yield Assumed(f"every frame is {each.fits_only}")


def _unseen(outputs: RecoveredOutputs) -> str:
    reaction, head = outputs.reaction, outputs.head
    if not reaction.was_answered:
        return f"On the image for the planted objects, deployment {reaction.ending} before its inference."
    if OpenQuestion.NO_MODEL in outputs.gaps:
        return (
            "No readable file gives the model's outputs, "
            "and with none of the usual heads did a planted object "
            f"come back. {_NAME_THE_MODEL} If it shows no results: {_EXPOSE}"
        )
    taken = f" The outputs were written for {head_words(head)}." if head else ""
    unknown = "If the head is not a known one, give --onnx, and --images of photos that hold objects."
    if reaction.crash and reaction.handed:
        unknown = "A file that it needs, such as its labels, may be missing here. Else run it under ASan."
    if reaction.crash:
        where = f" at {reaction.crash_location}" if reaction.crash_location else ""
        return f"Given designed outputs, deployment {reaction.ending.rstrip('.')}{where}.{taken} {unknown}"
    if outputs.first_drawing and len(outputs.first_drawing.seen):
        return (
            "Deployment drew boxes, but not the planted ones, and no usual fault gives "
            f"those.{taken} It may widen its boxes, or have another head. --html shows both."
        )
    stopped = f" It {reaction.ending}." * reaction.was_held_back
    opening = "No planted object was seen in what deployment drew, printed or returned."
    return f"{opening}{stopped} {_EXPOSE}" + f" {unknown}" * (head is None)


def outputs_summary(outputs: RecoveredOutputs) -> OutputsSummary:
    first = outputs.first_drawing
    shown = [("boxes", first.source, first.planted, first.seen)] if first else []
    shown += [
        (each.subject, each.scenery.source, each.expected_in_source, each.seen_in_source)
        for each in outputs.placements
    ]
    return OutputsSummary(
        head=head_words(outputs.head) if outputs.head else None,
        seen_as=outputs.medium,
        pictures=tuple(
            OutputsPicture(
                subject=subject, source=source, planted=planted.round(1).tolist(), seen=seen.round(1).tolist()
            )
            for subject, source, planted, seen in shown
        ),
    )
