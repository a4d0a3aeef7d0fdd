"""Reading a list or a table that gives each image file a class."""

import csv
import os
import re
import unicodedata
from pathlib import Path

from preproc_guard.errors import PreprocGuardError
from preproc_guard.probes.photos import IMAGE_SUFFIXES

_SUFFIX = f"(?:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})"
_DELIMITER = re.compile(rf"{_SUFFIX}\"? *([\t,;|\uff0c])|([\t,;|])[^\t,;|]*{_SUFFIX}\"?$", re.I)
_FILE = re.compile(rf".+{_SUFFIX}", re.I)
_SPACED = re.compile(rf"\"?(.+?{_SUFFIX})\"?\s+\"?(.+?)\"?", re.I)
_CLASS_COLUMN = re.compile(r"(label|class|target|category)s?([ _-]?(id|idx|index|name))?", re.I)
# A spreadsheet, or a column with one gap in pandas, turns 2 into 2.0, and numpy into 2.0e+00.
_WHOLE_NUMBER = re.compile(r"\d+(?:[.,]0*)?|\d(?:\.\d+)?[eE]\+0\d")


def read_label_list(text: str, name: str) -> dict[Path, str]:
    entries: dict[Path, str] = {}
    header = ""
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip(' \t,;"') or line.lstrip().startswith("#"):
            continue
        if not entries and not re.search(_SUFFIX, line, re.I):
            header = line
            continue
        try:
            file, label = _entry(line.rstrip(), header)
        except (ValueError, csv.Error) as error:
            raise PreprocGuardError(f"{name}, line {number}: {error}.") from None
        path = as_typed(Path(os.path.normpath(file.replace("\\", "/"))))
        if entries.setdefault(path, label) != label:
            raise PreprocGuardError(f"{name}, line {number}: {path} already has another class.")
    return entries


def as_typed(path: Path) -> Path:
    """macOS stores ü as two characters, and an ASCII locale as two bytes."""
    text = str(path).encode(errors="surrogateescape").decode(errors="surrogateescape")
    return Path(unicodedata.normalize("NFC", text))


def _entry(line: str, header: str) -> tuple[str, str]:
    file, after, joint = "", list[str](), " "
    if found := _DELIMITER.search(line):
        joint = found[1] or found[2]
        fields, titles = (_fields(each, joint) for each in (line, header))
        at = next((at for at, field in enumerate(fields) if _FILE.fullmatch(field)), len(fields))
        named = [
            field for field, title in zip(fields, titles, strict=False) if _CLASS_COLUMN.fullmatch(title)
        ]
        file, after = "".join(fields[at : at + 1]), list(filter(None, named or fields[at + 1 :]))
        if len(titles) > at + 2 and not named and not any(map(_WHOLE_NUMBER.fullmatch, after)):
            raise ValueError("several columns could hold the class. Call the right one `label`")
        if len(named) > 1:
            after.sort(key=lambda each: not _WHOLE_NUMBER.fullmatch(each))
        if not named and len(after) > 1 and not _WHOLE_NUMBER.fullmatch(after[0]):
            after = [line[found.end() :].strip(f'{joint}" ')]  # A name may hold commas.
    elif spaced := _SPACED.fullmatch(line.strip()):
        words = spaced[2].split()
        # A number is the class, whatever follows. A name may hold spaces.
        file, after = spaced[1], words if _WHOLE_NUMBER.fullmatch(words[0]) else [spaced[2]]
    if not file or not after:
        raise ValueError("expected an image file, then its class")
    numbers = [_as_index(each) for each in after if _WHOLE_NUMBER.fullmatch(each)]
    if len(set(numbers)) > 1:
        raise ValueError("several columns hold a number. Add a header that calls the right one `label`")
    return file, numbers[0] if numbers else after[0]


def _as_index(number: str) -> str:
    """Plain digits stay as they are, since 007 may be a name in --classes."""
    return number if number.isascii() and number.isdigit() else f"{float(number.replace(',', '.')):.15g}"


def _fields(line: str, delimiter: str) -> list[str]:
    return [each.strip() for each in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
