"""Progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from preproc_guard.cli import output
from preproc_guard.words import printable

_SECONDS_BETWEEN_DRAWS = 0.1


@contextmanager
def photo_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Drawn only when called, never by a thread: workers are forked, and users' output is redirected."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(file=sys.stderr)
    bar = Progress(
        "photos",
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_interactive,
    )
    task, next_draw = bar.add_task(""), 0.0

    def advance(done: int, total: int) -> None:
        nonlocal next_draw
        bar.update(task, completed=done, total=total)
        if done == total or time.monotonic() >= next_draw:
            bar.start()
            bar.refresh()
            next_draw = time.monotonic() + _SECONDS_BETWEEN_DRAWS

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def step_line(logs: bool = False) -> Iterator[Callable[[str, str], None]]:
    """The running step, on one line of a terminal. Anywhere else, `logs` prints each step once."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    if not console.is_interactive:
        log = cache(lambda step: output.write(f"{printable(step)}\n", to_stderr=True))
        yield lambda step, _: log(step) if logs else None
        return
    with Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as line:
        yield lambda step, detail: line.update(Text(printable(f"{step}  {detail}")), refresh=True)
