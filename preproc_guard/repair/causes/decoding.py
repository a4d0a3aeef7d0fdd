"""`decoding`: the few misreadings that one call or one factor after the inference is known to cause."""

import ast
import re
from collections.abc import Callable
from functools import partial

import numpy as np

from preproc_guard.compare.differences import MisreadOutputs, OtherLabels
from preproc_guard.repair.causes.case import Blame, Case
from preproc_guard.repair.constants import set_flag, written_at
from preproc_guard.repair.origins import argument
from preproc_guard.repair.patch import CodePatch
from preproc_guard.repair.steps import ImageStep
from preproc_guard.repair.trace import Seen

# A factor that was measured on float32 values.
_SAME_GAIN = 1e-3


def _after_inference(case: Case, fits: Callable[[Seen], object]) -> list[Seen]:
    """Each expression once, in the order in which they first ran."""
    trace, found = case.path.trace, dict[ast.AST, Seen]()
    for each in trace.seen[trace.inference :]:
        if each.node not in found and fits(each):
            found[each.node] = each
    return list(found.values())


def _calls(case: Case, names: str) -> list[Seen]:
    return _after_inference(case, lambda each: re.search(names, each.callee, re.IGNORECASE))


def only_call(case: Case, names: str) -> Blame | None:
    """Among several, any might be the one."""
    calls = _calls(case, names)
    return Blame(calls[0]) if len({each.node.lineno for each in calls}) == 1 else None


def misread(case: Case, found: MisreadOutputs) -> Blame | None:
    habit = found.misreading.habit
    if habit in ("sigmoid-twice", "softmax-twice"):
        calls = [
            each for each in _calls(case, "sigmoid|expit" if "sig" in habit else "softmax") if each.node.args
        ]
        return Blame(calls[0], [partial(_unwrap, calls)]) if calls else None
    if habit == "dequantized":
        gains = [each[0] for each in found.misreading.details if isinstance(each, tuple) and each != (1, 0)]
        products = _after_inference(case, lambda each: _multiplies_by(each, gains))
        return Blame(products[0]) if products else None
    if habit == "blends-labels":
        return _mask_resampler(case)
    names = {"layout": "^reshape$", "nms-boxes": "^NMSBoxes", "nms-across-classes": "nms"}.get(habit)
    return only_call(case, names) if names else None


def labels(case: Case, found: OtherLabels) -> Blame | None:
    def is_offset(seen: Seen) -> bool:
        node = seen.node
        is_index = isinstance(node, ast.BinOp) and isinstance(seen.parent, ast.Subscript)
        return is_index and getattr(node.right, "value", None) == 1 and _is_name(seen, found)

    indices = _after_inference(case, is_offset) if found.use.offset else []
    if not indices:
        return None

    def edit(patch: CodePatch) -> None:
        for each in indices:
            patch.replace(each, each.part(each.node.left).text)

    return Blame(indices[0], [edit])


def _is_name(index: Seen, found: OtherLabels) -> bool:
    results = index.scope.seen.get(index.parent, ())
    return any(each.value.get("plain") in found.use.names for each in results)


def _unwrap(calls: list[Seen], patch: CodePatch) -> None:
    for each in calls:
        inner = each.part(each.node.args[0])
        if [each.source.segment(it) for it in getattr(each.parent, "targets", ())] == [inner.text]:
            patch.remove([ImageStep(each, {}, inner)])
        else:
            patch.replace(each, inner.text, isinstance(inner.node, ast.Name | ast.Subscript))


def _multiplies_by(seen: Seen, gains: list[float]) -> bool:
    if not isinstance(seen.node, ast.BinOp) or not isinstance(seen.node.op, ast.Mult | ast.Div):
        return False
    power = 1 if isinstance(seen.node.op, ast.Mult) else -1
    factors = (each.numbers for each in map(seen.part, (seen.node.left, seen.node.right)))
    return any(
        each is not None
        and each.size == 1
        and each.all()
        and np.isclose(each**power, gains, _SAME_GAIN).any()
        for each in factors
    )


def _mask_resampler(case: Case) -> Blame | None:
    if not (cause := only_call(case, "^resize$")):
        return None
    call, flag = cause.site, argument(cause.site, 5, "interpolation")

    def edit(patch: CodePatch) -> None:
        if flag:
            set_flag(patch, flag, "cv2", "INTER_NEAREST")
        else:
            patch.set_argument(
                call, None, "interpolation", f"{patch.library(call.source, 'cv2')}.INTER_NEAREST"
            )

    return Blame(written_at(flag) if flag else call, [edit])
