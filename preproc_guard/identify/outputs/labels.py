"""Which name or index a side shows for a planted class."""

import math
import re
from collections.abc import Sequence

from preproc_guard.identify.outputs.asking import Reply
from preproc_guard.identify.outputs.recovered import LabelUse

_OFFSETS = (0, 1, -1)


def named(reply: Reply, without: Reply, label: int, classes: int) -> LabelUse | None:
    """`without` answers outputs that lack the class."""
    known = without.reaction.name_lists
    lists = [_trimmed(each) for each in reply.reaction.name_lists if each in known or not _are_results(each)]
    for offset in _OFFSETS:
        for names in sorted(lists, key=lambda each: abs(len(each) - classes)):
            name = names[label + offset].strip() if names and label + offset < len(names) else ""
            if not name.isdigit() and name and _place(name, reply.text) < _place(name, without.text):
                return LabelUse(tuple(names), offset, label)
    return None


def indexed(replies: Sequence[Reply], labels: Sequence[int]) -> LabelUse | None:
    """Each reply answers outputs that hold its label."""
    shown = [{each.value for each in reply.numbers if not each.value % 1} for reply in replies]
    fitting = [
        offset for offset in _OFFSETS if all(a + offset in b for a, b in zip(labels, shown, strict=True))
    ]
    return LabelUse((), fitting[0], labels[0]) if fitting and len(set(labels)) > 1 else None


def _are_results(names: Sequence[str]) -> bool:
    """Those of objects of one class repeat themselves, or hold scores."""
    return len(set(names)) < 2 or any(re.search(r"\d\.\d|\d%", each) for each in names[:2])


def _trimmed(names: Sequence[str]) -> list[str]:
    """Without the empty lines that end a file."""
    return list(names[: max((at + 1 for at, name in enumerate(names) if name.strip("\r\n")), default=0)])


def _place(name: str, text: str) -> float:
    """How many lines come before it."""
    found = re.search(rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])", text)
    return text.count("\n", 0, found.start()) if found else math.inf
