"""How deployment reads the outputs, against how the model writes them."""

import re
from collections.abc import Iterator

from preproc_guard.compare.differences import Difference, MisreadOutputs, OtherLabels
from preproc_guard.compare.pair import Pair
from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.plain import MapHead, TextHead
from preproc_guard.identify.outputs.recovered import Habit, LabelUse, RecoveredOutputs

_CODES: dict[str, tuple[Habit, ...]] = {
    "decoding.sigmoid-twice": ("sigmoid-twice",),
    "decoding.sigmoid-missing": ("sigmoid-missing",),
    "decoding.softmax-twice": ("softmax-twice",),
    "decoding.dequantization": ("dequantized", "other-constants", "output-type"),
    "decoding.layout": ("layout", "native-layout"),
    "decoding.order": ("order", "boxes-as-scores"),
    "decoding.head": ("head",),
    "decoding.class-count": ("class-count", "fewer-classes"),
    "decoding.box-format": ("box-format", "sizes-as-corners"),
    "decoding.grid": ("cell-offset", "strides", "first-grid", "transposed-grid", "skipped-level"),
    "decoding.anchors": ("anchors",),
    "decoding.angle": ("angle",),
    "decoding.nms": ("nms-across-classes",),
    "decoding.nms-boxes": ("nms-boxes",),
    "decoding.unexplained": ("misplaces", "floods"),
    "mapping.clamped": ("clamps-upright",),
    "mapping.mask-resize": ("blends-labels",),
}
_NO_CLASS = re.compile(
    r"|[\W_]+|(0\W+)?[\W_]*(back ?ground|bg|unlabell?ed|dummy|none|n/a|\u80cc\u666f)[\W_]*", re.IGNORECASE
)


def find_decoding_faults(pair: Pair) -> Iterator[Difference]:
    outputs = pair.observed.outputs
    assert outputs
    for each in outputs.misreadings:
        code = next(code for code, habits in _CODES.items() if each.habit in habits)
        # Some applications want one box for each place, whatever its class.
        is_choice = each.habit == "nms-across-classes"
        yield MisreadOutputs(
            code, misreading=each, box_shift=each.shift, severity="warning" if is_choice else "error"
        )
    if outputs.labels and not any(
        each.habit in ("class-count", "fewer-classes", "head") for each in outputs.misreadings
    ):
        yield from _label_faults(outputs, outputs.labels)


def _label_faults(outputs: RecoveredOutputs, use: LabelUse) -> Iterator[Difference]:
    head = outputs.head
    if head is None or isinstance(head, MapHead):
        return
    is_counted = not (isinstance(head, DetectorHead) and head.is_list) or bool(outputs.model.stated.classes)
    spare = len(use.names) - head.classes if use.names and is_counted else None
    starts_empty = bool(use.names and _NO_CLASS.fullmatch(use.names[0].strip()))

    def fault(code: str, is_error: bool = True) -> Difference:
        return OtherLabels(code, use=use, classes=head.classes, severity="error" if is_error else "warning")

    if isinstance(head, TextHead):
        # The list may hold the blank, first or last, or leave it out. It may lack the space too.
        if spare not in (0, -1, -2):
            yield fault("decoding.class-count")
        elif use.offset > 0 or (use.offset and not spare):
            yield fault("decoding.label-offset")
    elif not use.names:
        if use.offset and not (use.offset < 0 and head.classes % 1000 == 1):
            yield fault("decoding.label-offset", use.offset < 0)  # Counting from 1 may be meant.
        elif use.fails_on_last:
            yield fault("decoding.class-count")
    elif use.offset:
        if spare == 0 or (spare is None and not starts_empty) or (use.offset < 0 and starts_empty):
            yield fault("decoding.label-offset")
    # The list has a background class and the model none or, as in TensorFlow's ImageNet, the reverse.
    elif (starts_empty and spare in (1, None)) or (spare == -1 and head.classes % 1000 == 1):
        yield fault("decoding.label-offset")
    elif use.fails_on_last or (spare and head.classes > 1):
        yield fault("decoding.class-count", use.fails_on_last)
