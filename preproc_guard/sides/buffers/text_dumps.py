"""The values of a dump that was printed, or saved as a table."""

import re

import numpy as np

from preproc_guard.arrays import Array

_SEPARATORS = str.maketrans(dict.fromkeys(',;:=[]{}()"', " "))
_DECIMAL_COMMAS = re.compile(r'[\s;]*(?:"?-?\d+(?:,\d+)?(?:[eE][-+]?\d+)?"?(?:[\s;]+|$))+')
_MOST_HEADER_LINES = 5
# A title holds a few numbers, such as a shape. A line with more is data with a stray word in it.
_MOST_IN_A_TITLE = 8


def read_numbers(text: str) -> Array:
    """Without a header or an index column. Raises ValueError, whose text follows "The dump is text ..."."""
    lines = [line for line in re.sub(r"#.*", "", text).split("\n") if line.strip(' \t,;"')]
    while len(lines) > 1 and _is_title(lines[0]) and not any(map(_is_title, lines[_MOST_HEADER_LINES:][:1])):
        del lines[0]
    if lines and re.search("[;\t]", lines[-1]) and all(map(_DECIMAL_COMMAS.fullmatch, lines[-3:])):
        lines = [line.replace(",", ".") for line in lines]
    if len(lines) > 1 and _numbers_the_columns(*(_words(line) for line in lines[:2])):
        del lines[0]
    words = _words(" ".join(lines))
    if not words:
        raise ValueError("with no numbers in it")
    try:
        values = np.array(words, np.float32)
    except ValueError:
        values = np.array([_number(word) for word in words], np.float32)
    return _without_index(values, len(lines))


def _words(line: str) -> list[str]:
    return line.translate(_SEPARATORS).split()


def _is_title(line: str) -> bool:
    words = _words(line[:1000])
    count = sum(word.lstrip("-+.")[:1].isdigit() or word.lstrip("-") in ("nan", "inf") for word in words)
    return count < len(words) and count <= _MOST_IN_A_TITLE and "..." not in words


def _numbers_the_columns(first: list[str], second: list[str]) -> bool:
    """As pandas heads a table. A lone 0 above single values could be a black pixel."""
    is_counting = first == [str(index) for index in range(len(first))]
    return bool(first) and is_counting and (len(first) > 2 or len(first) != len(second))


def _without_index(values: Array, rows: int) -> Array:
    """No picture's first column counts its rows."""
    if len(values) % rows or len(values) < 2 * rows or rows <= _MOST_HEADER_LINES:
        return values
    table = values.reshape(rows, -1)
    is_index = table[0, 0] in (0, 1) and (np.diff(table[:, 0]) == 1).all()
    return table[:, 1:].ravel() if is_index else values


def _number(word: str) -> float:
    try:
        return int(word, 16) if word[:2] in ("0x", "0X") else float(word.removesuffix("f"))
    except ValueError:
        why = "which stands for values left out" if word == "..." else "which is not a number"
        raise ValueError(f"that holds {word[:40]!r}, {why}. Write the values alone") from None
