"""Rewriting a module so that it tells the value of each expression. Its lines and its call stack stay."""

from __future__ import annotations

import ast
import copy
from typing import Any

SCOPE, MODULE = "_preproc_guard_scope", "_preproc_guard_module"
"""The recorder of the running function or module, and that of the module."""
_WATCHED = (
    *(ast.Call, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp),
    *(ast.Name, ast.Attribute, ast.Subscript, ast.List, ast.Tuple, ast.Dict),
)
# Their code is compiled by another compiler.
_COMPILED = {"jit", "njit", "vectorize", "guvectorize", "script", "compile"}


def key_of(node: Any) -> str:
    return f"{type(node).__name__} {node.lineno} {node.col_offset} {node.end_lineno} {node.end_col_offset}"


def instrumented(source: bytes, file: str) -> Any:
    tree = _Rewriter().visit(ast.parse(source, file))
    return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)


def _told(node: ast.AST, value: ast.expr, name: str = SCOPE) -> ast.expr:
    call = ast.Call(ast.Name(name, ast.Load()), [ast.Constant(key_of(node)), value], [])
    return ast.copy_location(call, node)


def _holder(node: ast.AST) -> ast.expr | None:
    """The variable that an item or a method belongs to, where reading it again has no effect."""
    while isinstance(node, ast.Subscript):
        node = node.value
    inner = node
    while isinstance(inner, ast.Attribute):
        inner = inner.value
    if not isinstance(inner, ast.Name):
        return None
    holder: Any = copy.deepcopy(node)
    holder.ctx = ast.Load()
    return holder  # type: ignore[no-any-return]


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        if isinstance(node, (ast.JoinedStr, ast.arg)) or type(node).__name__.startswith(
            ("MatchV", "MatchC", "MatchM")
        ):
            return node
        parts = node.elts if isinstance(node, ast.Tuple) else ()
        is_watched = isinstance(node, _WATCHED) and not any(isinstance(each, ast.Slice) for each in parts)
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        # The compiler treats `super` specially, by its name.
        if is_watched and is_read and getattr(node, "id", "") != "super":
            return _told(node, self.generic_visit(node))  # type: ignore[arg-type]
        return super().visit(node)

    def visit_FunctionDef(self, node: Any) -> Any:
        names = {
            getattr(each, "attr", getattr(each, "id", ""))
            for top in node.decorator_list
            for each in ast.walk(top)
        }
        if names & _COMPILED:
            return node
        returns, node.returns = node.returns, None
        self.generic_visit(node)
        node.returns = returns
        scope = ast.Call(
            ast.Attribute(ast.Name(MODULE, ast.Load()), "enter", ast.Load()), [ast.Constant(key_of(node))], []
        )
        start = ast.copy_location(ast.Assign([ast.Name(SCOPE, ast.Store())], scope), node.body[0])
        node.body.insert(ast.get_docstring(node) is not None, start)
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Assign(self, node: ast.Assign) -> Any:
        target = node.targets[0]
        return self._then_told(node, target if isinstance(target, ast.Subscript) else None)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.value = node.value and self._value(node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        return self._then_told(node, node.target)

    def visit_Return(self, node: ast.Return) -> Any:
        node.value = node.value and self._value(node.value)
        return node

    def visit_Expr(self, node: ast.Expr) -> Any:
        method = getattr(node.value, "func", None)
        if not isinstance(method, ast.Attribute) or not isinstance(method.value, ast.Name):
            return self.generic_visit(node)
        return self._then_told(node, method.value)

    def _value(self, node: ast.expr) -> Any:
        """Whatever it is, so that the statement is seen to run."""
        return self.visit(node) if isinstance(node, _WATCHED) else _told(node, self.visit(node))

    def _then_told(self, node: Any, changed: ast.AST | None) -> list[ast.stmt]:
        """With a second statement that tells what has become of the variable that it may change."""
        holder = _holder(changed) if changed else None
        if isinstance(node, ast.Assign):
            node.targets = [self.visit(each) for each in node.targets]
        elif isinstance(node, ast.AugAssign):
            node.target = self.visit(node.target)
        node.value = self._value(node.value)
        return [node, ast.copy_location(ast.Expr(_told(node, holder)), node)] if holder else [node]
