"""Reading `file.py:name` or `module:name`. After the colon come names, subscripts and calls with literals."""

import ast
import re
from collections.abc import Collection
from typing import Any

from preproc_guard.errors import SideError
from preproc_guard.worker.functions.callee import BOXES, BOXES_EXAMPLE, IMAGE

_REFERENCE = re.compile(
    r"(?:(?P<file>.+?\.(?:py|ipynb))|(?P<module>[^\W\d][\w.]*)):(?P<expression>.*)", re.DOTALL
)
_EXAMPLE = "'deploy.py:letterbox({image}, (320, 320), 114)'"


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def parse_reference(text: str, *, crops: bool = False) -> tuple[str, list[dict[str, Any]]]:
    """Its source, and the steps that the worker takes from there. None of the user's code runs."""
    match = _REFERENCE.fullmatch(text)
    assert match is not None
    try:
        tree = ast.parse(match["expression"].strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise SideError(
            f"`{match['expression']}` is not a name or a call. Write it like {_EXAMPLE}."
        ) from None
    steps = _steps(tree, (IMAGE, BOXES) if crops else (IMAGE,))
    arguments = [
        each for step in steps for each in (*step.get("args", ()), *step.get("keywords", {}).values())
    ]
    counts = arguments.count(IMAGE), arguments.count(BOXES)
    if crops and counts not in ((0, 0), (1, 1)):
        raise SideError(f"Write {{image}} and {{boxes}} once each, as in {BOXES_EXAMPLE}, or neither.")
    if counts[0] > 1:
        raise SideError("{image} may appear only once.")
    return match["file"] or match["module"], steps


def _steps(node: ast.expr, places: Collection[str]) -> list[dict[str, Any]]:
    if isinstance(node, ast.Name):
        return [{"attribute": node.id}]
    if isinstance(node, ast.Attribute):
        return [*_steps(node.value, places), {"attribute": node.attr}]
    if isinstance(node, ast.Subscript):
        return [*_steps(node.value, places), {"item": _literal(node.slice, ())}]
    if not isinstance(node, ast.Call) or not all(keyword.arg for keyword in node.keywords):
        raise SideError(f"`{ast.unparse(node)}` is not a name or a call. Write it like {_EXAMPLE}.")
    keywords = {each.arg: _literal(each.value, places) for each in node.keywords}
    call = {"args": [_literal(each, places) for each in node.args], "keywords": keywords}
    return [*_steps(node.func, places), call]


def _literal(node: ast.expr, places: Collection[str]) -> str:
    """As text, which is how it travels."""
    text = ast.unparse(node)
    try:
        if text not in places:
            ast.literal_eval(node)
    except (ValueError, TypeError):
        raise SideError(
            f"`{text}` is not a literal. Arguments are numbers, strings, tuples, lists, dicts, "
            f"True, False, None or {{image}}, as in {_EXAMPLE}."
        ) from None
    return text
