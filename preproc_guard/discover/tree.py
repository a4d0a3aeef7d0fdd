"""A project's files, and which of them lie near each other."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from preproc_guard.errors import PreprocGuardError
from preproc_guard.text import decode_text

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov")
_FOREIGN_FOLDERS = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
# Marks of an environment or a build folder, whatever it is called.
_FOREIGN_MARKS = {"pyvenv.cfg", "conda-meta", "CMakeCache.txt", "COLCON_IGNORE"}
# Source that people write is far smaller. Beyond this it is generated data, which takes seconds to parse.
_LARGEST_SOURCE = 1 << 20
# A notebook also holds its pictures.
_LARGEST_NOTEBOOK = 32 << 20


class ProjectTree:
    """Hidden folders, environments, build folders and links to folders are left out."""

    def __init__(self, folder: Path) -> None:
        self.root = Path(os.path.realpath(folder))
        try:
            os.scandir(folder).close()
        except OSError as error:
            raise PreprocGuardError(
                f"Cannot scan {folder}: {error.strerror}. Name a project's folder."
            ) from None
        self._by_suffix: dict[str, list[Path]] = defaultdict(list)
        self._content: dict[Path, bytes] = {}
        for place, folders, names in os.walk(self.root):
            parent = Path(place)
            if parent != self.root and not _FOREIGN_MARKS.isdisjoint([*folders, *names]):
                folders.clear()
                continue
            folders[:] = sorted(each for each in folders if each[0] != "." and each not in _FOREIGN_FOLDERS)
            for name in sorted(each for each in names if each[0] != "."):
                path = parent / name
                self._by_suffix[path.suffix.lower()].append(path)

    def files(self, *suffixes: str) -> list[Path]:
        return [path for suffix in suffixes for path in self._by_suffix.get(suffix, ())]

    def content(self, path: Path) -> bytes:
        """Empty for what is unreadable, too large, or a pipe that would block."""
        if path not in self._content:
            self._content[path] = b""
            limit = _LARGEST_NOTEBOOK if path.suffix == ".ipynb" else _LARGEST_SOURCE
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= limit:
                    self._content[path] = path.read_bytes()
        return self._content[path]

    def text(self, path: Path) -> str:
        data = self.content(path)
        # Detecting an encoding takes milliseconds, which thousands of files cannot afford.
        return data.decode().replace("\r", "") if data.isascii() and b"\0" not in data else decode_text(data)

    def up_from(self, folder: Path) -> list[Path]:
        """The folder, and those above it up to the root."""
        return [folder, *folder.parents][: len(folder.parts) - len(self.root.parts) + 1]

    def is_in_ultralytics(self, path: Path) -> bool:
        return "ultralytics" in path.parts[len(self.root.parts) : -1]

    def shown(self, path: Path) -> str:
        return relative(path, self.root)


def relative(path: Path, folder: Path) -> str:
    """As a word of a command, so never one that reads as a flag."""
    text = os.path.relpath(path, folder).replace(os.sep, "/")
    return f"./{text}" if text.startswith("-") else text


def located(text: str, folder: Path) -> Path | None:
    """What a path in the user's code names, if that exists."""
    path = os.path.normpath(folder / text)
    return Path(path) if text and os.path.exists(path) else None  # noqa: PTH110  Path's raises on long text.


def shared_depth(one: Path, other: Path) -> int:
    """How many folders lie above both files."""
    depth = 0
    for first, second in zip(one.parts[:-1], other.parts[:-1], strict=False):
        if first != second:
            break
        depth += 1
    return depth


def nearest_first(paths: Iterable[Path], to: Path) -> list[Path]:
    return sorted(paths, key=lambda path: (-shared_depth(path, to), len(path.parts)))


class Neighbourhoods:
    """A file belongs to the deployments nearest to it, so that one example never gets another's model.

    This is wrong where the only deployment of a model lies further from it than that of another model.
    """

    def __init__(self, deployments: Sequence[Path]) -> None:
        self._folders = {folder for each in deployments for folder in each.parents}
        self._homes: dict[Path, tuple[str, ...]] = {}

    def holds(self, deployment: Path, file: Path) -> bool:
        if file not in self._homes:
            self._homes[file] = next((each.parts for each in file.parents if each in self._folders), ())
        return deployment.parts[: len(self._homes[file])] == self._homes[file]


def words_of(text: str) -> list[str]:
    """Of a name in snake case or camel case, or of a sentence."""
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]
