"""The sentences and fixes for outputs that are misread."""

from collections.abc import Callable

from preproc_guard.compare.differences import MisreadOutputs, OtherLabels
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.heads import head_words, shapes_words
from preproc_guard.explain.words import Wording
from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.plain import TextHead
from preproc_guard.identify.outputs.recovered import Habit, Misreading, RecoveredOutputs
from preproc_guard.words import quoted

_PARTS = {
    "box": "box numbers",
    "objectness": "objectness",
    "classes": "class scores",
    "score": "scores",
    "background": "background",
}
_ORDERS = {
    "xyxy": "x1, y1, x2, y2",
    "cxcywh": "centre x, centre y, width, height",
    "xywh": "left, top, width, height",
    "yxyx": "y1, x1, y2, x2",
}
_TO_CORNERS = {
    "cxcywh": (
        "x1, y1, x2, y2 = cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2  # once, before NMS and mapping back"
    ),
    "xywh": "x2, y2 = x1 + w, y1 + h  # once, before drawing",
    "xyxy": "Use the four numbers as the corners x1, y1, x2, y2, and convert them no further.",
}
_REPLAYED = "Decoding the planted objects that way gives exactly the boxes that came back."
_Texts = tuple[str, str, str, str, str]
"""The summary, what was expected and observed, the evidence and the fix."""


def misread(found: MisreadOutputs, pair: Pair) -> Wording:
    outputs, misreading = pair.observed.outputs, found.misreading
    assert outputs
    location = misreading.location or outputs.reaction.crash_location
    return Wording(*_TEXTS[misreading.habit](misreading, outputs), location=location)


def labels(found: OtherLabels, pair: Pair) -> Wording:
    use, outputs = found.use, pair.observed.outputs
    assert outputs
    shown = quoted(use.names[use.label + use.offset].strip()) if use.names else str(use.label + use.offset)
    counts = f"The model has {found.classes} classes" + f", and the list {len(use.names)} names" * bool(
        use.names
    )
    evidence = (
        f"{counts}. Class {use.label} was shown as {shown}."
        + " A later class crashed it." * use.fails_on_last
    )
    if found.code == "decoding.class-count":
        what = "dictionary" if isinstance(outputs.head, TextHead) else "list of labels"
        observed = f"{len(use.names)} names" if use.names else "fewer"
        fix = f"Use the {what} that the model was trained with, in its order."
        return Wording(
            f"Deployment's {what} is not as long as the model's.",
            f"{found.classes} classes",
            observed,
            evidence,
            fix,
        )
    if use.offset:
        observed, fix = (
            f"entry i {'+' if use.offset > 0 else '-'} 1",
            "label = names[class_id]  # with nothing added or taken off",
        )
    elif len(use.names) > found.classes:
        observed, fix = (
            f"entry i of a list that starts with {quoted(use.names[0])}",
            "Drop the list's first entry.",
        )
    else:
        observed, fix = (
            "entry i of a list without the model's background class",
            "label = names[class_id - 1]",
        )
    return Wording(
        "The labels are off by one.", "each class under its own name", f"class i as {observed}", evidence, fix
    )


def _proof(outputs: RecoveredOutputs, how: str) -> str:
    crash = outputs.reaction.crash
    first = f"On the model's own outputs it crashed with {crash.rstrip('.')}. " if crash else ""
    return f"{first}The planted objects come back right only when the outputs are {how}."


def _sigmoid(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    parts = " and ".join(_PARTS[str(each)] for each in misreading.details)
    if misreading.habit == "sigmoid-twice":
        return (
            f"Deployment applies a sigmoid to the {parts}, but the model has applied one already.",
            "scores from 0 to 1, as the model gives them",
            "scores from 0.5 to 0.73, so that empty places pass for objects",
            _proof(outputs, "written as logits"),
            f"Remove the sigmoid from the {parts}.",
        )
    return (
        f"The model gives its {parts} as logits, and deployment applies no sigmoid.",
        "values from 0 to 1",
        "the logits as they are",
        _proof(outputs, "put through a sigmoid first"),
        f"values = 1 / (1 + np.exp(-values))  # on the {parts}",
    )


def _softmax(_: Misreading, outputs: RecoveredOutputs) -> _Texts:
    evidence = "The planted score comes back only when the outputs are written as logits."
    summary = "Deployment applies a softmax, but the model has applied one already."
    return (
        summary,
        "the model's probabilities",
        "nearly equal scores for all classes",
        evidence,
        "Remove the softmax.",
    )


def _dequantized(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    steps: list[tuple[float, float]] = [
        each for each in misreading.details if isinstance(each, tuple) and each != (1, 0)
    ]
    gain, offset = steps[0]
    return (
        "Deployment dequantises outputs that are floats already.",
        "the values as the runtime gives them",
        f"(value {'-' if offset / gain < 0 else '+'} {abs(offset / gain):.4g}) * {gain:.4g}",
        _proof(outputs, "quantised by those constants first"),
        "Remove the zero point and scale: in Python, inference() dequantises for you.",
    )


def _other_constants(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    gain, offset = next(each for each in misreading.details if isinstance(each, tuple) and each != (1, 0))
    return (
        "Deployment dequantises outputs with other constants than their own.",
        "each output's own zp and scale, from rknn_query",
        f"zp {round(-offset / gain)} and scale {gain:.4g}",
        _proof(outputs, "quantised by those constants"),
        "value = (data[at] - output_attrs[i].zp) * output_attrs[i].scale;  // for each output i",
    )


def _output_type(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    given, read = map(str, misreading.details)
    return (
        f"Deployment asks for its outputs as {given}, but reads their bytes as {read}.",
        f"{given} values",
        f"{read} values",
        _proof(outputs, f"written as {read}"),
        "outputs[i].want_float = 1;  // and read outputs[i].buf as float, with no zp or scale"
        if "int8" not in given or read == "float32"
        else f"{given}_t *data = ({given}_t *)outputs[i].buf;",
    )


def _native_layout(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    layout = str(misreading.details[0]).upper()
    assumed = " The mock takes a native output of four axes to be NC1HWC2: `attr.fmt` on a board confirms it."
    return (
        f"Deployment binds its outputs as {layout}, but reads them as planes.",
        layout,
        "NCHW",
        _proof(outputs, "written as planes") + assumed * (layout == "NC1HWC2"),
        "at = ((c / C2) * H * W + y * W + x) * C2 + c % C2;  // C2 is attr.dims[4]"
        if layout == "NC1HWC2"
        else "at = (y * W + x) * C + c;",
    )


def _layout(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    head = _detector(outputs)
    is_first = head.outputs[0].axes == "acp"
    own, other = ("channels first", "channels last")[:: 1 if is_first else -1]
    if head.outputs[0].level is None:
        fix = (
            "rows = output[0].T  # one row for each box; a reshape scrambles them"
            if is_first
            else "rows = output[0]  # already one row for each box"
        )
    else:
        fix = (
            "cells = output.transpose(0, 2, 3, 1)  # a reshape scrambles them"
            if is_first
            else "maps = output.transpose(0, 3, 1, 2)"
        )
    summary = "Deployment reads the outputs' axes in another order than the model writes them."
    return summary, f"{own}: {shapes_words(head)}", other, _proof(outputs, "laid out that way"), fix


def _order(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    head, read = _detector(outputs), misreading.read_as
    summary = "Deployment takes the outputs in another order than the model gives them."
    if not isinstance(read, DetectorHead):
        at = [
            next(at for at, each in enumerate(head.outputs) if name in each.columns)
            for name in ("box", "classes")
        ]
        evidence = "With every score at 0, it reports boxes as long as the box output is not 0 too."
        return (
            summary,
            shapes_words(head),
            "the box output as scores",
            evidence,
            f"boxes, scores = outputs[{at[0]}], outputs[{at[1]}]",
        )
    order = [head.outputs.index(each) for each in read.outputs if each in head.outputs]
    fix = f"outputs = [outputs[i] for i in {order}]  # or put the strides and anchors in the model's order"
    return summary, shapes_words(head), shapes_words(read), _proof(outputs, "given in that order"), fix


def _head(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    head, read = _detector(outputs), misreading.read_as
    assert isinstance(read, DetectorHead)
    if misreading.habit == "class-count":
        summary, fix = (
            "Deployment expects another number of classes than the model has.",
            f"Set the number of classes to {head.classes}, and use the model's own labels.",
        )
        return (
            summary,
            f"{head.classes} classes",
            str(read.classes),
            _proof(outputs, f"written for {read.classes} classes"),
            fix,
        )
    expected, observed = (f"{head_words(each)}: {shapes_words(each)}" for each in (head, read))
    fix = "Export the model in the form that this decoder reads, or use a decoder for the model's own."
    return (
        "The decoder is for another head than the model has.",
        expected,
        observed,
        _proof(outputs, "those of that head"),
        fix,
    )


def _fewer_classes(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    classes, (count,) = _detector(outputs).classes, misreading.details
    evidence = f"Objects of the first {count} classes came back, and none of a later one."
    return (
        f"Deployment reads only the first {count} classes.",
        f"{classes} classes",
        str(count),
        evidence,
        f"Set the number of classes to {classes}.",
    )


def _box_format(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    if isinstance(misreading.read_as, DetectorHead):
        units = ["pixels", "shares of the input, 0 to 1"][:: 1 if misreading.read_as.coding.unit else -1]
        fix = (
            "Do not multiply the boxes by the input's size."
            if misreading.read_as.coding.unit
            else "Multiply x and width by the input's width, and y and height by its height."
        )
        return (
            "Deployment reads the boxes in other units than the model writes.",
            units[0],
            units[1],
            _proof(outputs, "in those units"),
            fix,
        )
    written, read = str(misreading.details[0]), str(misreading.details[-1])
    if misreading.habit == "sizes-as-corners":
        summary = "Deployment maps a box's width and height back as if they were a corner."
        return (
            summary,
            _ORDERS["xyxy"],
            f"{_ORDERS[written]}, with the pad taken off all four",
            _REPLAYED,
            _TO_CORNERS[written],
        )
    return (
        "Deployment takes a box's four numbers for something else.",
        _ORDERS[written],
        _ORDERS[read],
        _REPLAYED,
        _TO_CORNERS[written],
    )


def _grid(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    head, details = _detector(outputs), list(misreading.details)
    centre = {"distances": "(cell + 0.5) * stride", "yolov5": "(2 * xy - 0.5 + cell) * stride"}.get(
        head.coding.kind, "(xy + cell) * stride"
    )
    strides = f"strides {list(head.grid.strides)}"
    own_grid = (
        "rows, columns = output.shape[-2:]; x, y = np.meshgrid(range(columns), range(rows))  # for each level"
    )
    summary, expected, observed, fix = {
        "cell-offset": (
            "counts cells from another origin",
            centre,
            f"{details} cells off",
            f"centre = {centre}",
        ),
        "strides": (
            "uses other strides than the model",
            strides,
            f"strides {details}",
            "stride = input_height // output.shape[-2]  # for each level",
        ),
        "first-grid": (
            "uses the first level's grid for every level",
            "each level's own grid",
            "the first one",
            own_grid,
        ),
        "transposed-grid": (
            "takes the grid's rows for its columns",
            "x along a row",
            "x down a column",
            own_grid,
        ),
        "skipped-level": (
            "leaves out a level of the head",
            strides,
            f"nothing from strides {details}",
            "Decode every output.",
        ),
    }[misreading.habit]
    evidence = (
        "Objects that were planted there never came back."
        if misreading.habit == "skipped-level"
        else _REPLAYED
    )
    return f"Deployment {summary}.", expected, observed.replace("[", "").replace("]", ""), evidence, fix


def _anchors(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    own, used = ("{:.0f}x{:.0f}".format(*each) for each in misreading.details if isinstance(each, tuple))
    anchors = ", ".join(f"{each:g}" for each in _detector(outputs).grid.anchors)
    evidence = "The boxes come back with the right centres and other sizes."
    return (
        "Deployment uses other anchors than the spec states.",
        own,
        f"about {used} in its place",
        evidence,
        f"anchors = [{anchors}]  # finest level first",
    )


def _angle(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    observed, fix = {
        "offset": ("45 degrees more", "angle = (output - 0.25) * np.pi"),
        "sign": ("the opposite way", "Rotate by the angle itself: with y pointing down, that is clockwise."),
        "units": (
            "nearly upright",
            "Apply the angle. It is in radians, and cv2.boxPoints takes np.degrees(angle).",
        ),
        "degrees": (
            "degrees taken for radians",
            "Give sin and cos the angle in radians, as the model writes it.",
        ),
    }[str(misreading.details[0])]
    return (
        "Deployment rotates boxes by another angle than the model gives.",
        "the planted angle",
        observed,
        _REPLAYED,
        fix,
    )


def _unexplained(misreading: Misreading, outputs: RecoveredOutputs) -> _Texts:
    observed = "a flood of boxes" if misreading.habit == "floods" else "boxes that miss the planted objects"
    evidence = "No usual way to misread this head gives them. --html shows both."
    fix = f"Compare the decoder with one for {head_words(_detector(outputs))}."
    return (
        "Deployment decodes the outputs wrongly, in no known way.",
        "one box on each planted object",
        observed,
        evidence,
        fix,
    )


def _plain(*texts: str) -> Callable[[Misreading, RecoveredOutputs], _Texts]:
    return lambda *_: (texts[0], texts[1], texts[2], texts[3], texts[4])


def _detector(outputs: RecoveredOutputs) -> DetectorHead:
    assert isinstance(outputs.head, DetectorHead)
    return outputs.head


_TEXTS: dict[Habit, Callable[[Misreading, RecoveredOutputs], _Texts]] = {
    "sigmoid-twice": _sigmoid,
    "sigmoid-missing": _sigmoid,
    "softmax-twice": _softmax,
    "dequantized": _dequantized,
    "other-constants": _other_constants,
    "output-type": _output_type,
    "layout": _layout,
    "native-layout": _native_layout,
    "order": _order,
    "boxes-as-scores": _order,
    "head": _head,
    "class-count": _head,
    "fewer-classes": _fewer_classes,
    "box-format": _box_format,
    "sizes-as-corners": _box_format,
    "cell-offset": _grid,
    "strides": _grid,
    "first-grid": _grid,
    "transposed-grid": _grid,
    "skipped-level": _grid,
    "anchors": _anchors,
    "angle": _angle,
    "misplaces": _unexplained,
    "floods": _unexplained,
    "clamps-upright": _plain(
        "Deployment clamps a rotated box to the picture before it rotates it.",
        "the box along the picture's edge, whole",
        "a shorter box, moved inward",
        _REPLAYED,
        "Rotate the corners first, and clamp those if at all.",
    ),
    "blends-labels": _plain(
        "Deployment resizes a mask of labels by interpolation.",
        "only the planted class and the background",
        "a rim of other classes between them",
        "The resized mask holds labels that the mask before it does not.",
        "mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)  # or resize the scores "
        "before argmax",
    ),
    "nms-across-classes": _plain(
        "An object suppresses an overlapping one of another class.",
        "both, as in training's evaluation",
        "only the surer one",
        "Two boxes of two classes were planted nearly on each other. If this is meant, allow it.",
        "Run NMS for each class, as cv2.dnn.NMSBoxesBatched does.",
    ),
    "nms-boxes": _plain(
        "NMS drops an object that does not overlap its neighbour.",
        "both neighbours",
        "only the surer one",
        "It kept a third one with a lower score. This happens when corners are taken for a width and height.",
        "cv2.dnn.NMSBoxes takes left, top, width, height: pass [x1, y1, x2 - x1, y2 - y1].",
    ),
}
