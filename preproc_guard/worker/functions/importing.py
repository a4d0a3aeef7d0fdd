"""Importing the user's file or module as running it from its project would."""

from __future__ import annotations

import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType

from ..errors import WorkerError
from ..inside import job, tracing, writes
from .notebooks import import_notebook


def import_source(source: str, name: str) -> ModuleType:
    """A .py file, a module's name, or a notebook that `name` is in. A file is run once, for all sides."""
    here = Path(job.settings["cwd"])
    file = (
        Path(writes.mirror().own(str(here / Path(source).expanduser())))
        if source.endswith((".py", ".ipynb"))
        else None
    )
    if file and not file.is_file():
        raise WorkerError(f"There is no file {source} in {here}.")
    folder = file.parent if file else here
    root = _package_root(folder)
    sys.path[:0] = [str(root), str(here)]
    # A package's own folder goes last, or its `types.py` would hide the standard library's.
    sys.path.append(str(folder))
    sys.argv = [source]
    if file and file.suffix == ".ipynb":
        return import_notebook(file, name)
    return _import_file(file, here) if file else importlib.import_module(source)


def _import_file(file: Path, here: Path) -> ModuleType:
    """With relative imports working."""
    package = _package_of(file, here)
    if package:
        importlib.import_module(".".join(package))
    name = ".".join([*package, file.stem.replace(".", "_")])
    while name in sys.modules or name in getattr(sys, "stdlib_module_names", ()):
        if name in sys.modules and _file_of(sys.modules[name]) == file:
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Compiled afresh: cached bytecode misses an edit of equal length made within the same second.
        tracing.run(file.read_bytes(), str(file), vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def _package_root(folder: Path) -> Path:
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    return folder


def _package_of(file: Path, here: Path) -> tuple[str, ...]:
    folder = file.parent
    parts = folder.relative_to(_package_root(folder)).parts
    levels = max(map(len, re.findall(rb"(?m)^\s*from +(\.+)", file.read_bytes())), default=1)
    if len(parts) < levels and here in folder.parents:
        parts = folder.relative_to(here).parts  # A package needs no __init__.py.
    if not parts or not all(part.isidentifier() for part in parts):
        return ()
    try:
        spec = importlib.util.find_spec(parts[0])
    except ValueError:
        return ()
    # The name may belong to another module: a folder called `rknn`, or `train/train.py`.
    places = (spec.submodule_search_locations or ()) if spec else ()
    return parts if any(Path(each).resolve() in (folder, *folder.parents) for each in places) else ()


def _file_of(module: object) -> Path | None:
    # Read from the dict, since lazy modules answer attribute access by importing.
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None
