"""From an address in a program to the line of its source, where it has debug information."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_SECONDS = 20
_LINE = re.compile(r"[^?].*:[1-9]\d*")


class SourceLines:
    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], str | None] = {}

    def of(self, caller: Sequence[Any]) -> str | None:
        """`caller` is a file, and the address of a call in it."""
        key, tool = tuple(caller), shutil.which("addr2line")
        if key not in self._known and key[0] and tool:
            self._known[key] = None
            with suppress(OSError, subprocess.TimeoutExpired):
                command = [tool, "-e", key[0], hex(key[1])]
                done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=False)
                found = _LINE.match(done.stdout.decode(errors="replace"))
                self._known[key] = found[0] if found else None
        return self._known.get(key)
