"""The rules of docs/architecture.md that import-linter cannot state."""

import ast
import inspect
from collections import Counter

import preproc_guard
from tests import ROOT


def test_no_two_public_types_share_a_name():
    nodes = [n for file in (ROOT / "preproc_guard").rglob("*.py") for n in ast.parse(file.read_text()).body]
    names = [node.name for node in nodes if isinstance(node, ast.ClassDef)]
    names += [getattr(node.targets[0], "id", "") for node in nodes if isinstance(node, ast.Assign)]
    types = Counter(name for name in names if name[:1].isupper() and not name.isupper())
    assert len(types) > 100
    assert [name for name, count in types.items() if count > 1] == []


def test_all_that_is_exported_has_a_docstring():
    for name in preproc_guard.__all__:
        value = getattr(preproc_guard, name)
        members = (each for key, each in vars(value).items() if not key.startswith("_"))
        for each in [value, *(m for m in members if inspect.isfunction(m) or isinstance(m, property))]:
            assert each.__doc__, (name, each)
    arguments = inspect.signature(preproc_guard.check).parameters
    assert [name for name in arguments if name not in preproc_guard.check.__doc__] == []
