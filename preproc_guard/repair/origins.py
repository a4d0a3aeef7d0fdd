"""Following a value back, through variables, arguments, defaults and attributes, to where it is written."""

import ast
from collections.abc import Iterator

from preproc_guard.repair.sources import FUNCTIONS, name_of
from preproc_guard.repair.trace import Scope, Seen

# Each gives the numbers of its first argument, or of the object that it is called on.
_CONVERTERS = {"array", "asarray", "tuple", "list", "float32", "uint8", "tensor", "int", "float"}
_METHODS = {"reshape", "astype", "view", "copy", "tolist"}
_LONGEST_CHAIN = 24


def argument(call: Seen, position: int | None, *names: str) -> Seen | None:
    node = call.node
    for each in node.keywords:
        if each.arg in names:
            return call.part(each.value)
        if each.arg is None:
            found = (_entry(origins(call.part(each.value))[-1], name) for name in names)
            if entry := next(filter(None, found), None):
                return entry
    has_it = position is not None and position < len(node.args)
    if has_it and not any(isinstance(each, ast.Starred) for each in node.args[: (position or 0) + 1]):
        return call.part(node.args[position])
    return None


def origins(use: Seen) -> list[Seen]:
    """From the use to the expression that the value is written in."""
    chain = [use]
    while len(chain) < _LONGEST_CHAIN and (earlier := _earlier(chain[-1])):
        chain.append(earlier)
    return chain


def _earlier(seen: Seen) -> Seen | None:
    node = seen.node
    if isinstance(node, ast.Name):
        return binding(seen.scope, node.id, seen.time)
    if isinstance(node, ast.Attribute):
        return _attribute(seen)
    if isinstance(node, ast.IfExp | ast.BoolOp):
        branches = node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse)
        return next((each for each in map(seen.part, branches) if _is_same(each, seen)), None)
    if isinstance(node, ast.Subscript):
        whole, key = seen.part(node.value), seen.part(node.slice).value.get("plain")
        is_reshape = (
            whole.numbers is not None and seen.numbers is not None and whole.numbers.size == seen.numbers.size
        )
        return _entry(origins(whole)[-1], key) or (whole if is_reshape and "::-1" not in seen.text else None)
    if isinstance(node, ast.Tuple | ast.List) and len({ast.dump(each) for each in node.elts}) == 1:
        is_one_name = not isinstance(node.elts[0], ast.Constant)
        return seen.part(node.elts[0]) if is_one_name else None
    if (
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Mult)
        and isinstance(node.left, ast.Tuple | ast.List)
    ):
        return seen.part(node.left.elts[0]) if len(node.left.elts) == 1 else None
    return _of_call(seen) if isinstance(node, ast.Call) else None


def _of_call(seen: Seen) -> Seen | None:
    node = seen.node
    if seen.callee in _CONVERTERS and node.args and _is_same(inner := seen.part(node.args[0]), seen):
        return inner
    if seen.callee in _METHODS and isinstance(node.func, ast.Attribute):
        return seen.part(node.func.value)
    if seen.callee == "get" and isinstance(node.func, ast.Attribute) and node.args:
        entry = _entry(origins(seen.part(node.func.value))[-1], seen.part(node.args[0]).value.get("plain"))
        return next((each for each in (entry, argument(seen, 1)) if each and _is_same(each, seen)), None)
    last = next(seen.scope.trace.before(seen.time), None)
    is_returned = last and isinstance(last.parent, ast.Return) and last.scope is not seen.scope
    return last if last and is_returned and last.value == seen.value else None


def _is_same(one: Seen, other: Seen) -> bool:
    ours, theirs = one.numbers, other.numbers
    if ours is None or theirs is None:
        return bool(one.value) and one.value == other.value
    return ours.size == theirs.size and bool(abs(ours.ravel() - theirs.ravel()).max(initial=0) < 1e-4)


def _entry(whole: Seen, key: object) -> Seen | None:
    node = whole.node
    if (
        isinstance(node, ast.Tuple | ast.List)
        and isinstance(key, int)
        and -len(node.elts) <= key < len(node.elts)
    ):
        return whole.part(node.elts[key])
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return next((whole.part(value) for each, value in pairs if getattr(each, "value", ...) == key), None)
    return argument(whole, None, key) if whole.callee == "dict" and isinstance(key, str) else None


def binding(scope: Scope, name: str, time: int) -> Seen | None:
    """What was last given to that name. None where that is no one expression, as after `+=`."""
    for each in scope.trace.before(time):
        if each.time < scope.time:
            break
        if each.scope is scope and not isinstance(scope.source.parents.get(each.parent), ast.ClassDef):
            if isinstance(each.node, ast.AugAssign) and name_of(each.node.target) == name:
                return None
            for target, value in _assigned(each):
                if isinstance(target, ast.Name) and target.id == name:
                    return value
    if isinstance(scope.node, FUNCTIONS):
        names = [each.arg for each in ast.walk(scope.node.args) if isinstance(each, ast.arg)]
        if name in names:
            return _parameter(scope, name)
        outer = _latest(scope, scope.source.function_of(scope.node), time)
        return binding(outer, name, time) if outer else None
    return _imported(scope, name, time)


def _assigned(seen: Seen) -> Iterator[tuple[ast.AST, Seen]]:
    """If it is the value of an assignment: each target, with its own part of that."""

    def unpacked(target: ast.AST, value: Seen) -> Iterator[tuple[ast.AST, Seen]]:
        if not isinstance(target, ast.Tuple | ast.List):
            yield target, value
            return
        whole = origins(value)[-1]
        for at, each in enumerate(target.elts):
            yield from unpacked(each, _entry(whole, at) or value)

    parent = seen.parent
    if isinstance(parent, ast.Assign | ast.AnnAssign) and parent.value is seen.node:
        for each in parent.targets if isinstance(parent, ast.Assign) else [parent.target]:
            yield from unpacked(each, seen)


def _latest(scope: Scope, node: ast.AST, time: int) -> Scope | None:
    return next(
        (each for each in reversed(scope.trace.scopes) if each.node is node and each.time <= time), None
    )


def _parameter(scope: Scope, name: str) -> Seen | None:
    arguments, call, mention = scope.node.args, scope.call, scope.mention
    ordered = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    if call and mention:
        at = ordered.index(name) - bool(mention.value.get("is_bound")) if name in ordered else None
        if at == -1:
            return None
        if call.node.func is not mention.node and at is not None:
            # The function is handed to a thread or a pool, with its arguments in a tuple or after it.
            if listed := argument(call, None, "args"):
                given = _entry(origins(listed)[-1], at)
                return given or _default(scope, name)
            at = at + call.node.args.index(mention.node) + 1 if mention.node in call.node.args else None
        if given := argument(call, at, name):
            return given
    return _default(scope, name) or _from_a_table(scope, name)


def is_parameter(seen: Seen) -> bool:
    function = seen.scope.node
    arguments = ast.walk(function.args) if isinstance(function, FUNCTIONS) else ()
    return isinstance(seen.node, ast.Name) and any(getattr(it, "arg", "") == seen.node.id for it in arguments)


def _first_use(scope: Scope, name: str) -> Seen | None:
    used = (seen[0] for node, seen in scope.seen.items() if getattr(node, "id", "") == name)
    return min(used, key=lambda each: each.time, default=None)


def _from_a_table(scope: Scope, name: str) -> Seen | None:
    """For `Step(**settings)`: the one dict that has this name and this value."""
    first, tables = _first_use(scope, name), dict[ast.AST, Seen]()
    for run in (each for each in scope.trace.scopes if first and each.time < scope.time):
        for node in (each for each in ast.walk(run.node) if isinstance(each, ast.Dict)):
            entry = (
                _entry(run.at(node, scope.time), name) if run.source.function_of(node) is run.node else None
            )
            if entry and first and _is_same(entry, first):
                tables[node] = entry
    return next(iter(tables.values())) if len(tables) == 1 else None


def _default(scope: Scope, name: str) -> Seen | None:
    arguments = scope.node.args
    ordered = [*arguments.posonlyargs, *arguments.args]
    pairs = [*zip(ordered[::-1], arguments.defaults[::-1], strict=False)]
    pairs += zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    default = next((value for each, value in pairs if each.arg == name), None)
    outer = _latest(scope, scope.source.function_of(scope.node), scope.time)
    if not default or not outer:
        return None
    # A caller that cannot be seen, or one that passes *args, may have given another value.
    written = outer.at(default, scope.time)
    first = _first_use(scope, name)
    return written if not first or _is_same(first, written) else None


def _imported(module: Scope, name: str, time: int) -> Seen | None:
    for node in (each for each in ast.walk(module.node) if isinstance(each, ast.ImportFrom)):
        for alias in (each for each in node.names if name == (each.asname or each.name) or each.name == "*"):
            endings = tuple(
                f"/{(node.module or '').replace('.', '/')}{each}" for each in (".py", "/__init__.py")
            )
            for other in module.trace.scopes:
                is_it = other.node is other.source.tree and other.source.path.endswith(endings)
                original = name if alias.name == "*" else alias.name
                if is_it and other.time > module.time and (found := binding(other, original, time)):
                    return found
    return None


def _attribute(seen: Seen) -> Seen | None:
    """The latest place that gave this name this very value, so that an unused one cannot be taken for it."""
    name = seen.node.attr
    for each in seen.scope.trace.before(seen.time):
        found: list[Seen | None] = []
        if isinstance(each.parent, ast.Assign | ast.AnnAssign):
            is_member = (
                isinstance(each.source.parents[each.parent], ast.ClassDef) or each.source is not seen.source
            )
            found += [
                value
                for target, value in _assigned(each)
                if name_of(target) == name and (is_member or isinstance(target, ast.Attribute))
            ]
        if each.callee == "add_argument":
            flags = (str(each.part(flag).value.get("plain")) for flag in each.node.args)
            if name in (flag.lstrip("-").replace("-", "_") for flag in flags):
                found.append(argument(each, None, "default"))
        elif each.callee[:1].isupper():
            found.append(argument(each, None, name))
        if same := next((it for it in found if it and _is_same(it, seen)), None):
            return same
    return None
