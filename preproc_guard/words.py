"""Wording that every message shares: misspelt names, lists, counts, and users' own text."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
WIDEST_PROSE = 110
_LONGEST_QUOTE = 60


def closest(word: str, choices: Iterable[str]) -> str | None:
    matches = get_close_matches(word[:_LONGEST_QUOTE].lower(), list(choices), n=1, cutoff=0.7)
    return matches[0] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence and a space, or nothing."""
    match = closest(word, choices)
    return f"Did you mean `{match}`? " if match else ""


def either(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def printable(text: str) -> str:
    """The text with everything that could steer a terminal spelled out, line breaks included."""
    return "".join(ascii(each)[1:-1] if unicodedata.category(each) in _UNPRINTABLE else each for each in text)


def quoted(value: object) -> str:
    """Odd spaces are spelled out too, since one may be the very mistake."""
    text = str(value)
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text[:_LONGEST_QUOTE])
    return f"`{shown}{'...' if len(text) > _LONGEST_QUOTE else ''}`"


def some(items: Sequence[object], most: int = 1) -> str:
    more = len(items) - most
    return ", ".join(map(str, items[:most])) + f" and {more} more" * (more > 0)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def wrapped(label: str, text: str, indent: int | None = None) -> list[str]:
    """Lines for a terminal. Those after the first start under the text, or at `indent`."""
    margin = " " * (len(label) if indent is None else indent)
    wrapper = textwrap.TextWrapper(
        WIDEST_PROSE, label, margin, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(printable(text))
