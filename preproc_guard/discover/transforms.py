"""Evaluation transforms in Python code, by the names that `--train file.py:name` takes."""

import ast
from collections.abc import Iterator

from preproc_guard.discover.modules import ScannedModule
from preproc_guard.discover.tree import words_of
from preproc_guard.repair.sources import name_of

_EVALUATION = {"val", "valid", "validation", "test", "eval", "infer", "inference", "predict"}
_AUGMENTS = ("Random", "Rand", "ColorJitter", "AutoAugment", "TrivialAugment", "OneOf", "ShiftScaleRotate")
_MAKES_A_TENSOR = {"ToTensor", "ToTensorV2", "Normalize", "ToImage", "ToDtype", "PILToTensor"}


def evaluation_transforms(module: ScannedModule) -> list[str]:
    """Those whose name says so come first."""
    return sorted(dict.fromkeys(_named(module)), key=lambda name: not _EVALUATION & set(words_of(name)))


def _named(module: ScannedModule) -> Iterator[str]:
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and module.definitions[node.name] & {"Compose", ".Compose"}:
            yield from _factory(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if not isinstance(target, ast.Name):
                continue
            if _is_fixed_pipeline(node.value) and "train" not in words_of(target.id):
                yield target.id
            elif isinstance(node.value, ast.Dict):
                for key, value in zip(map(module.value, node.value.keys), node.value.values, strict=True):
                    if key in _EVALUATION and _is_fixed_pipeline(value):
                        yield f'{target.id}["{key}"]'


def _factory(function: ast.FunctionDef) -> Iterator[str]:
    """A function that returns one, and needs no argument but one that says "not for training"."""
    nodes = list(ast.walk(function))
    held = {
        name_of(each.targets[0])
        for each in nodes
        if isinstance(each, ast.Assign) and _is_fixed_pipeline(each.value)
    }
    results = [each.value for each in nodes if isinstance(each, ast.Return) and each.value]
    if not any(_is_fixed_pipeline(each) or getattr(each, "id", None) in held for each in results):
        return
    own = function.args
    required = [each.arg for each in own.args[: len(own.args) - len(own.defaults)]]
    required += [
        each.arg for each, default in zip(own.kwonlyargs, own.kw_defaults, strict=True) if not default
    ]
    names = [each.arg for each in (*own.args, *own.kwonlyargs)]
    switches = [each for each in names if each in ("train", "is_train", "training", "is_training", "augment")]
    if set(required) <= set(switches) and "train" not in words_of(function.name):
        yield f"{function.name}({', '.join(f'{each}=False' for each in switches)})"


def _is_fixed_pipeline(node: ast.expr) -> bool:
    if not isinstance(node, ast.Call) or name_of(node) != "Compose":
        return False
    steps = {name_of(each) for each in ast.walk(node) if isinstance(each, ast.Call)}
    is_random = any(each.startswith(_AUGMENTS) or each.endswith("Flip") for each in steps)
    return bool(steps & _MAKES_A_TENSOR) and not is_random
