"""A scratch mirror of the user's folders, in which their code may write what it likes.

Each path lies in it under its own absolute name. Small files are copies. Everything else is a link to the
original, which `own` replaces with a copy before anything is written there.

Up to 1,000 files and 32 MB are copied. Files over 8 MB, folders of over 300 entries, hidden folders,
environments and whatever lies outside the project are only linked.

Python code that writes through a link, or to an absolute path in the project or among `--images`, gets a
copy first. So does code that changes or removes any other file that is already there, outside the temporary
folder and the cache. That covers `open`, `os`, `shutil`, `pathlib`, `cv2.imwrite`, `torch.save` and
`sqlite3`. Another program gets copies of whatever its command line names. A C application also gets a copy of
any file that it opens for writing. A function or a program is handed a copy of each photo.
"""

from __future__ import annotations

import functools
import glob
import io
import os
import re
import shlex
import shutil
import stat
import tempfile
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Sequence

# Together these hold the start of a side to a tenth of a second or two, and take in most projects whole.
_MOST_ENTRIES, _MOST_BYTES, _LARGEST_FILE = 1000, 32 << 20, 8 << 20
# A folder with more is a data set.
_LARGEST_FOLDER = 300
# A model that a command names is copied in under a second. A larger file is, only if nothing else guards it.
_LARGEST_NAMED = 256 << 20
_MOST_LINKS = 40  # As in Linux.
SYSTEM_FOLDERS = ("/dev", "/proc", "/sys")
# In a side's process, `os.stat` and `open` come to ask the mirror.
_stat = os.stat


@dataclass(frozen=True)
class Mirror:
    base: str
    guarded: Sequence[str]
    """Files and folders whose absolute paths lead into the mirror too."""
    temporary: str
    """The system's folder, which is never guarded, since results travel through it."""

    def place(self, path: str) -> str:
        """Where to read a path."""
        if path.startswith(self.temporary + "/preproc-guard-"):
            return path
        return self.base + path if any(is_within(path, each) for each in self._led_in) else path

    @property
    def adopted(self) -> Sequence[str]:
        """Paths outside the project that are guarded too."""
        return self._noted("adopted")

    def before_change(self, path: str, follow: bool = True, leaves: bool = False) -> None:
        """Guard a file of the user's outside the project. If it `leaves` its folder, guard that."""
        if not self.base or is_within(self.place(path), self.base):
            return
        folder, name = os.path.split(path.rstrip("/"))
        real = os.path.realpath(path) if follow else os.path.join(os.path.realpath(folder), name)
        if _is_free(real, self.temporary) or real in self._noted("made"):
            return
        if os.path.lexists(real):
            self.adopt(path, with_folder=leaves)
        else:
            self._note("made", real)

    def adopt(self, path: str, with_folder: bool = False) -> None:
        """With its folder, a listing shows that it has come or gone."""
        is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        is_inside = is_within(self.place(path), self.base)
        if is_inside or is_special or _is_free(os.path.realpath(path), self.temporary):
            return
        folder = os.path.dirname(path.rstrip("/"))
        holds_free = any(is_within(it, os.path.realpath(folder)) for it in _free_folders(self.temporary))
        path = folder if with_folder and folder != "/" and not holds_free else path
        for each in {path, os.path.normpath(path)}:
            self._note("adopted", each)

    def _noted(self, kind: str) -> Sequence[str]:
        """Kept in a file, for all of the side's processes to see."""
        try:
            return _listed(f"{self.base}-{kind}", _stat(f"{self.base}-{kind}").st_size) if self.base else ()
        except FileNotFoundError:
            return ()

    def _note(self, kind: str, path: str) -> None:
        with io.FileIO(f"{self.base}-{kind}", "a") as file:
            file.write(os.fsencode(path) + b"\0")

    @property
    def _led_in(self) -> Sequence[str]:
        return (*self.guarded, *self.adopted)

    def original(self, text: str) -> str:
        """The text with the user's own paths in place of the mirror's."""
        return text.replace(self.base, "")

    def own(self, path: str, follow: bool = True, keep: bool = True) -> str:
        """Where to write an absolute path, so that no original changes.

        Without `follow`, a link at its end stays one. Without `keep`, a file's content is not copied.
        """
        path = self.place(path)
        if not is_within(path, self.base):
            return path
        place, names, links = self.base, deque(self.original(path).split("/")), 0
        while names:
            name = names.popleft()
            if name == "..":
                place = max(os.path.dirname(place), self.base, key=len)
            elif name not in ("", "."):
                place += "/" + name
                if not os.path.islink(place) or not (names or follow) or links > _MOST_LINKS:
                    continue
                target = os.readlink(place)
                if target != self.original(place):  # One of the user's own links.
                    place = self.base if os.path.isabs(target) else os.path.dirname(place)
                    names.extendleft(reversed(self.original(target).split("/")))
                    links += 1
                else:
                    self._detach(place, keep or bool(names))
                    _link_entry(place, target, names[0] if names else "")
        return place

    def own_words(self, words: Sequence[str], cwd: str) -> list[str]:
        """For another program, whose writes cannot be seen: it gets its own of all that its command names."""
        words = [self._placed_in(word) for word in words]
        for name in {name for word in words for name in _names_in(word)}:
            path = os.path.join(cwd, name)
            with suppress(OSError, ValueError):  # Most words are no paths.
                if is_within(path, self.base):
                    self._own_named(path)
        return words

    def fill(self, folders: Sequence[str]) -> None:
        """Copy as much as is quick, nearest first."""
        for path in (*folders, *self.guarded):
            _link_entry(self.base, "", path.split("/")[1])
        waiting, entries, size = deque(self.own(self.base + each) for each in folders), 0, 0
        can_run_here = not os.statvfs(self.base).f_flag & getattr(os, "ST_NOEXEC", 0)
        while waiting:
            folder = waiting.popleft()
            for name in sorted(os.listdir(folder))[:_MOST_ENTRIES]:
                place = f"{folder}/{name}"
                source = self.original(place)
                if entries > _MOST_ENTRIES or not os.path.islink(place) or is_within(self.base, source):
                    continue
                with suppress(OSError):
                    found = os.lstat(source)
                    is_small = found.st_size <= min(_LARGEST_FILE, _MOST_BYTES - size)
                    if stat.S_ISDIR(found.st_mode) and (count := _entries_to_copy(source)) is not None:
                        entries += count + 1
                        os.unlink(place)
                        os.mkdir(place)
                        link_entries(source, place)
                        waiting.append(place)
                    elif (
                        stat.S_ISREG(found.st_mode) and is_small and (can_run_here or not _is_binary(source))
                    ):
                        entries, size = entries + 1, size + found.st_size
                        os.unlink(place)
                        _copy_or_link(source, place)

    def _detach(self, link: str, keep: bool) -> None:
        source, draft = self.original(link), tempfile.mkdtemp(dir=os.path.dirname(self.base))
        if os.path.isdir(source):
            link_entries(source, draft)
            with suppress(OSError):  # Another process of the side may have got here first.
                os.unlink(link)
                os.rename(draft, link)
            return
        if os.path.isfile(source):
            copy = os.path.join(draft, "copy")
            shutil.copyfile(source if keep else os.devnull, copy)
            shutil.copystat(source, copy)
            os.replace(copy, link)
        os.rmdir(draft)

    def _own_named(self, path: str) -> None:
        pattern = re.search(r"[*?\[]", path[len(self.base) :])
        if pattern and not os.path.lexists(path):
            folder = self.own(os.path.dirname(path[: len(self.base) + pattern.start()]))
            for match in () if _is_read_only(self.original(folder)) else glob.glob(path):
                self._own_named(match)
        elif not os.path.isfile(path):
            self.own(path)
        elif not _is_binary(path):
            is_safe_as_link = os.path.getsize(path) > _LARGEST_NAMED and _is_read_only(path)
            self.own(path, follow=not is_safe_as_link)

    def _placed_in(self, word: str) -> str:
        for each in self._led_in:
            word = re.sub(rf"(?<![\w./-]){re.escape(each)}(?![\w.-])", lambda m: self.place(m[0]), word)
        return word


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def _free_folders(temporary: str) -> list[str]:
    """Libraries read in native code what they have downloaded to their cache."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [temporary, os.path.realpath(cache), *SYSTEM_FOLDERS]


def _is_free(real: str, temporary: str) -> bool:
    return real == "/" or any(is_within(real, each) for each in _free_folders(temporary))


@functools.lru_cache(maxsize=4)
def _listed(file: str, size: int) -> Sequence[str]:
    with io.FileIO(file) as stream:
        return [os.fsdecode(each) for each in stream.read(size).split(b"\0")[:-1]]


def link_entries(source: str, folder: str) -> None:
    """The user's own links are made again as they are, so that they too lead through the mirror."""
    with suppress(PermissionError), os.scandir(source) as entries:
        for entry in entries:
            os.symlink(os.readlink(entry) if entry.is_symlink() else entry.path, f"{folder}/{entry.name}")


def _link_entry(folder: str, source: str, name: str) -> None:
    """For a folder that can be passed but not listed, as on a shared server."""
    if name and os.path.lexists(f"{source}/{name}"):
        with suppress(OSError):  # Mostly it was listed.
            os.symlink(f"{source}/{name}", f"{folder}/{name}")


def _copy_or_link(source: str, place: str) -> None:
    try:
        shutil.copy2(source, place)
    except PermissionError:  # The side then meets the same refusal.
        os.symlink(source, place)


def _entries_to_copy(folder: str) -> int | None:
    """None for a data set, an environment, or a tool's own folder such as .git."""
    if os.path.basename(folder).startswith("."):
        return None
    with os.scandir(folder) as entries:
        names = {entry.name for entry, _ in zip(entries, range(_LARGEST_FOLDER + 1))}
    return None if len(names) > _LARGEST_FOLDER or names & {"pyvenv.cfg", "conda-meta"} else len(names)


def _names_in(word: str) -> list[str]:
    """A word may be a path, an option with a path, or a whole command for a shell."""
    lexer = shlex.shlex(word, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    parts = [word]
    with suppress(ValueError):
        parts += lexer
    return [name for part in parts for name in (part, part.partition("=")[2]) if name]


def _is_binary(file: str) -> bool:
    """A program or a library, which may find its own files by where it lies."""
    with open(file, "rb") as stream:
        return stream.read(4) == b"\x7fELF"


def _is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)
