"""Which generator serves each `--to`, and where its files go."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from preproc_guard.codegen.generated_files import sealed
from preproc_guard.errors import PreprocGuardError
from preproc_guard.spec.model import Spec


@dataclass(frozen=True)
class _Target:
    module: str
    function: str
    """Takes (spec, *, name), and returns each file's text by its name."""
    default_name: str
    suffixes: tuple[str, ...]
    with_timing: str | None = None
    """Like `function`, and adds a program that times the code."""


_TARGETS = {
    "torchvision": _Target("python.forms", "torchvision_transform", "transform", (".py",)),
    "rknn": _Target("python.forms", "conversion_script", "convert_rknn", (".py",)),
    "python": _Target("python.forms", "shared_module", "preprocess", (".py",)),
    "c": _Target("c", "generate", "preprocess", (".c", ".h"), "generate_with_timing"),
    "aipp": _Target("aipp", "generate", "aipp", (".cfg", ".config", ".aippconfig")),
}


def generate_files(spec: Spec, target: str, destination: str, *, timing: bool = False) -> dict[Path, str]:
    """`destination` is a folder, unless it has a suffix: then its stem names the files."""
    chosen, path = _TARGETS[target], Path(destination)
    function = chosen.with_timing if timing else chosen.function
    if function is None:
        raise PreprocGuardError(f"--timing is for --to c. Leave it out with --to {target}.")
    if os.path.isdir(path) or not path.suffix or destination.endswith(("/", os.sep)):  # noqa: PTH112
        folder, name = path, chosen.default_name
    elif path.suffix in chosen.suffixes:
        folder, name = path.parent, path.stem
    else:
        raise PreprocGuardError(
            f"With --to {target}, -o is a {' or '.join(chosen.suffixes)} file or a folder, not {destination}."
        )
    generate = getattr(import_module(f"preproc_guard.codegen.{chosen.module}"), function)
    texts = generate(spec, name=name)
    if len(texts) == 1 and folder != path:
        return {path: sealed(*texts.values())}
    return {folder / file: sealed(text) for file, text in texts.items()}
