"""`--html FILE`, for every command that can write its report as a page."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

from preproc_guard.cli.options import Group, flag, text
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import write_file


class PageFile:
    """Made before the work starts, so that a bad name does not cost a long run."""

    def __init__(self, name: str, force: bool) -> None:
        if not name or name.startswith("-") or name.endswith(("/", os.sep)):
            raise PreprocGuardError(f"--html takes a file's name, such as report.html, not '{name}'.")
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
        if not _is_page(self._path):
            problem = "exists, and is not a page that preproc-guard wrote"
        elif not os.access(self._path, os.W_OK):
            problem = "is read-only"
        else:
            return
        raise PreprocGuardError(f"{self.name} {problem}. Pass --force to replace it, or choose another name.")


def _is_page(path: Path) -> bool:
    from preproc_guard.reports.html.rendering import PAGE_MARK

    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(PAGE_MARK)) == PAGE_MARK


def _page(
    html: Annotated[str | None, text("FILE", "Also write the report as one page that works offline.")] = None,
    force: Annotated[
        bool, flag("--force", "Let --html replace a file that is not one of its pages.")
    ] = False,
) -> PageFile | None:
    return None if html is None else PageFile(html, force)


PageOptions = Annotated[PageFile | None, Group(_page)]
