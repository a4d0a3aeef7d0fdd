"""`mapping`: rewriting the way back, so that it undoes a geometry."""

import ast
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from preproc_guard.compare.differences import OtherMapping
from preproc_guard.identify.outputs.recovered import OpenQuestion
from preproc_guard.repair.causes.case import Blame, Case
from preproc_guard.repair.causes.decoding import only_call
from preproc_guard.repair.causes.helper import Helper
from preproc_guard.repair.causes.results_use import refuse_unless_absent
from preproc_guard.repair.causes.scalings import ResultScaling, find_scalings, resized_masks
from preproc_guard.repair.patch import CodePatch, WithheldError, fresh_name
from preproc_guard.repair.sources import FUNCTIONS
from preproc_guard.repair.trace import Scope, Seen


def follow(case: Case, patch: CodePatch, helper: Helper) -> bool:
    """Changes the way back to that of the helper's geometry. Gives whether there was any to change."""
    outputs = case.pair.observed.outputs
    if not case.planted or not outputs:
        refuse_unless_absent(case)
        return False
    if not outputs.placements:
        try:
            refuse_unless_absent(case)
        except WithheldError:
            raise WithheldError(
                "It moves the picture, and no result was seen to come back to the source."
            ) from None
        return False
    if outputs.gaps & {OpenQuestion.KEYPOINTS, OpenQuestion.MASKS, OpenQuestion.ANGLES}:
        raise WithheldError(
            "It moves the picture, and the model's points or masks were not seen to come back."
        )
    scalings, masks = list(find_scalings(case, case.planted)), list(resized_masks(case, case.planted))
    names: dict[Scope, tuple[str, ...]] = {}
    for seen in sorted(
        [*(each.seen for each in scalings), *masks], key=lambda each: each.source.span(each.node)
    ):
        if not any(scope.node is seen.scope.node for scope in names):
            factors = [
                it for each in scalings if each.seen.scope.node is seen.scope.node for it in each.factors
            ]
            names[seen.scope] = _introduce(case, patch, helper, seen, factors)
    by_function = {scope.node: each for scope, each in names.items()}
    for each in scalings:
        _rewrite(patch, helper, each, by_function[each.seen.scope.node])
    for mask in masks:
        new_w, new_h, left, top = by_function[mask.scope.node][2:]
        if helper.rule.fit == "crop":
            raise WithheldError("A mask of a cropped picture covers only part of the source.")
        if helper.rule.fit == "letterbox":
            patch.wrap(mask, "", f"[{top} : {top} + {new_h}, {left} : {left} + {new_w}]")
    return bool(names)


def mapping(case: Case, found: OtherMapping) -> Blame | None:
    if not case.planted:
        return None
    sites = [each.seen for each in find_scalings(case, case.planted)] or list(
        resized_masks(case, case.planted)
    )
    if found.code == "mapping.missing":
        drawn = case.path.trace.call_at(found.placement.view.location, returned=True)
        return Blame(drawn) if drawn else None
    if found.code == "mapping.clamped":
        return only_call(case, "clip|clamp")
    return Blame(sites[0], [partial(_as_deployed, case)]) if sites else None


def _as_deployed(case: Case, patch: CodePatch) -> None:
    follow(case, patch, Helper(case, patch, case.pair.observed))


def _introduce(
    case: Case, patch: CodePatch, helper: Helper, first: Seen, factors: Sequence[Seen]
) -> tuple[str, ...]:
    """Gives the code for the source's width and height, and the names of the picture's size and offset."""
    assert case.planted
    source, scope = first.source, first.scope
    size = [_length_in(scope, first, axis, case, factors) for axis in (0, 1)]
    if helper.rule.fit == "stretch":
        return *size, str(helper.size.width), str(helper.size.height), "0", "0"
    names = [fresh_name(source, each) for each in ("fit_w", "fit_h", "pad_x", "pad_y")]
    statement, used = source.statement_of(first.node), set(re.findall(r"\w+", " ".join(size)))
    for outer in list(source.around(statement))[1:]:
        bound = {
            each.id
            for each in ast.walk(outer)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        if not isinstance(outer, ast.For | ast.If) or bound & used or isinstance(outer, FUNCTIONS):
            break
        statement = outer if isinstance(outer, ast.For) else statement
    line = f"{', '.join(names)} = {helper.placement(first)}({size[0]}, {size[1]})"
    patch.insert_before(Seen(scope, statement, first.time, {}), line)
    return *size, *names


def _length_in(scope: Scope, first: Seen, axis: int, case: Case, factors: Sequence[Seen]) -> str:
    """Code that gives the source's width or height there."""
    assert case.planted
    source, model = case.planted.source, case.pair.observed.size
    statement = scope.source.statement_of(first.node)
    known = [
        seen[-1]
        for node, seen in scope.seen.items()
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        and not isinstance(seen[-1].parent, ast.Attribute | ast.Subscript)
        and all(each.value == seen[0].value or "token" in each.value for each in seen)
    ]
    known.sort(
        key=lambda each: (not isinstance(each.node, ast.Name), abs(each.node.lineno - statement.lineno))
    )
    for each in known:
        if (
            each.numbers is not None
            and each.numbers.shape == ()
            and each.numbers == source[axis]
            and _is_bound_by(each, statement)
        ):
            return each.text
    for node, seen in scope.seen.items():
        last = seen[-1]
        if isinstance(node, ast.Name | ast.Attribute) and _is_bound_by(last, statement):
            if tuple(last.value.get("size", ())[1::-1]) == source:
                return (
                    f"{last.text}.size[{axis}]"
                    if last.value["library"] == "pil"
                    else f"{last.text}.shape[{1 - axis}]"
                )
            if last.numbers is not None and last.numbers.ndim == 1 and source[axis] in last.numbers[:3]:
                return f"{last.text}[{last.numbers.tolist().index(source[axis])}]"
    for each in factors:
        for ratio, form in (
            (source[axis] / model[axis], "round({0} * {1})"),
            (model[axis] / source[axis], "round({1} / {0})"),
        ):
            if each.numbers is not None and each.numbers.shape == () and np.isclose(each.numbers, ratio):
                return form.format(each.text, model[axis])
    raise WithheldError("The code that maps results back does not have the source's size at hand.")


def _is_bound_by(seen: Seen, statement: ast.stmt) -> bool:
    """Whether no name in it is first given its value below that statement."""
    for name in (each.id for each in ast.walk(seen.node) if isinstance(each, ast.Name)):
        nodes = (each for each in ast.walk(seen.scope.node) if isinstance(each, ast.Name) and each.id == name)
        if (
            min((each.lineno for each in nodes if isinstance(each.ctx, ast.Store)), default=0)
            > statement.lineno
        ):
            return False
    return True


def _rewrite(patch: CodePatch, helper: Helper, scaling: ResultScaling, names: tuple[str, ...]) -> None:
    lengths, fitted, offsets, data = names[:2], names[2:4], names[4:], scaling.data
    text = (
        data.text
        if isinstance(data.node, ast.Name | ast.Subscript | ast.Call | ast.Attribute)
        else f"({data.text})"
    )

    def each_column(words: Sequence[str]) -> str:
        if len(words) > 1 and isinstance(data.value.get("members"), list):
            raise WithheldError("The boxes are mapped back as lists.")
        return words[0] if len(words) == 1 else f"[{', '.join(words)}]"

    if scaling.is_in_shares:
        text += (
            f" * {each_column([str((helper.size.width, helper.size.height)[axis]) for axis in scaling.axes])}"
        )
    if any(scaling.are_places) and helper.rule.fit != "stretch":
        pads = [
            offsets[axis] if is_place else "0"
            for axis, is_place in zip(scaling.axes, scaling.are_places, strict=True)
        ]
        text = f"({text} {'+' if helper.rule.fit == 'crop' else '-'} {each_column(pads)})"
    text += f" * {each_column([f'{lengths[axis]} / {fitted[axis]}' for axis in scaling.axes])}"
    if isinstance(scaling.seen.node, ast.AugAssign):
        patch.replace(scaling.seen, f"{data.text} = {text}")
    else:
        patch.replace(
            scaling.seen,
            text,
            is_atom=isinstance(scaling.seen.parent, ast.BinOp)
            and isinstance(scaling.seen.parent.op, ast.Add | ast.Sub),
        )
