"""Showing on standard error what a long wait is for."""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from preproc_guard import progress
from preproc_guard.words import printable

VARIABLE = "PREPROC_GUARD_PROGRESS"
"""0 turns off the progress that any wait over 2 s shows on standard error."""
_SECONDS_OF_SILENCE, _SECONDS_BETWEEN_DRAWS = 2.0, 0.1
# In a log, while one step lasts.
_SECONDS_BETWEEN_REPEATS = 15.0
_CLEAR = "\r\x1b[K"


class _Ticker:
    def __init__(self, redraws: bool) -> None:
        self.is_over, self.lock, self.owner = threading.Event(), threading.Lock(), os.getpid()
        self._redraws, self._is_drawn, self._last = redraws, False, time.monotonic()

    def run(self) -> None:
        started, step = self._last, None
        while not self.is_over.wait(_SECONDS_BETWEEN_DRAWS):
            now, activity = time.monotonic(), progress.current
            pause = _SECONDS_BETWEEN_REPEATS if activity.step == step else _SECONDS_OF_SILENCE
            if now - self._last < pause and not self._is_drawn:
                continue
            self._last, step = now, activity.step
            line = printable(f"[{now - started:.0f} s] {step}  {activity.detail}".rstrip())
            with self.lock:
                if self.is_over.is_set():
                    return
                self._is_drawn = self._redraws
                _write(
                    _CLEAR + line[: shutil.get_terminal_size().columns - 1] if self._redraws else line + "\n"
                )

    def clear(self) -> None:
        if self._is_drawn:
            _write(_CLEAR)
        self._is_drawn, self._last = False, time.monotonic()


_tickers: list[_Ticker] = []


@contextmanager
def shown(may_redraw: bool = True) -> Iterator[None]:
    """One line on a terminal, and plain lines anywhere else. Redrawing would hide ssh's prompts."""
    ticker = _Ticker(may_redraw and os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb")
    _tickers.append(ticker)
    if os.environ.get(VARIABLE) != "0":
        threading.Thread(target=ticker.run, daemon=True).start()
    try:
        yield
    finally:
        ticker.is_over.set()
        with held():
            _tickers.remove(ticker)


@contextmanager
def held() -> Iterator[None]:
    """While other text is written."""
    if not _tickers or _tickers[-1].owner != os.getpid():
        yield
        return
    ticker = _tickers[-1]
    with ticker.lock:
        ticker.clear()
        yield


def stop() -> None:
    """For a command whose child processes show their own."""
    for each in _tickers:
        each.is_over.set()


def _write(text: str) -> None:
    # Past sys.stderr, whose lock a forked worker would inherit.
    with suppress(OSError):
        os.write(2, text.encode(errors="backslashreplace"))
