"""Reading text files as editors, shells and Windows save them."""

import math
import re
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from preproc_guard.errors import PreprocGuardError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "gb2312", "cp1252"]
_CHINESE_WORD = re.compile("[\u4e00-\u9fff]{2}")
# As GBK, an accented letter and the one after it become a single character, in the middle of a word.
_BY_A_LETTER = re.compile(r"[A-Za-z][\u4e00-\u9fff]|[\u4e00-\u9fff][a-z]")
_AMONG_LETTERS = re.compile(r"[A-Za-z][\u4e00-\u9fff][a-z]")


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32, GBK or Windows-1252, as text whose lines end in "\\n". Never raises."""
    # These files are not prose, so neither their language nor a word such as "coding" says anything.
    found = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, language_threshold=2, preemptive_behaviour=False
    )
    best = max(found, key=_preference, default=None)
    text = data.decode(best.encoding if best else "utf_8", "replace").lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, *, max_bytes: int, error: type[PreprocGuardError] = PreprocGuardError) -> str:
    """Raise `error` for a file that is unreadable, larger than `max_bytes` or not text."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as cause:
        raise error(f"Cannot read {path}: {getattr(cause, 'strerror', None) or cause}.") from cause
    if len(data) > max_bytes:
        raise error(f"{path} is larger than the limit of {max_bytes // 1024} KiB. Is it the right file?")
    text = decode_text(data).rstrip("\0")
    if "\0" in text:
        raise error(f"{path} is not a text file. Is it the right file?")
    return text


def _preference(match: CharsetMatch) -> tuple[bool, ...]:
    """Short files leave ties. A wrong reading seldom keeps spaces, or passes for UTF-8 or GB2312."""
    text = str(match)
    is_text = text.count("\0") * 4 < len(text)
    has_spaces = " " in text or "\n" in text
    is_chinese = "gb2312" in match.could_be_from_charset or bool(_CHINESE_WORD.search(text))
    is_misread = not _CHINESE_WORD.search(text) and bool(
        (_AMONG_LETTERS if is_chinese else _BY_A_LETTER).search(text)
    )
    return is_text, has_spaces, match.encoding == "utf_8", not is_misread, is_chinese
