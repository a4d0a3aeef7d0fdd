"""`padding`: the value of a border, or of the canvas that the picture is pasted on."""

import ast
from functools import partial

from preproc_guard.repair.causes.case import Blame, Case, Edit
from preproc_guard.repair.constants import as_tuple, set_flag, set_numbers, written_at
from preproc_guard.repair.origins import argument
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.steps import ImageStep, blue_of
from preproc_guard.repair.trace import Seen
from preproc_guard.spec.constants import shortest

# By function: the place and the name of its fill value, and whether one number fills only the first channel.
_FILLS: dict[str, tuple[int | None, str, bool]] = {
    "copyMakeBorder": (7, "value", True),
    "warpAffine": (6, "borderValue", True),
    "full": (1, "fill_value", False),
    "full_like": (1, "fill_value", False),
    "fill": (0, "value", False),
    "new": (2, "color", True),
    "expand": (2, "fill", True),
    "pad": (None, "constant_values", False),
}


def wanted_pad(case: Case, step: ImageStep) -> list[float]:
    """In the order of that step's channels."""
    padded = case.pair.expected.widest_pad
    if not padded or not padded.pad:
        raise WithheldError("Training pads with no one value.")
    values = [shortest(each, 0.02) for each in padded.pad]
    names = case.pair.expected.transform.names if case.pair.expected.transform else ()
    is_reversed = "B" in names and blue_of(step.picture) == 2 - names.index("B")
    return values[::-1] if is_reversed else values


def value(case: Case, *others: Edit) -> Blame | None:
    steps = case.path.where("pads") or [each for each in case.path.steps if each.callee == "warpAffine"]
    if not steps:
        return None
    step = steps[-1]
    maker = step.canvas or step.call
    maker = maker.part(maker.node.value) if isinstance(maker.node, ast.Expr) else maker
    while maker.callee in ("astype", "copy") and isinstance(maker.node.func, ast.Attribute):
        maker = written_at(maker.part(maker.node.func.value))
    position, name, is_list = _FILLS.get(maker.callee, (None, "", False))
    if maker.callee == "pad" and step.is_pil:
        position, name, is_list = 3, "color", True
    use = argument(maker, position, name) if name else _number_in(maker)
    return Blame(
        written_at(use) if use else maker, [partial(_fill, case, step, maker, use, name, is_list), *others]
    )


def _number_in(maker: Seen) -> Seen | None:
    """As in `np.ones(...) * 114`, or `canvas[:] = 114`."""
    node = maker.node
    parts = (
        (node.right, node.left)
        if isinstance(node, ast.BinOp)
        else [node.value]
        if isinstance(node, ast.Assign | ast.AugAssign)
        else ()
    )
    return next((each for each in map(maker.part, parts) if each.numbers is not None), None)


def _fill(
    case: Case, step: ImageStep, maker: Seen, use: Seen | None, name: str, is_list: bool, patch: CodePatch
) -> None:
    values = wanted_pad(case, step)
    text = as_tuple(values if is_list or len(set(values)) > 1 else values[:1])
    if use:
        set_numbers(patch, use, values, is_list=is_list)
    elif name:
        patch.set_argument(maker, None, name, text)
    elif (
        maker.callee in ("zeros", "ones", "empty")
        and maker.node.args
        and isinstance(maker.node.func, ast.Attribute)
    ):
        patch.refuse_if_shared(maker)
        end = maker.source.span(maker.node.func)[1]
        patch.splice(maker.source, end - len(maker.callee), end, "full")
        end = maker.source.span(maker.node.args[0])[1]
        patch.splice(maker.source, end, end, f", {text}")
    else:
        raise WithheldError("The pad's value is not written in a way that is known.")


def mode(case: Case, *others: Edit) -> Blame | None:
    step = next(reversed(case.path.where("pads")), None)
    if step is None:
        return None
    flag = step.argument(5, "borderType") if step.callee == "copyMakeBorder" else step.argument(2, "mode")

    def edit(patch: CodePatch) -> None:
        values = wanted_pad(case, step)
        if flag and step.callee == "copyMakeBorder":
            set_flag(patch, flag, "cv2", "BORDER_CONSTANT")
            patch.set_argument(step.call, 7, "value", as_tuple(values))
        elif flag:
            patch.replace(flag, '"constant"')
            patch.set_argument(step.call, None, "constant_values", as_tuple(values[:1]))

    return Blame(written_at(flag) if flag else step.seen, [edit, *others])


def stale(case: Case) -> Blame | None:
    step = next((each for each in case.path.steps if each.canvas), None)
    if step is None:
        return None

    def edit(patch: CodePatch) -> None:
        values, target = wanted_pad(case, step), getattr(step.seen.node, "targets", [None])[0]
        if not isinstance(target, ast.Subscript):
            raise WithheldError("The canvas is not an array that is pasted into.")
        canvas = step.seen.source.segment(target.value)
        patch.insert_before(
            step.seen, f"{canvas}[:] = {as_tuple(values[: 1 if len(set(values)) == 1 else None])}"
        )

    return Blame(step.seen, [edit])
