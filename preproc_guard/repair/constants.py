"""Giving a constant another value: where it is written, or as near to that as changes nothing else."""

import ast
from collections.abc import Sequence
from itertools import pairwise

from preproc_guard.repair.origins import is_parameter, origins
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.sources import name_of
from preproc_guard.repair.trace import Seen
from preproc_guard.spec.constants import number


def written_at(use: Seen) -> Seen:
    return origins(use)[-1]


def set_flag(patch: CodePatch, use: Seen, module: str, name: str) -> None:
    """To a library's constant, such as cv2.INTER_AREA."""
    chain, call = _free_part(patch, use)
    site = call or chain[-1]
    flag = " | ".join(f"{patch.library(site.source, module)}.{each}" for each in name.split("|"))
    if call:
        patch.set_argument(call, None, name_of(chain[-1].node), flag)
    else:
        patch.replace(site, flag)


def set_numbers(
    patch: CodePatch, use: Seen, values: Sequence[float], *, is_list: bool = False, everywhere: bool = False
) -> None:
    """With `is_list` the use needs them all, even if equal. `everywhere` includes other readers."""
    chain, call = _free_part(patch, use, everywhere)
    is_one = len(set(values)) == 1
    if call:
        is_single = is_one and not is_list and _count(chain[-1]) == 1
        patch.set_argument(call, None, name_of(chain[-1].node), _listed(values[: 1 if is_single else None]))
        return
    is_enough = is_one and (not is_list or _count(use) == len(values))
    for site in reversed(chain):
        leaves = _leaves(site.node)
        if leaves and (len(leaves) == len(values) or (is_enough and len(leaves) == 1)):
            words = _words(values, any(isinstance(ast.literal_eval(each), float) for each in leaves))
            for leaf, value, word in zip(leaves, values, words, strict=False):
                if ast.literal_eval(leaf) != value or any("." in each for each in words):
                    patch.replace(site.part(leaf), word)
            return
        if is_enough and _count(site) == 1 and not isinstance(site.node, ast.List | ast.Tuple):
            patch.replace(site, number(values[0]))
            return
        if (_count(site) == len(values) and site is chain[-1]) or site is use:
            # What numpy made of it may be needed further on.
            shape = site.numbers.shape if site.numbers is not None else ()
            if "plain" in site.value and shape and not leaves:
                array = f"{patch.library(site.source, 'numpy')}.float32({_listed(values, '[]')})"
                patch.replace(site, array + f".reshape{shape}" * (len(shape) > 1))
            else:
                depth = max(len(shape) - 1, 0)
                patch.replace(
                    site,
                    "[" * depth + _listed(values, "[]" if depth or "[" in site.text else "()") + "]" * depth,
                )
            return


def _free_part(patch: CodePatch, use: Seen, everywhere: bool = False) -> tuple[list[Seen], Seen | None]:
    """The links that nothing else reads. With a call, the last is a parameter that it must now pass."""
    chain = origins(use)
    for at, (link, earlier) in enumerate(pairwise(chain)):
        if not isinstance(link.node, ast.Name | ast.Attribute):
            continue
        is_default = isinstance(earlier.parent, ast.arguments)
        if is_default and link.scope.call and patch.sharing.other_caller(link.scope):
            return chain[: at + 1], link.scope.call
        is_passed = is_default or isinstance(earlier.parent, ast.Call | ast.keyword)
        if not everywhere and not is_passed and patch.sharing.other_reader(link, earlier):
            return chain[: at + 1], None
    if is_parameter(chain[-1]):
        raise WithheldError(f"`{chain[-1].text}` is an argument, and where it is written could not be told.")
    return chain, None


def _leaves(node: ast.AST) -> list[ast.expr]:
    """The numbers of a literal, or none if it is no such thing."""
    if isinstance(node, ast.List | ast.Tuple):
        parts = list(map(_leaves, node.elts))
        return [leaf for each in parts for leaf in each] if all(parts) else []
    inner = node.operand if isinstance(node, ast.UnaryOp) else node
    return [node] if isinstance(inner, ast.Constant) and isinstance(inner.value, int | float) else []  # type: ignore[list-item]


def _count(seen: Seen) -> int:
    return 0 if seen.numbers is None else seen.numbers.size


def _words(values: Sequence[float], as_floats: bool = False) -> list[str]:
    """All of one type, since the toolkit refuses whole numbers among floats."""
    words = list(map(number, values))
    as_floats = as_floats or not all(each.lstrip("-").isdecimal() for each in words)
    return [each + ".0" * (as_floats and each.lstrip("-").isdecimal()) for each in words]


def _listed(values: Sequence[float], brackets: str = "()") -> str:
    words = ", ".join(_words(values))
    return words if len(values) == 1 and brackets == "()" else f"{brackets[0]}{words}{brackets[1]}"


def as_list(values: Sequence[float]) -> str:
    return _listed(values, "[]")


def as_tuple(values: Sequence[float]) -> str:
    return _listed(values)
