"""Edited files as a unified diff, and writing them."""

import difflib
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import replacing, write_file
from preproc_guard.reports.model import EditedLines
from preproc_guard.text import decode_text

FileChange = tuple[bytes, bytes]
"""A file's content before and after."""


def base_of(changes: Mapping[str, FileChange]) -> Path:
    """The folder to apply the diff in: `git apply` takes no path that leads out of it."""
    return Path(os.path.commonpath([Path.cwd(), *(Path(each).parent for each in changes)]))


def unified_diff(changes: Mapping[str, FileChange]) -> bytes:
    """In each file's own encoding and line ends."""
    lines: list[bytes] = []
    for path, change in sorted(changes.items()):
        name = os.fsencode(Path(path).relative_to(base_of(changes)))
        name += b"\t" * (b" " in name)
        old, new = map(_lines, change)
        lines += difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name)
    return b"".join(
        each if each.endswith(b"\n") else each + b"\n\\ No newline at end of file\n" for each in lines
    )


def edits_in(changes: Mapping[str, FileChange]) -> Iterator[EditedLines]:
    for path, change in sorted(changes.items()):
        old, new = (_lines(each) for each in change)
        texts = [decode_text(each).split("\n") for each in change]
        for kind, start, end, first, last in difflib.SequenceMatcher(
            None, old, new, autojunk=False
        ).get_opcodes():
            if kind != "equal":
                yield EditedLines(
                    file=os.path.relpath(path),
                    line=start + 1,
                    old=texts[0][start:end],
                    new=texts[1][first:last],
                )


def write_all(changes: Mapping[str, FileChange]) -> None:
    """Every file or none."""
    try:
        with ExitStack() as drafts:
            for path, (_, new) in changes.items():
                drafts.enter_context(replacing(Path(path))).write_bytes(new)
            for path, (old, _) in changes.items():
                if _content(path) != old:
                    raise PreprocGuardError(
                        f"{os.path.relpath(path)} changed during the check, so nothing was written."
                    )
                if not Path(path).stat().st_mode & 0o200:
                    raise PreprocGuardError(f"{os.path.relpath(path)} is read-only, so nothing was written.")
    except BaseException:
        for path, (old, new) in changes.items():
            if _content(path) == new:
                write_file(Path(path), old, overwrite=True)
        raise


def _content(path: str) -> bytes | None:
    with suppress(OSError):
        return Path(path).read_bytes()
    return None


def _lines(content: bytes) -> list[bytes]:
    """As git counts them."""
    *whole, last = content.split(b"\n")
    return [each + b"\n" for each in whole] + [last] * bool(last)
