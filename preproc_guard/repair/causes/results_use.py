"""Whether a script has a way back at all, where no planted object can show it."""

import ast
import re

from preproc_guard.repair.causes.case import Case
from preproc_guard.repair.patch import WithheldError
from preproc_guard.repair.sources import name_of
from preproc_guard.repair.trace import Scope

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
