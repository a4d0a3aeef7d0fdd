"""The arithmetic that brings results to the source, found by the numbers that it works with."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.repair.causes.case import Case, Planted
from preproc_guard.repair.trace import Seen

# Of a factor. A scale that comes from a rounded size differs from the exact one by less.
_SAME_FACTOR = 0.002
# In the model's pixels. Planted edges lie further apart.
_SAME_PLACE = 1.5


@dataclass(frozen=True)
class ResultScaling:
    """`data` is multiplied by a factor that follows the source's size."""

    seen: Seen
    data: Seen
    axes: tuple[int, ...]
    """For each column, 0 for x and 1 for y."""
    are_places: tuple[bool, ...]
    """False for a width or a height, from which no pad is taken."""
    is_in_shares: bool
    factors: Sequence[Seen]


def find_scalings(case: Case, planted: Planted) -> Iterator[ResultScaling]:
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


def resized_masks(case: Case, planted: Planted) -> Iterator[Seen]:
    """Pictures of the model's size that cv2.resize brings to the source's."""
    trace, done = case.path.trace, set[ast.AST]()
    for seen in trace.seen[trace.inference :]:
        is_whole = tuple(seen.value.get("size", ())[1::-1]) == planted.source
        if seen.callee == "resize" and is_whole and seen.node.args and seen.node not in done:
            mask = seen.part(seen.node.args[0])
            if tuple(mask.value.get("size", ())[1::-1]) == case.pair.observed.size:
                done.add(seen.node)
                yield mask


def _factors(seen: Seen, power: int = 1) -> Iterator[tuple[Seen, int]]:
    node = seen.node
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        yield from _factors(seen.part(node.left), power)
        yield from _factors(seen.part(node.right), -power if isinstance(node.op, ast.Div) else power)
    else:
        yield seen, power


def _scaling(
    case: Case, planted: Planted, seen: Seen, data: Seen, others: list[tuple[Seen, int]]
) -> ResultScaling | None:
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
        return ResultScaling(seen, inner, tuple(axes), are_places, is_in_shares, [each for each, _ in others])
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
