"""The values of a Python config's expressions, worked out from the syntax tree. Nothing in it is run."""

import ast
import copy
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from preproc_guard.spec.recipes.imported import UnreadValue

# The key under which a dict is marked, once code that is not followed could have changed it.
UNREAD = "<unread>"
# Above the 21,843 class names of ImageNet-21k. It stops a file from doubling a value until memory runs out.
_LONGEST = 100_000
_LARGEST_NUMBER = 1e18

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (dict, list, tuple, int, float, len, round, min, max)},
    "copy.deepcopy": copy.deepcopy,
}
_METHODS: dict[type, tuple[str, ...]] = {
    dict: ("update", "pop", "get", "setdefault", "copy"),
    list: ("append", "insert", "pop", "copy"),
}
# What Python itself raises for an operation on values of the wrong kind.
FAILURES = (TypeError, ValueError, LookupError, ArithmeticError)


def refuse_unread(value: object, what: str) -> None:
    """Looks at the value itself, and not at the values in it."""
    mark = value.get(UNREAD) if isinstance(value, dict) else value
    if isinstance(value, list):
        mark = next((each for each in value if isinstance(each, UnreadValue)), None)
    if isinstance(mark, UnreadValue):
        raise mark.refusal(what)


def merged(base: dict[Any, Any], child: dict[Any, Any]) -> dict[Any, Any]:
    """As mmengine inherits: dicts merge by key, unless the child's has `_delete_`."""
    result = dict(base)
    for key, value in child.items():
        inherited = base.get(key)
        if not isinstance(value, dict):
            result[key] = value
        elif value.get("_delete_") or not isinstance(inherited, dict | UnreadValue):
            result[key] = {name: each for name, each in value.items() if name != "_delete_"}
        else:
            result[key] = merged(inherited, value) if isinstance(inherited, dict) else inherited
    return result


class ConfigScope:
    """A file's variables. What it cannot follow is unread, and so is all that this could have changed."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.names: dict[str, Any] = {}
        self.updates_merge = False
        """In a config with `read_base`, `update` merges nested dicts."""

    def value(self, node: ast.expr) -> Any:
        try:
            return self._value(node)
        except FAILURES:
            return self.give_up(node)

    def give_up(self, node: ast.stmt | ast.expr) -> UnreadValue:
        unread = UnreadValue(f"{self.file}, line {node.lineno}")
        if isinstance(node, ast.stmt) or any(isinstance(each, ast.Call) for each in ast.walk(node)):
            self._mark_reached(node, unread)
        return unread

    def key(self, node: ast.Attribute | ast.Subscript) -> Any:
        return node.attr if isinstance(node, ast.Attribute) else self._known(node.slice)

    def _known(self, node: ast.expr) -> Any:
        value = self.value(node)
        if _is_unread(value):
            raise ValueError
        return value

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.names[name]
            case ast.List(items) | ast.Tuple(items):
                values = self._items(items)
                return values if isinstance(node, ast.List) else tuple(values)
            case ast.Dict(keys, contents):
                return self._pairs([key and self._known(key) for key in keys], contents)
            case ast.Set([ast.Set([inherited])]):  # {{_base_.name}}
                return copy.deepcopy(self.value(inherited))
            case ast.Slice(lower, upper, step):
                return slice(*(each and self._known(each) for each in (lower, upper, step)))
            case ast.Attribute(owner) | ast.Subscript(owner):
                return self._known(owner)[self.key(node)]
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](self._known(operand))
            case ast.BinOp(left, op, right):
                return _calculate(op, self._known(left), self._known(right))
            case ast.IfExp(test, chosen, other):
                return self.value(chosen if self._known(test) else other)
            case ast.Call():
                return self._call(node)
        raise ValueError

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            items += self._known(node.value) if isinstance(node, ast.Starred) else [self.value(node)]
            if len(items) > _LONGEST:
                raise ValueError
        return items

    def _pairs(self, keys: list[Any], nodes: list[ast.expr]) -> dict[Any, Any]:
        pairs: dict[Any, Any] = {}
        for key, node in zip(keys, nodes, strict=True):
            pairs.update(self._known(node) if key is None else {key: self.value(node)})
        return pairs

    def _call(self, node: ast.Call) -> Any:
        arguments = self._items(node.args)
        options = self._pairs([each.arg for each in node.keywords], [each.value for each in node.keywords])
        if any(isinstance(each, UnreadValue) for each in arguments):
            raise ValueError
        if function := _FUNCTIONS.get(self._imported_name(node.func)):
            if function not in (dict, copy.deepcopy) and any(map(_is_unread, arguments)):
                raise ValueError
            return function(*arguments, **options)
        if not isinstance(node.func, ast.Attribute):
            raise ValueError
        owner, method = self._known(node.func.value), node.func.attr
        if isinstance(owner, dict) and (method == "merge" or (method == "update" and self.updates_merge)):
            given = dict(*arguments, **options)
            result = merged({"": owner}, {"": given})[""]
            owner.clear()
            return owner.update(result)
        if method not in _METHODS[type(owner)]:
            raise ValueError
        return getattr(owner, method)(*arguments, **options)

    def _imported_name(self, node: ast.expr) -> str:
        """An import binds a name to its dotted path."""
        if isinstance(node, ast.Attribute):
            return f"{self._imported_name(node.value)}.{node.attr}"
        name = self.names.get(node.id, node.id) if isinstance(node, ast.Name) else ""
        return name if isinstance(name, str) else ""

    def _mark_reached(self, node: ast.AST, unread: UnreadValue) -> None:
        """`model.neck.foo()` can change `model.neck`, and nothing else of `model`."""
        if (reached := self._reached(node)) is not None:
            _mark(reached[0], unread, set())
        else:
            for child in ast.iter_child_nodes(node):
                self._mark_reached(child, unread)

    def _reached(self, node: ast.AST) -> tuple[Any] | None:
        match node:
            case ast.Name(name, ast.Load()) if name in self.names:
                return (self.names[name],)
            case ast.Attribute(owner, key, ast.Load()) | ast.Subscript(owner, ast.Constant(key), ast.Load()):
                if found := self._reached(owner):
                    with suppress(*FAILURES):
                        return (found[0][key],)
        return None


def _is_unread(value: object) -> bool:
    if isinstance(value, list):
        return any(isinstance(each, UnreadValue) for each in value)
    return isinstance(value, UnreadValue) or (isinstance(value, dict) and UNREAD in value)


def _calculate(op: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(op, ast.Mult):
        left_length, right_length = (len(v) if hasattr(v, "__len__") else abs(v) for v in (left, right))
        if left_length * right_length > _LONGEST and not all(
            isinstance(v, int | float) for v in (left, right)
        ):
            raise ValueError
    result = _OPERATORS[type(op)](left, right)
    if abs(result) > _LARGEST_NUMBER if isinstance(result, int | float) else len(result) > _LONGEST:
        raise ValueError
    return result


def _mark(value: object, unread: UnreadValue, seen: set[int]) -> None:
    if not isinstance(value, dict | list | tuple) or id(value) in seen:
        return
    seen.add(id(value))
    for each in value.values() if isinstance(value, dict) else value:
        _mark(each, unread, seen)
    if isinstance(value, dict):
        value.setdefault(UNREAD, unread)
    elif isinstance(value, list) and not _is_unread(value):
        value.append(unread)
