"""Every code that a finding can have. catalogue.yaml holds them, and docs/findings.md is made from it."""

import difflib
import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from preproc_guard.spec.fields import FAMILIES


class Explanation(NamedTuple):
    cause: str
    fix: str


@cache
def catalogue() -> dict[str, Explanation]:
    rows = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    return {code: Explanation(*row) for code, row in rows.items()}


def warn_of_unknown_codes(allowed: Iterable[str]) -> None:
    """They are no error, since a spec may also be used with a release that knows more codes."""
    for code in allowed:
        if code not in FAMILIES and code not in catalogue():
            (nearest,) = difflib.get_close_matches(code, catalogue(), n=1, cutoff=0)
            logging.getLogger(__name__).warning(
                "No finding has the code %s, so allowing it does nothing. The nearest is %s.", code, nearest
            )
