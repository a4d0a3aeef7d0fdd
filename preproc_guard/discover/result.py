"""What `scan --json` prints."""

from typing import Literal

from pydantic import Field

from preproc_guard.records import Record


class ProposedCheck(Record):
    cwd: str
    """Absolute."""
    args: tuple[str, ...]
    """What follows `preproc-guard`."""
    deployment: str
    """This and every other file is named from the scanned folder."""
    reason: str
    is_guess: bool
    """A preset stands for training."""
    is_a_method: bool = False
    """It leaves out what the method's callers do."""
    obstacles: tuple[str, ...] = ()
    """Why it may not run as it is."""


class ProposedApplication(ProposedCheck):
    build: tuple[tuple[str, ...], ...]
    """Commands to run first, in the same folder."""


class ListedModel(Record):
    path: str
    size: str | None


class ListedRecipe(Record):
    side: str
    kind: str


class ScanResult(Record):
    """What `scan --json` prints."""

    schema_version: Literal[1] = Field(1, alias="schema")
    root: str
    """The scanned folder."""
    checks: tuple[ProposedCheck, ...]
    """Best first."""
    applications: tuple[ProposedApplication, ...]
    """The checks of C and C++ programs."""
    models: tuple[ListedModel, ...]
    conversions: tuple[str, ...]
    recipes: tuple[ListedRecipe, ...]
    skipped: tuple[str, ...]
    """Sentences on scripts that read no image or cannot be parsed, and on C that no CMake program holds."""
