"""`channel-order` and `orientation`: a step that should not be there, or one that is missing."""

import ast
from functools import partial

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.orientation import rotation_between
from preproc_guard.explain.words import color_words
from preproc_guard.repair.causes.case import Blame, Case, Edit
from preproc_guard.repair.constants import set_flag, written_at
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.steps import ImageStep

_APPLIES, _IGNORES = "IMREAD_COLOR", "IMREAD_COLOR|IMREAD_IGNORE_ORIENTATION"


def swapped(case: Case) -> Blame:
    swaps, add = case.path.swaps, partial(_add_swap, case)
    if swaps:
        code = swaps[-1].argument(1, "code") if swaps[-1].callee == "cvtColor" else None
        edits: list[Edit] = [partial(_unswap, each) for each in reversed(swaps)]
        # A picture that is shown or saved later must keep its colours.
        is_late = (
            not case.path.where("is_geometric")
            or swaps[-1].seen.time > case.path.where("is_geometric")[0].seen.time
        )
        if not is_late and _is_kept(case, swaps[-1]):
            edits = []
        return Blame(written_at(code) if code else swaps[-1].seen, [*edits, add])
    return Blame(case.path.steps[0].seen, [add])


def _is_kept(case: Case, step: ImageStep) -> bool:
    """Whether its result goes into a variable that is drawn on, shown or saved."""
    source, targets = step.seen.source, getattr(step.seen.parent, "targets", ())
    shows = ("imwrite", "imshow", "rectangle", "save", "show", "draw", "Draw", "putText", "write")
    calls = (each for each in ast.walk(step.seen.scope.node) if isinstance(each, ast.Call))
    words = {
        getattr(it, "id", None)
        for each in calls
        if any(w in source.segment(each.func) for w in shows)
        for it in ast.walk(each)
    }
    return any(getattr(each, "id", "") in words for each in targets)


def _unswap(step: ImageStep, patch: CodePatch) -> None:
    if step.callee == "blobFromImage":
        was = step.argument(4, "swapRB")
        patch.set_argument(step.call, 4, "swapRB", str(not (was and was.value.get("plain"))))
    elif step.before and step.before["size"] == step.picture["size"] and not step.moves_axes:
        patch.remove([step])
    else:
        raise WithheldError("The step that swaps the channels does more than that.")


def _add_swap(case: Case, patch: CodePatch) -> None:
    """As late as the array is still plain pixels, since earlier ones may be drawn on."""
    steps = case.path.steps
    plain = next((at for at, each in enumerate(steps) if each.scales or each.moves_axes), len(steps))
    pictures = [
        each
        for each in steps[:plain]
        if len(each.picture.get("shape", "hwc")) == 3 and each.picture["size"][2] == 3
    ]
    pictures = [each for each in pictures if each.picture["library"] != "torch"]
    if not pictures or not case.pair.transforms:
        raise WithheldError("There is no array of plain pixels whose channels could be swapped.")
    step = next((each for each in reversed(pictures) if each.is_geometric), pictures[0])
    step = next(
        (each for each in pictures[pictures.index(step) :] if each.picture["library"] == "numpy"), step
    )
    use, (wanted, given) = case.use_after(step), map(color_words, case.pair.transforms)
    if step.picture["library"] == "pil":
        patch.add_step(use, f"{patch.library(use.source, 'PIL.Image')}.merge('RGB', ", ".split()[::-1])")
    elif "cv2" in use.source.text and step.picture["dtype"] in ("uint8", "float32"):
        cv2 = patch.library(use.source, "cv2")
        patch.add_step(use, f"{cv2}.cvtColor(", f", {cv2}.COLOR_{given}2{wanted})")
    else:
        patch.add_step(use, "", "[..., ::-1].copy()")


def gray(case: Case) -> Blame:
    steps = [
        each for each in case.path.steps if each.before and each.before["size"][2] != each.picture["size"][2]
    ]
    step = steps[0] if steps else case.path.steps[0]
    flag = step.argument(1, "code", "flags") if step.callee in ("cvtColor", "imread") else None
    names = ("COLOR_BGR2GRAY", "COLOR_RGB2GRAY") if steps else (_APPLIES,)
    edits: list[Edit] = [partial(set_flag, use=flag, module="cv2", name=each) for each in names if flag]
    return Blame(
        written_at(flag) if flag else step.seen,
        [*edits, *[lambda patch: patch.remove(steps)] * (len(steps) == 2)],
    )


def turned(case: Case, found: kinds.OtherOrientation) -> Blame | None:
    turns = case.path.where("turns")
    if not turns:
        is_missing = (
            rotation_between(*(each.orientation for each in found.example))
            and found.example[1].orientation == "none"
        )
        return Blame(case.path.steps[0].seen) if is_missing else None
    return Blame(turns[-1].seen, [partial(_unturn, case, each) for each in reversed(turns)])


def _unturn(case: Case, step: ImageStep, patch: CodePatch) -> None:
    axes = step.call.node.args if step.callee in ("transpose", "permute") and step.moves_axes else ()
    if axes and step.picture["channel_axis"] == 0:
        start, end = (
            step.seen.source.span(axes[0] if len(axes) == 3 else axes[-1])[0],
            step.seen.source.span(axes[-1])[1],
        )
        patch.refuse_if_shared(step.seen)
        patch.splice(step.seen.source, start, end, "2, 0, 1" if len(axes) == 3 else "(2, 0, 1)")
    elif case.is_detector and not case.planted and case.path.inference:
        raise WithheldError("The results may be turned back too. Add --outputs, so that they are checked.")
    else:
        patch.remove([step])


def exif(case: Case) -> Blame:
    read = case.path.steps[0]
    applied = next((each for each in case.path.steps if each.callee == "exif_transpose"), None)
    wanted = case.pair.expected.applies_exif

    def edit(patch: CodePatch) -> None:
        flags = read.argument(1, "flags")
        if applied:
            patch.remove([applied])
        elif read.callee == "open":
            patch.wrap(read.seen, f"{patch.library(read.seen.source, 'PIL.ImageOps')}.exif_transpose(", ")")
        elif flags:
            set_flag(patch, flags, "cv2", _APPLIES if wanted else _IGNORES)
        elif read.callee == "imread":
            cv2 = patch.library(read.seen.source, "cv2")
            patch.set_argument(read.seen, 1, "flags", f"{cv2}." + _IGNORES.replace("|", f" | {cv2}."))

    return Blame((applied or read).seen, [edit])
