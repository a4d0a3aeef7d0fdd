"""`mapping`: the arithmetic that brings results to the source. It is found by the numbers that it works with."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.outputs.recovered import OpenQuestion
from preproc_guard.repair.causes.case import Case, Cause, Planted
from preproc_guard.repair.causes.helper import Helper
from preproc_guard.repair.patch import Patch, WithheldError, fresh_name
from preproc_guard.repair.sources import FUNCTIONS, name_of
from preproc_guard.repair.trace import Scope, Seen

_SPATIAL = re.compile(
    r"box|mask|keypoint|kpt|landmark|nms|xyxy|rectangle|circle|polylines|contour|addweighted", re.I
)
# With these, the outputs are looked at or stored, and nothing is placed in the source.
_HARMLESS = {
    "print",
    "len",
    "save",
    "savez",
    "savez_compressed",
    "argmax",
    "max",
    "min",
    "sum",
    "mean",
    "type",
}
# Of a factor. A scale that comes from a rounded size differs from the exact one by less.
_SAME_FACTOR = 0.002
# In the model's pixels. Planted edges lie further apart.
_SAME_PLACE = 1.5


@dataclass(frozen=True)
class _Scaling:
    """`data` is multiplied by a factor that follows the source's size."""

    seen: Seen
    data: Seen
    axes: tuple[int, ...]
    """For each column, 0 for x and 1 for y."""
    are_places: tuple[bool, ...]
    """False for a width or a height, from which no pad is taken."""
    is_in_shares: bool
    factors: Sequence[Seen]


def refuse_unless_absent(case: Case) -> None:
    """For a check without --outputs, which cannot tell whether boxes still come back."""
    inference, sources = case.path.inference, {each.source for each in case.path.trace.scopes}
    words = (name_of(node) for each in sources for node in ast.walk(each.tree))
    is_spatial = case.is_detector or any(
        _SPATIAL.search(each) for each in words if "letterbox" not in each.lower()
    )
    if is_spatial and inference is None:
        raise WithheldError(
            "It moves the picture, and the code that maps results back is not in the check. Give the whole "
            "script as --deploy, with --outputs."
        )
    if is_spatial and inference and _is_used(inference.scope, inference.node):
        raise WithheldError("It moves the picture, so the way back must change with it. Add --outputs.")


def _is_used(scope: Scope, node: ast.AST, depth: int = 8) -> bool:
    """Whether the value goes anywhere but into a print or a file."""
    around, source = list(scope.source.around(node)), scope.source
    statement = source.statement_of(node)
    inner = around[1 : around.index(statement)]
    if any(isinstance(each, ast.BinOp) for each in inner) or not depth:
        return True
    for each in inner:
        if isinstance(each, ast.Attribute) and each.attr in ("shape", "dtype", *_HARMLESS):
            return False
        if isinstance(each, ast.Call) and name_of(each) in _HARMLESS:
            return False
        if isinstance(each, ast.Call) and node in (*each.args, *(it.value for it in each.keywords)):
            return True
    if isinstance(statement, ast.Return):
        return not (call := scope.call) or _is_used(call.scope, call.node, depth - 1)
    if not isinstance(statement, ast.Assign):
        return not isinstance(statement, ast.Expr | ast.If | ast.Assert)
    targets = [each for target in statement.targets for each in ast.walk(target)]
    names = {each.id for each in targets if isinstance(each, ast.Name)}
    reads = (
        each for each in ast.walk(scope.node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
    )
    is_stored = any(isinstance(each, ast.Attribute | ast.Subscript) for each in targets)
    return is_stored or any(
        _is_used(scope, each, depth - 1) for each in reads if each.id in names and each is not node
    )


def follow(case: Case, patch: Patch, helper: Helper) -> bool:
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
    scalings, masks = list(_scalings(case, case.planted)), list(_resized_masks(case, case.planted))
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


def mapping(case: Case) -> Cause | None:
    if not case.planted:
        return None
    sites = [each.seen for each in _scalings(case, case.planted)] or list(_resized_masks(case, case.planted))
    return Cause(sites[0], [partial(_as_deployed, case)]) if sites else None


def _as_deployed(case: Case, patch: Patch) -> None:
    follow(case, patch, Helper(case, patch, case.pair.observed))


def sigmoid(case: Case) -> Cause | None:
    trace = case.path.trace
    calls = {
        each.node: each
        for each in trace.seen[trace.inference :]
        if re.search("sigmoid|expit|softmax", each.callee, re.I) and len(each.node.args) >= 1
    }
    if not calls:
        return None

    def edit(patch: Patch) -> None:
        for each in calls.values():
            patch.replace(
                each,
                each.part(each.node.args[0]).text,
                isinstance(each.node.args[0], ast.Name | ast.Subscript),
            )

    return Cause(next(iter(calls.values())), [edit])


def _factors(seen: Seen, power: int = 1) -> Iterator[tuple[Seen, int]]:
    node = seen.node
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        yield from _factors(seen.part(node.left), power)
        yield from _factors(seen.part(node.right), -power if isinstance(node.op, ast.Div) else power)
    else:
        yield seen, power


def _scalings(case: Case, planted: Planted) -> Iterator[_Scaling]:
    trace, done = case.path.trace, set[ast.AST]()
    for seen in trace.seen[trace.inference :]:
        node, operation = seen.node, getattr(seen.node, "op", None)
        is_inner = isinstance(seen.parent, ast.BinOp) and isinstance(seen.parent.op, ast.Mult | ast.Div)
        if node in done or is_inner or not isinstance(operation, ast.Mult | ast.Div):
            continue
        if isinstance(node, ast.AugAssign):
            others = list(_factors(seen.part(node.value), -1 if isinstance(operation, ast.Div) else 1))
            choices = [(Seen(seen.scope, node.target, seen.time, {}), others)]
        else:
            parts = list(_factors(seen))
            free = (each for each in parts if each[1] > 0 and not isinstance(each[0].node, ast.Constant))
            choices = [(each[0], [it for it in parts if it is not each]) for each in free]
        found = (_scaling(case, planted, seen, data, others) for data, others in choices)
        if scaling := next(filter(None, found), None):
            done.add(node)
            yield scaling


def _scaling(
    case: Case, planted: Planted, seen: Seen, data: Seen, others: list[tuple[Seen, int]]
) -> _Scaling | None:
    factor: Array = np.ones(1)
    for each, power in others:
        if each.numbers is None or not each.numbers.all() or each.numbers.size not in (1, 2, 4):
            return None
        factor = np.resize(factor, max(factor.size, each.numbers.size)) * np.resize(
            each.numbers**power, max(factor.size, each.numbers.size)
        )
    model, source = np.array(case.pair.observed.size), np.array(planted.source)
    if data.numbers is not None and np.isin(data.numbers, [*source, *model]).all():
        return None
    for is_in_shares, scales in ((False, source / model), (True, source)):
        fits = np.abs(factor[:, None] / scales - 1) < _SAME_FACTOR
        if not fits.any(axis=1).all():
            continue
        axes: Sequence[int] = fits.argmax(axis=1).tolist()
        inner = data
        if (
            isinstance(data.node, ast.BinOp)
            and isinstance(data.node.op, ast.Sub)
            and _is_pad(case, planted, data.part(data.node.right))
        ):
            inner = data.part(data.node.left)
        values = inner.numbers if inner.numbers is not None or seen.numbers is None else seen.numbers / factor
        columns = _columns(planted, values, model if is_in_shares else np.ones(2), axes)
        is_uniform = factor.size == 1 and axes[0] == (source / model).argmax()
        if columns is None:
            width = _width_of(seen, inner) if is_uniform else len(axes)
            columns = [(axes[at % len(axes)] if width == len(axes) else at % 2, True) for at in range(width)]
            columns = [(_axis_in(inner, columns[0][0]), True)] if is_uniform and width == 1 else columns
        columns = columns[:1] if len(set(columns)) == 1 else columns
        axes, are_places = zip(*columns, strict=True)
        return _Scaling(seen, inner, tuple(axes), are_places, is_in_shares, [each for each, _ in others])
    return None


def _is_pad(case: Case, planted: Planted, seen: Seen) -> bool:
    """Whole or halved lengths of the border, which are the same for every box."""
    values = [each.numbers for each in seen.scope.seen.get(seen.node, ())] or [seen.numbers]
    if values[0] is None or any(each is None or not np.array_equal(each, values[0]) for each in values):
        return False
    model, source = np.array(case.pair.observed.size), np.array(planted.source)
    spare = (model - source * (model / source).min()).max()
    return bool(np.abs(values[0].reshape(-1, 1) - [0, spare / 2, spare]).min(axis=1).max() <= _SAME_PLACE)


def _columns(
    planted: Planted, values: Array | None, unit: Array, axes: Sequence[int]
) -> list[tuple[int, bool]] | None:
    """What each column holds, if all of its values were planted as one kind of number."""
    if values is None or not values.size or values.ndim > 2:
        return None
    kinds = {
        (0, True): planted.xs,
        (1, True): planted.ys,
        (0, False): planted.widths,
        (1, False): planted.heights,
    }

    def kind_of(column: Array, axis: int) -> tuple[int, bool] | None:
        for kind, known in sorted(kinds.items(), key=lambda each: each[0][0] != axis):
            if (
                len(known)
                and np.abs(column.reshape(-1, 1) * unit[kind[0]] - known).min(axis=1).max() < _SAME_PLACE
            ):
                return kind
        return None

    if len(axes) == 1 and (kind := kind_of(values, axes[0])):
        return [kind]
    found = [kind_of(each, at % 2) for at, each in enumerate(np.atleast_2d(values).T)]
    return [each for each in found if each] if all(found) and len(found) in (2, 4) else None


def _width_of(seen: Seen, data: Seen) -> int:
    """Of an array that one number scales: 4 or 2 where x and y alternate in it."""
    if re.search(r"\[0, ?2\]|\[1, ?3\]|::2\]|, ?\d\]$", data.text):
        return 1
    last = re.search(r":(\d)\]$", data.text)
    numbers = data.numbers if data.value else seen.numbers
    shape = (data.value or seen.value).get("shape") or (() if numbers is None else numbers.shape)
    width = int(last[1]) if last else shape[-1] if shape else 1
    return width if width in (2, 4) else 1


def _axis_in(data: Seen, otherwise: int) -> int:
    column = re.search(r"(\d)(?:, ?\d\]|::2)?\]$", data.text)
    return int(column[1]) % 2 if column else otherwise


def _resized_masks(case: Case, planted: Planted) -> Iterator[Seen]:
    """Pictures of the model's size that cv2.resize brings to the source's."""
    trace, done = case.path.trace, set[ast.AST]()
    for seen in trace.seen[trace.inference :]:
        is_whole = tuple(seen.value.get("size", ())[1::-1]) == planted.source
        if seen.callee == "resize" and is_whole and seen.node.args and seen.node not in done:
            mask = seen.part(seen.node.args[0])
            if tuple(mask.value.get("size", ())[1::-1]) == case.pair.observed.size:
                done.add(seen.node)
                yield mask


def _introduce(
    case: Case, patch: Patch, helper: Helper, first: Seen, factors: Sequence[Seen]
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


def _rewrite(patch: Patch, helper: Helper, scaling: _Scaling, names: tuple[str, ...]) -> None:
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
