"""Where a side's processes run: in a mirror and, where Linux allows it, with the originals read-only."""

from __future__ import annotations

import ctypes
import functools
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import weakref
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict
from typing import Any, Iterable, Iterator, Mapping, Sequence

from .mirror import Mirror, link_entries

_NEW_MOUNTS, _NEW_USER, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _FOLLOWER = 1, 32, 4096, 16384, 1 << 19
_LOCKED_FLAGS = 2 | 4 | 8  # nosuid, nodev and noexec, which a user may not take off a mount.


_edits: ContextVar[Mapping[str, bytes] | None] = ContextVar("edits", default=None)


@contextmanager
def edited(files: Mapping[str, bytes]) -> Iterator[None]:
    """Each mirror that is made in this block holds this content in place of the files' own."""
    earlier = _edits.set(files)
    try:
        yield
    finally:
        _edits.reset(earlier)


class Scratch:
    """`words` are those of the side's command, and `guarded` are more paths to keep. Close it after use.

    With None for `guarded`, nothing is mirrored. `is_offline` says whether `offline` could be granted.
    """

    def __init__(
        self, words: Iterable[str] = (), guarded: Iterable[str] | None = (), offline: bool = False
    ) -> None:
        here, temporary = os.getcwd(), os.path.realpath(tempfile.gettempdir())
        folder = tempfile.mkdtemp(prefix="preproc-guard-", dir=temporary)
        self.close = weakref.finalize(self, remove_as_owner, folder, os.getpid())
        self._is_shielded = self.is_offline = False
        self._edits = _edits.get() or {}
        if guarded is None or os.name != "posix":  # Windows lets only administrators make links.
            self.mirror, self.cwd, self._filled_at = Mirror("", (), temporary), here, 0.0
            return
        files = (os.path.realpath(word) for word in words if word.endswith(".py") and os.path.isfile(word))
        folders = list(dict.fromkeys([here, *map(os.path.dirname, files)]))
        folders += map(_repository_of, folders[:])
        kept = {os.path.realpath(each) for each in (*folders, *guarded) if os.path.exists(each)}
        kept -= {"/", temporary}
        outermost = [each for each in kept if not any(each.startswith(other + "/") for other in kept)]
        self.mirror = Mirror(os.path.join(folder, "mirror"), sorted(outermost), temporary)
        self.cwd, self._folders = self.mirror.base + here, folders
        self.renew()
        self.is_offline = offline and _can_shield(tuple(self.mirror.guarded), temporary, offline=True)
        self._is_shielded = self.is_offline or _can_shield(tuple(self.mirror.guarded), temporary)

    def renew(self) -> None:
        """Undo all that was done in the mirror."""
        if base := self.mirror.base:
            shutil.rmtree(base, ignore_errors=True)
            os.mkdir(base)
            link_entries("/", base)
            self.mirror.fill(self._folders)
            for path, content in self._edits.items():
                with open(self.mirror.own(base + path), "wb") as file:
                    file.write(content)
                os.utime(file.name, (0, 1))  # No cached bytecode is of that time.
            os.utime(base)  # By the clock that stamps files, which lags behind the system's.
            self._filled_at = os.stat(base).st_mtime

    @property
    def settings(self) -> dict[str, Any]:
        """For `inside.job`."""
        return {"mirror": asdict(self.mirror), "mirrored_at": self._filled_at, "cwd": self.cwd}

    def enter(self) -> None:
        """For `preexec_fn`."""
        if self._is_shielded:
            _shield(self.mirror.guarded, self.mirror.temporary, self.is_offline)
        os.chdir(self.cwd)


def _repository_of(folder: str) -> str:
    """The nearest folder under version control, but never a home folder that is."""
    above = folder
    while above not in ("/", os.path.expanduser("~")):
        if os.path.exists(os.path.join(above, ".git")):
            return above
        above = os.path.dirname(above)
    return folder


def remove_as_owner(folder: str, owner: int) -> None:
    # TemporaryDirectory would change the permissions of whatever a link leads to.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


@functools.lru_cache(maxsize=None)
def _libc() -> Any:
    return ctypes.CDLL(None, use_errno=True)


@functools.lru_cache(maxsize=8)
def _can_shield(guarded: Sequence[str], temporary: str, offline: bool = False) -> bool:
    """Tried in a child, since an attempt that is refused halfway cannot be undone."""
    if sys.platform == "linux" and _libc():
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                ["/bin/sh", "-c", ":"], preexec_fn=lambda: _shield(guarded, temporary, offline), check=True
            )
            return True
    return False


def _shield(guarded: Sequence[str], temporary: str, offline: bool) -> None:
    """Make the paths read-only for this process and its children alone."""
    libc, user, group = _libc(), os.geteuid(), os.getegid()

    def mount(path: str, flags: int) -> None:
        if libc.mount(os.fsencode(path), os.fsencode(path), None, ctypes.c_ulong(flags), None):
            raise OSError(ctypes.get_errno(), path)

    if libc.unshare(_NEW_MOUNTS):
        if libc.unshare(_NEW_USER | _NEW_MOUNTS):
            raise OSError(ctypes.get_errno(), "unshare")
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    if offline:
        _leave_the_network()
    mount("/", _RECURSIVE | _FOLLOWER)
    # Its own mount keeps it writable where a guarded folder holds it.
    mount(temporary, _BIND | _RECURSIVE)
    for path in guarded:
        mount(path, _BIND | _RECURSIVE)
        mount(path, _BIND | _REMOUNT | _READ_ONLY | os.statvfs(path).f_flag & _LOCKED_FLAGS)


def _leave_the_network() -> None:
    """For one with only a loopback of its own, over which the side's processes can still talk."""
    if _libc().unshare(_NEW_NETWORK):
        raise OSError(ctypes.get_errno(), "unshare")
    with socket.socket() as handle:
        _libc().ioctl(
            handle.fileno(), ctypes.c_ulong(_SET_INTERFACE_FLAGS), struct.pack("16sH22x", b"lo", _UP)
        )
