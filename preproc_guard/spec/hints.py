"""Wording for names: misspelt ones, lists of them, and users' own."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_LONGEST_QUOTE = 60


def closest(word: str, choices: Iterable[str]) -> str | None:
    matches = get_close_matches(word[:_LONGEST_QUOTE].lower(), list(choices), n=1, cutoff=0.7)
    return matches[0] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence and a space, or nothing."""
    match = closest(word, choices)
    return f"Did you mean `{match}`? " if match else ""


def one_of(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def printable(text: str) -> str:
    """Control characters and line breaks as escapes, so that a user's text stays on its line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(value: object) -> str:
    text = str(value)
    return f"`{printable(text[:_LONGEST_QUOTE])}{'...' if len(text) > _LONGEST_QUOTE else ''}`"


def some(items: Sequence[object], most: int = 1) -> str:
    more = len(items) - most
    return ", ".join(map(str, items[:most])) + f" and {more} more" * (more > 0)
