"""Which of a notebook's objects a statement changes in place, as far as its text shows."""

from __future__ import annotations

import ast
from typing import Iterator, Sequence

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_CHANGERS = {
    "append", "insert", "extend", "update", "pop", "remove", "eval", "clear", "reverse", "sort", "setdefault",
    "add_module",
}  # fmt: skip
_TRAINING = {"backward", "fit", "train", "step"}


class Mutations:
    def __init__(self, statements: Sequence[ast.stmt]) -> None:
        nodes = [node for each in statements for node in ast.walk(each)]
        self._functions = [each for each in nodes if isinstance(each, _FUNCTIONS)]
        self.imported = {
            each.asname or each.name.partition(".")[0] for each in nodes if isinstance(each, ast.alias)
        }
        self._aliases = list(_aliases(node for each in statements for node in _run_by(each)))

    def possible(self, statement: ast.stmt) -> set[str]:
        """Nothing for a training loop, which would take hours to note its progress in the settings."""
        if isinstance(statement, DEFINITIONS) or self.trains(statement):
            return set()
        # `np.append` or `os.remove` is no change to the module.
        changed = self._within(list(_run_by(statement)), set()) - (self.imported - {"sys"})
        return _with_aliases(changed, self._aliases)

    def trains(self, statement: ast.stmt) -> bool:
        return not isinstance(statement, DEFINITIONS) and self._trains(statement, set())

    def _within(self, nodes: Sequence[ast.AST], seen: set[ast.AST]) -> set[str]:
        changed = {root for each in nodes for root in _changed_by(each)}
        for call in (each for each in nodes if isinstance(each, ast.Call)):
            for function in (each for each in self._called_by(call) if each not in seen):
                inner = [node for each in function.body for node in ast.walk(each)]
                inside = _with_aliases(self._within(inner, {*seen, function}), list(_aliases(inner)))
                parameters = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
                shared = {name for each in inner if isinstance(each, ast.Global) for name in each.names}
                stored = (it for it in inner if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store))
                changed |= inside - parameters - {each.id for each in stored} | shared
                receiver = [call.func] * isinstance(call.func, ast.Attribute)
                given = [*zip((each.arg for each in function.args.args), [*receiver, *call.args])]
                given += [(each.arg or "", each.value) for each in call.keywords]
                changed.update(root for name, value in given if name in inside for root in _roots(value))
        return changed

    def _called_by(self, call: ast.Call) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        return [each for each in self._functions if each.name == _name_of(call)]

    def _trains(self, node: ast.AST, seen: set[ast.AST]) -> bool:
        calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
        functions = {it for each in calls for it in self._called_by(each)} - seen
        seen |= functions
        return any(_name_of(each) in _TRAINING for each in calls) or any(
            self._trains(each, seen) for each in functions
        )


def surely_changed(statement: ast.stmt) -> set[str]:
    """By a plain `cfg["size"] = 320` or `steps.append(step)`."""
    parts = [statement.value] if isinstance(statement, ast.Expr) else getattr(statement, "targets", ())
    return {root for each in parts for root in _changed_by(each)}


def _name_of(call: ast.Call) -> str:
    return getattr(call.func, "attr", getattr(call.func, "id", ""))


def _run_by(node: ast.AST) -> Iterator[ast.AST]:
    """Its parts, but for the bodies of what it defines."""
    yield node
    if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
        for each in ast.iter_child_nodes(node):
            yield from _run_by(each)


def _changed_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
        yield from _roots(node)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _CHANGERS:
        yield from _roots(node.func)
    elif isinstance(node, ast.Call) and _name_of(node) == "setattr" and node.args:
        yield from _roots(node.args[0])


def _roots(node: ast.AST) -> Iterator[str]:
    """The names whose objects, or parts of them, an expression gives without a copy."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, (ast.Attribute, ast.Subscript, ast.Starred)):
        yield from _roots(node.value)
    elif isinstance(node, (ast.Tuple, ast.List)):
        yield from (root for each in node.elts for root in _roots(each))
    elif isinstance(node, ast.Call) and _name_of(node) in ("values", "items", "enumerate", "zip"):
        yield from (root for each in (node.func, *node.args) for root in _roots(each))


def _aliases(nodes: Iterator[ast.AST] | Sequence[ast.AST]) -> Iterator[tuple[str, str]]:
    """A name, and one whose object it may be a part of."""
    for node in nodes:
        if isinstance(node, (ast.For, ast.comprehension)):
            yield from ((name, root) for name in _roots(node.target) for root in _roots(node.iter))
        elif isinstance(node, ast.Assign):
            names = [each.id for each in node.targets if isinstance(each, ast.Name)]
            yield from ((name, root) for name in names for root in _roots(node.value))


def _with_aliases(names: set[str], aliases: Sequence[tuple[str, str]]) -> set[str]:
    more = {whole for part, whole in aliases if part in names} - names
    return _with_aliases(names | more, aliases) if more else names
