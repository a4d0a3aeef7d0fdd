"""What the toolkit prints: its progress, and the warnings worth passing on."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from preproc_guard.worker.child import LOG

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_BAR = re.compile(r"I ([A-Za-z][\w ]*?) *: +(\d+%)\|")
# Its other warnings are routine, or tell of a first attempt that a second one fixed.
_WARNING = re.compile(r"^W (?:\w+: )?(.*(?:outlier|overflow|accuracy).*)", re.MULTILINE)
_OVERFLOW = re.compile(r"^W .* of '(.*)' is out of the float16", re.MULTILINE)
_POLL_SECONDS = 0.2
_TAIL_BYTES = 4096


class ToolkitLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / LOG

    @contextmanager
    def following(self, report: Callable[[str], None]) -> Iterator[None]:
        """While the block runs, report the state of the toolkit's latest progress bar."""
        done = threading.Event()

        def follow() -> None:
            while not done.wait(_POLL_SECONDS):
                bars = _BAR.findall(self._text(max(self._path.stat().st_size - _TAIL_BYTES, 0)))
                report(" ".join(bars[-1]) if bars else "")

        report("")
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()

    def warnings(self) -> list[str]:
        found = dict.fromkeys(each.strip() for each in _WARNING.findall(self._text()))
        return [f"rknn-toolkit2: {each}" for each in found]

    def overflowing(self) -> list[str]:
        """The tensors' names, in the order in which they are computed."""
        return list(dict.fromkeys(_OVERFLOW.findall(self._text())))

    def _text(self, start: int = 0) -> str:
        with self._path.open("rb") as file:
            file.seek(start)
            return _COLOUR_CODE.sub("", file.read().decode(errors="replace"))
