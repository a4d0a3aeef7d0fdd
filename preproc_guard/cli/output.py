"""Everything that the command line prints goes through here."""

import errno
import io
import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from preproc_guard.cli import progress
from preproc_guard.errors import PreprocGuardError
from preproc_guard.words import WIDEST_PROSE, printable

if TYPE_CHECKING:
    from rich.text import Text

    from preproc_guard.cli.page import PageFile
    from preproc_guard.findings.finding import Finding
    from preproc_guard.records import Record
    from preproc_guard.reports.model import FixReport, Report

_DIFF_STYLES = {"-": "red", "+": "green", "@": "cyan"}


def write(text: str | bytes, to_stderr: bool = False) -> None:
    """Write text as it is. A reader that has gone, like `head`, does not change the exit code."""
    stream = sys.stderr if to_stderr else sys.stdout
    try:
        if stream is None:
            raise OSError(errno.EBADF, "it is closed")
        encoding = stream.encoding or "utf-8"
        with progress.held():
            if isinstance(text, bytes):
                stream.buffer.write(text)
            else:
                stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()
    except OSError as error:
        if stream:  # Python would try again as it exits, and change the exit code.
            discard(stream.fileno())
        if not to_stderr and not isinstance(error, BrokenPipeError):
            raise PreprocGuardError(f"Cannot write to standard output: {error.strerror}.") from None


def discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def say(text: str = "", style: str = "") -> None:
    """Print lines that may hold users' text. They are never wrapped."""
    from rich.text import Text

    _show(Text("\n".join(map(printable, text.split("\n"))), style))


def show_json(record: "Record") -> None:
    """Escaped to ASCII, so that it is valid whatever the terminal's encoding."""
    write(json.dumps(json.loads(record.to_json()), indent=2) + "\n")


def show_findings(findings: "Sequence[Finding]") -> None:
    from preproc_guard.reports.terminal import render_finding

    for each in findings:
        say()
        _show(render_finding(each, WIDEST_PROSE))


def show_report(
    report: "Report", as_json: bool, verbose: bool = False, page: "PageFile | None" = None, command: str = ""
) -> int:
    """Gives its exit code. The page is written first, so that nothing is printed on exit 2."""
    from rich.console import Console

    from preproc_guard.reports.terminal import render

    if page:
        from preproc_guard.reports.html.rendering import check_page

        page.write(check_page(report, command))
    if as_json:
        show_json(report)
    else:
        width = min(Console().width, WIDEST_PROSE) if sys.stdout and sys.stdout.isatty() else WIDEST_PROSE
        _show(render(report, width=width, verbose=verbose))
    announce(page)
    return report.exit_code


def show_fix(report: "FixReport", as_json: bool, verbose: bool, page: "PageFile | None") -> int:
    """Only the diff, or the JSON, goes to standard output."""
    from rich.text import Text

    from preproc_guard.reports.terminal import render, render_fix

    if page:
        from preproc_guard.reports.html.rendering import check_page

        page.write(check_page(report, "fix"))
    if as_json:
        show_json(report)
    elif sys.stdout and sys.stdout.isatty():
        for line in report.diff.expandtabs(4).splitlines():
            say(line, _DIFF_STYLES.get(line[:1], ""))
    else:
        write(report.raw_diff)
    if not as_json:
        whole: list[Text | str] = (
            [render(report, width=WIDEST_PROSE, verbose=True), "\n\n"] if verbose else []
        )
        _show(
            Text.assemble("\n" * bool(report.diff), *whole, render_fix(report, WIDEST_PROSE)), to_stderr=True
        )
    announce(page)
    return report.exit_code


def announce(page: "PageFile | None") -> None:
    """On standard error, since standard output may hold JSON."""
    if page:
        write(f"Wrote {printable(page.name)}\n", to_stderr=True)


def show_error(message: str, label: str = "error", style: str = "bold red") -> None:
    from rich.text import Text

    _show(
        Text.assemble((f"{label}: ", style), "\n  ".join(map(printable, message.split("\n")))), to_stderr=True
    )


def _show(text: "Text", to_stderr: bool = False) -> None:
    from rich.console import Console

    # It only renders, so that a stream that fails does so in `write`.
    real, rendered = Console(stderr=to_stderr), io.StringIO()
    colors: Any = real.color_system
    Console(file=rendered, force_terminal=real.is_terminal, color_system=colors).print(text, soft_wrap=True)
    write(rendered.getvalue(), to_stderr)


class _ToStderr(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if record.levelno < logging.WARNING:
            show_error(text, f"debug[{record.name.removeprefix('preproc_guard.')}]", "dim")
        elif text not in self._warned:
            self._warned.add(text)
            show_error(text, "warning", "bold yellow")


@contextmanager
def logging_to_stderr(is_debugging: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("preproc_guard"), _ToStderr()
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG if is_debugging else logging.WARNING)
    try:
        yield
    except Exception:
        logger.debug("The command stopped here:", exc_info=True)
        raise
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
