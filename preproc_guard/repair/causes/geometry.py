"""`geometry`: another size, or one helper in place of the steps that resize, crop and pad."""

import ast
from functools import partial

from preproc_guard.compare import differences as kinds
from preproc_guard.repair.causes import way_back
from preproc_guard.repair.causes.case import Blame, Case, Edit
from preproc_guard.repair.causes.helper import Helper
from preproc_guard.repair.causes.resampling import resize_code, size_of, wanted_resampler
from preproc_guard.repair.causes.results_use import refuse_unless_absent
from preproc_guard.repair.constants import set_numbers, written_at
from preproc_guard.repair.origins import origins
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.steps import ImageStep, is_varied
from preproc_guard.repair.trace import Scope, Seen


def geometry(case: Case, found: kinds.Difference) -> Blame:
    steps = case.path.where("is_geometric")
    if not steps:
        return Blame(case.path.steps[0].seen, [partial(_add_resize, case)])
    resize = next((each for each in steps if each.resizes), steps[0])
    placing = next((each for each in reversed(steps) if not each.resizes), None)
    size, offsets, anew = size_of(resize), _offsets(placing) if placing else [], partial(rewrite, case)
    example = getattr(found, "example", None)
    is_sized_alike = example and len({(each.plan.x.resized, each.plan.y.resized) for each in example}) == 1
    is_misplaced = isinstance(found, kinds.OtherAnchor) or (
        isinstance(found, kinds.OtherRounding) and is_sized_alike
    )
    if is_misplaced and placing:
        corner: list[Edit] = [partial(_to_the_corner, case, offsets)] * (len(offsets) == 2)
        return Blame(written_at(offsets[0]) if offsets else placing.seen, [*corner, anew])
    if isinstance(found, kinds.OtherFit) or size is None:
        return Blame(resize.seen, [anew])
    lengths = _lengths(size, wrong=case.pair.observed.size)
    resized: list[Edit] = [partial(_set_size, case, size, lengths)] if type(found) is kinds.OtherSize else []
    written = written_at(size)
    first = written.part(written.node.elts[0]) if isinstance(written.node, ast.Tuple | ast.List) else written
    return Blame(lengths[0] if lengths and resized else written_at(first), [*resized, anew])


def _offsets(step: ImageStep) -> list[Seen]:
    node = step.seen.node
    if step.callee == "copyMakeBorder":
        return [each for each in (step.argument(1, "top"), step.argument(3, "left")) if each]
    if corner := step.argument(1 if step.callee == "paste" else 0, "box"):
        whole = written_at(corner)
        return [whole.part(each) for each in getattr(whole.node, "elts", ())[:2]]
    target = node.targets[0] if isinstance(node, ast.Assign) else node
    parts = getattr(getattr(target, "slice", None), "elts", ())
    return [step.seen.part(each.lower) for each in parts if isinstance(each, ast.Slice) and each.lower]


def _lengths(use: Seen, wrong: tuple[int, int], depth: int = 6) -> list[Seen]:
    """The constants that the value was computed from, and that are a side of the wrong size."""
    written = written_at(use)
    if isinstance(written.node, ast.Constant):
        return [written] if written.node.value in wrong else []
    parts = (each for each in ast.iter_child_nodes(written.node) if isinstance(each, ast.expr) and depth)
    found = (it for each in parts for it in _lengths(written.part(each), wrong, depth - 1))
    return list({each.node: each for each in found}.values())


def _set_size(case: Case, size: Seen, lengths: list[Seen], patch: CodePatch) -> None:
    """The model's size is the same for every reader of the constant."""
    wrong, right = case.pair.observed.size, case.pair.expected.size
    written = written_at(size)
    if sorted(wrong) == sorted(right) and isinstance(written.node, ast.Tuple):
        first, second = map(written.part, written.node.elts)
        patch.replace(first, second.text)
        patch.replace(second, first.text)
    elif sorted(wrong) == sorted(right):
        patch.wrap(size, "", "[::-1]")
    elif wrong.width == wrong.height and right.width != right.height:
        set_numbers(patch, size, right, is_list=True, everywhere=True)
    else:
        for each in lengths:
            patch.replace(each, str(right[wrong.index(each.node.value)]))
    if not case.planted and not _is_named(size):
        refuse_unless_absent(case)


def _is_named(size: Seen) -> bool:
    """Then the way back can be taken to read the same name."""
    parts = [size.part(each) for each in getattr(size.node, "elts", [size.node])]
    return all(len(origins(each)) > 1 for each in parts)


def _to_the_corner(case: Case, offsets: list[Seen], patch: CodePatch) -> None:
    if any(each.plan.x.offset or each.plan.y.offset for each in case.pair.expected.sizes.values()):
        raise WithheldError("Training does not place the picture in the corner.")
    if not case.planted:
        refuse_unless_absent(case)
    for each in offsets:
        patch.replace(written_at(each), "0")


def _add_resize(case: Case, patch: CodePatch) -> None:
    step = next(
        (
            each
            for each in reversed(case.path.steps)
            if each.picture["dtype"] == "uint8" and len(each.picture.get("shape", "hwc")) == 3
        ),
        case.path.steps[0],
    )
    _call_helper(case, patch, case.use_after(step), None, step, moves=True)


def rewrite(case: Case, patch: CodePatch, moves: bool = True) -> None:
    """Without `moves` the picture stays where it is, and so does the way back."""
    steps = case.path.where("is_geometric")
    common = [
        scope for scope in steps[0].seen.scope.stack if all(scope in each.seen.scope.stack for each in steps)
    ]
    scope = next((each for each in common if not case.sharing.other_caller(each)), None)
    if scope is None:
        patch.refuse_if_shared(steps[0].seen)
        raise WithheldError("Its steps lie in several threads.")
    first, *rest = {each.seen.node: each for each in (_within(scope, step) for step in steps)}.values()
    if not first.given or not isinstance(first.seen.node, ast.expr):
        raise WithheldError("Its first step is not an expression that a helper could replace.")
    for paste in (each for each in rest if each.canvas):
        if not isinstance(paste.seen.node, ast.Assign) or not paste.given:
            _paste_whole(paste, patch)
        else:
            target = paste.seen.node.targets[0]
            patch.replace(paste.seen.part(target), f"{scope.source.segment(target.value)}[:]")  # type: ignore[attr-defined]
    patch.remove([each for each in rest if not each.canvas])
    _call_helper(case, patch, first.seen, first.given, first, moves)


def _paste_whole(paste: ImageStep, patch: CodePatch) -> None:
    if corner := paste.argument(1, "box"):
        patch.replace(corner, "(0, 0)")


def _within(scope: Scope, step: ImageStep) -> ImageStep:
    """The step itself, or the call in that scope that it happens under."""
    if step.seen.scope is scope:
        return step
    stack = step.seen.scope.stack
    call = stack[stack.index(scope) - 1].call
    assert call
    ended = next((each for each in scope.seen.get(call.node, ()) if each.time > step.seen.time), None)
    arguments = map(call.part, [*call.node.args, *(each.value for each in call.node.keywords)])
    given = next((each for each in arguments if "token" in each.value and is_varied(each.value)), None)
    if not ended or "token" not in ended.value or not given:
        raise WithheldError(
            f"{step.seen.scope.node.name}() has other callers or steps, and gives more than the picture."
        )
    return ImageStep(ended, ended.value, given, given.value)


def _call_helper(
    case: Case, patch: CodePatch, site: Seen, given: Seen | None, step: ImageStep, moves: bool
) -> None:
    """`given` is the picture inside `site`, which it replaces. Without one, `site` is wrapped."""
    helper, image = Helper(case, patch), (given or site)
    is_pil = image.value["library"] == "pil"
    needs_placement = moves and way_back.follow(case, patch, helper)
    if helper.rule.fit == "stretch":
        size, resampler = str(tuple(case.pair.expected.size)), wanted_resampler(case, is_pil)
        patch.replace(site, resize_code(patch, site.source, resampler, image.text, size, is_pil))
    else:
        patch.replace(site, f"{helper.add(site, step, is_pil, needs_placement)}({image.text})")
