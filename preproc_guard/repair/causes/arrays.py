"""`layout`, `dtype` and `model.call`: how the array is handed over."""

from functools import partial

from preproc_guard.repair.causes.case import Blame, Case, Edit
from preproc_guard.repair.causes.normalization import without_arithmetic
from preproc_guard.repair.constants import written_at
from preproc_guard.repair.origins import argument
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.steps import ImageStep

_RESHAPES = ("reshape", "view", "resize")


def layout(case: Case) -> Blame | None:
    moves, call = case.path.where("moves_axes"), case.path.inference
    stated = call and argument(call, 2, "data_format")
    declare: list[Edit] = [lambda patch: patch.replace(written_at(stated), '"nhwc"')] if stated else []
    if moves and case.path.steps[-1].picture.get("channel_axis") != 2 and case.pair.observed.feeds_npu:
        return Blame(moves[-1].seen, [partial(_remove, moves[-1:])])
    if stated:
        return Blame(written_at(stated), declare)
    return Blame(moves[-1].seen, [partial(_remove, moves[-1:])]) if moves else None


def reshaped(case: Case) -> Blame | None:
    step = next(
        (each for each in reversed(case.path.steps) if each.moves_axes and each.callee in _RESHAPES), None
    )
    if not step or not step.given:
        return None
    given, axes = step.given, [len(each.get("shape", "hwc")) for each in (step.before or {}, step.picture)]
    batch = "[None]" * (axes[1] > axes[0])
    order = (2, 0, 1) if step.picture["channel_axis"] == 0 else (1, 2, 0)
    order_words = str(order if axes[0] == 3 else (0, *(each + 1 for each in order)))
    transposed: Edit = lambda patch: patch.replace(step.seen, f"{given.text}.transpose{order_words}{batch}")  # noqa: E731
    plain: Edit = lambda patch: patch.replace(step.seen, given.text + batch)  # noqa: E731
    return Blame(step.seen, [transposed, plain])


def batch_axis(case: Case) -> Blame:
    last = case.path.steps[-1]
    axes, use = case.pair.observed.sample.output.array.ndim, case.path.use_after(last)
    added = [
        each
        for each in case.path.steps
        if each.before and len(each.picture.get("shape", ())) > max(len(each.before.get("shape", ())), 4)
    ]
    if added:
        return Blame(added[-1].seen, [partial(_remove, added[-1:])])
    after = {2: "[None, :, :, None]", 3: "[None]"}.get(axes, "[0]")
    return Blame(use or last.seen, [lambda patch: patch.wrap(case.use_after(last), "", after)])


def unsupported_type(case: Case) -> Blame:
    casts, last = case.path.where("casts"), case.path.steps[-1]
    step = casts[-1] if casts else last
    return Blame(step.seen, [partial(_cast_to, step, "float32"), partial(_add_cast, case, last)])


def damaging_cast(case: Case) -> Blame | None:
    """The first step that leaves integers which are no longer plain pixels."""
    for at, step in enumerate(case.path.steps[1:], 1):
        if (
            "int8" in step.picture["dtype"]
            and step.casts
            and (step.scales or step.picture["dtype"] == "int8")
        ):
            edits: list[Edit] = [partial(_remove, [step]), partial(_cast_to, step, "float32")]
            return Blame(step.seen, [*edits, partial(without_arithmetic, case, more=[step])])
        if step.picture["dtype"] == "uint8" and step.operand:
            floats = partial(_add_cast, case, case.path.steps[at - 1])
            return Blame(step.seen, [floats, partial(without_arithmetic, case)])
    casts = case.path.where("casts")
    return Blame(casts[-1].seen, [partial(_remove, casts[-1:])]) if casts else None


def shifted(case: Case) -> Blame | None:
    scales = case.path.where("operand")
    casts = [each for each in case.path.where("casts") if not each.operand]
    return (
        Blame(scales[0].seen, [partial(without_arithmetic, case, more=casts)])
        if scales
        else damaging_cast(case)
    )


def _remove(steps: list[ImageStep], patch: CodePatch) -> None:
    patch.remove(steps)


def _cast_to(step: ImageStep, dtype: str, patch: CodePatch) -> None:
    stated = step.argument(0 if step.callee == "astype" else 1, "dtype")
    if not stated or step.callee not in ("astype", "array", "asarray"):
        raise WithheldError("The step that changes the array's type does not name one.")
    patch.replace(stated, f"{patch.library(stated.source, 'numpy')}.{dtype}")


def _add_cast(case: Case, step: ImageStep, patch: CodePatch) -> None:
    use = case.use_after(step)
    patch.wrap(use, "", f".astype({patch.library(use.source, 'numpy')}.float32)")
