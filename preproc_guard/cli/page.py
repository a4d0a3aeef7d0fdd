"""`--html FILE` and `--sarif FILE`: a report that is written to a file too."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from preproc_guard.cli.options import Group, flag, text
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import write_file

if TYPE_CHECKING:
    from preproc_guard.reports.model import Report

_MARKED_WITHIN = 200


class PageFile:
    """Made before the work starts, so that a bad name does not cost a long run."""

    _flag, _suffix, _noun = "--html", "html", "a page"

    def __init__(self, name: str, force: bool) -> None:
        if not name or name.startswith("-") or name.endswith(("/", os.sep)):
            raise PreprocGuardError(
                f"{self._flag} takes a file's name, such as report.{self._suffix}, not '{name}'."
            )
        self.name, self._force = name, force
        self._path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (Path's raises on "~name")
        self._vet()

    def write(self, page: str) -> None:
        self._vet()
        write_file(self._path, page, overwrite=True)

    def _vet(self) -> None:
        try:
            if self._path.exists():
                self._vet_existing()
            folder = next(each for each in self._path.resolve().parents if each.exists())
            tempfile.TemporaryFile(dir=folder).close()
        except (OSError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise PreprocGuardError(f"Cannot write {self.name}: {cause}.") from error

    def _vet_existing(self) -> None:
        if not self._path.is_file():
            kind = "a folder" if self._path.is_dir() else "not an ordinary file"
            raise PreprocGuardError(f"Cannot write {self.name}: it is {kind}.")
        if self._force:
            return
        if not self._is_ours():
            problem = f"exists, and is not {self._noun} that preproc-guard wrote"
        elif not os.access(self._path, os.W_OK):
            problem = "is read-only"
        else:
            return
        raise PreprocGuardError(f"{self.name} {problem}. Pass --force to replace it, or choose another name.")

    def _is_ours(self) -> bool:
        from preproc_guard.reports.html.rendering import PAGE_MARK

        return self._start().startswith(PAGE_MARK)

    def _start(self) -> str:
        with self._path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_MARKED_WITHIN)


class SarifFile(PageFile):
    _flag, _suffix, _noun = "--sarif", "sarif", "a report"

    def write_report(self, report: "Report") -> None:
        from preproc_guard.reports.sarif import as_sarif

        self.write(as_sarif(report))

    def _is_ours(self) -> bool:
        return '"driver":{"name":"preproc-guard"' in "".join(self._start().split())


_Force = Annotated[bool, flag("--force", "Let a report replace a file that preproc-guard did not write.")]


def _page(
    html: Annotated[str | None, text("FILE", "Also write the report as one page that works offline.")] = None,
    force: _Force = False,
) -> PageFile | None:
    return None if html is None else PageFile(html, force)


PageOptions = Annotated[PageFile | None, Group(_page)]


def _sarif(
    sarif: Annotated[str | None, text("FILE", "Also write the findings as SARIF, for code review.")] = None,
    force: _Force = False,
) -> SarifFile | None:
    return None if sarif is None else SarifFile(sarif, force)


SarifOptions = Annotated[SarifFile | None, Group(_sarif)]
