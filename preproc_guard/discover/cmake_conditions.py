"""CMake's `if`, as far as it can be known without running CMake. None stands for unknown."""

import re
from collections.abc import Callable, Sequence

_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.I)
_TRUE = re.compile(r"[1-9]\d*|ON|YES|TRUE|Y", re.I)
# A project's own pattern could take for ever, so only a choice of plain words is tried.
_PLAIN_PATTERN = re.compile(r"[\w|^$()-]{1,80}")


def truth_of(words: Sequence[str], value_of: Callable[[str], str | None]) -> bool | None:
    """`words` have their variables expanded. Brackets make it unknown."""
    if any(each in ("(", ")") for each in words) or {"AND", "OR"} <= set(words):
        return None
    for joint, decisive in (("OR", True), ("AND", False)):
        if joint in words:
            at = words.index(joint)
            sides = {truth_of(words[:at], value_of), truth_of(words[at + 1 :], value_of)}
            return decisive if decisive in sides else None if None in sides else not decisive
    if words and words[0] == "NOT":
        return None if (inner := truth_of(words[1:], value_of)) is None else not inner
    if not words or any("${" in each for each in words):
        return None
    if len(words) == 1:
        value = words[0] if _TRUE.fullmatch(words[0]) or _FALSE.fullmatch(words[0]) else value_of(words[0])
        return None if value is None else not _FALSE.fullmatch(value)
    if len(words) == 3 and (value := value_of(words[0])) is not None:
        return _compared(value, words[1], value_of(words[2]) or words[2])
    return None


def _compared(value: str, operator: str, other: str) -> bool | None:
    if operator == "STREQUAL":
        return value == other
    if operator == "MATCHES" and _PLAIN_PATTERN.fullmatch(other):
        return any(re.search(each, value) for each in re.sub("[()]", "", other).split("|"))
    return None
