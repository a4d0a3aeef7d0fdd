"""The tensors that a board's program printed, found among whatever else its log holds.

Programs print `rknn_tensor_attr` as `index=0, name=x, dims=[1, 640, 640, 3], ... zp=-128, scale=0.003922`,
each with its own choice of fields and punctuation. Those for the first toolkit print enums as numbers, and
some print the dimensions backwards.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from preproc_guard.arrays import CHANNEL_COUNTS

TensorRole = Literal["input", "output"]

_ESCAPE = re.compile(r"(?:\x1b|\^\[|\\033|\\x1b|\\e)\[[0-9;?]*[A-Za-z]|[\0\u200b]")
_NUMBER = r"[-+]?\d{1,12}(?:\.\d{0,20})?(?:e[-+]?\d{1,2})?(?!\d)"
_VALUES = {
    "index": r"\d{1,4}(?!\d)",
    "name": r"[^\s,;|\"'=]*(?![^\s,;|\"'])",
    "dims": r"[\[({][-\d,;x\s]{1,120}[\])}]",
    "fmt": r"\w+",
    "type": r"\w+",
    "qnt_type": r"\w+",
    "zp": r"[-+]?\d{1,10}(?!\d)",
    "scale": rf"\d{{1,6}},\d{{6}}(?!\d)|{_NUMBER}",
    "w_stride": r"\d{1,9}(?!\d)",
}
_ALIASES = {"zero_point": "zp", "shape": "dims", "format": "fmt", "dtype": "type"}
_KEY = re.compile(rf"(?<![\w/])({'|'.join([*_VALUES, *_ALIASES])})[\"']?\s*[=:][ \t]*[\"']?", re.I)
_PATTERNS = {key: re.compile(value, re.I) for key, value in _VALUES.items()}
_INPUT_COUNT = re.compile(r"(?:input[ _]?num(?:ber)?|n_input)\s*[=:]\s*(\d{1,4})", re.I)
_ROLE_WORDS: dict[TensorRole, str] = {"input": "input|\u8f93\u5165", "output": "out?put|\u8f93\u51fa"}
_HEADINGS = {
    role: re.compile(
        rf"(?:{words})s?(?:[ _]?(?:tensor|attr|info|\u5f20\u91cf|\u5c5e\u6027)[a-z]*)+[\s\d\[\]():=*#>-]*$"
        rf"|(?:^\W*|\]\s*|model )(?:{words})s?[\s\d\[\]]*:\s*$",
        re.I,
    )
    for role, words in _ROLE_WORDS.items()
}
_LABELS = {
    role: re.compile(rf"(?<![a-z/])(?:{words})s?(?:[ _]?(?:tensor|attr)s?)?[\s\d\[\]#:.>-]*$", re.I)
    for role, words in _ROLE_WORDS.items()
}
_NUMBERED_TYPES = dict(enumerate(("float32", "float16", "int8", "uint8", "int16")))
_NUMBERED_SCHEMES = dict(enumerate(("none", "dfp", "affine")))
_PRINTED_DECIMALS = 6
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class LoggedTensor:
    role: TensorRole
    line: int = field(compare=False)
    name: str | None = None
    dims: tuple[int, ...] | None = None
    fmt: str | None = None
    type: str | None = None
    scheme: str | None = None
    """How it is quantised: "affine", "dfp" or "none"."""
    zero_point: int | None = None
    scale: float | None = None
    scale_error: float = 0.0
    """How far the true scale may be from the printed one."""
    w_stride: int | None = None

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Height, width and channels, if it could be an image."""
        dims = self.dims
        if not dims or len(dims) != 4 or min(dims) < 1:
            return None
        last, first = (dims[1], dims[2], dims[3]), (dims[2], dims[3], dims[1])
        readings = {"nhwc": [last], "nchw": [first]}.get(self.fmt or "", [last, first])
        if self.fmt is None and dims[3] == 1 and dims[0] > 1:
            backwards = [(dims[2], dims[1], dims[0]), (dims[1], dims[0], dims[2])]
            readings = [each for each in backwards if each[2] == 3] + readings + backwards
        return next((each for each in readings if each[2] in CHANNEL_COUNTS and min(each[:2]) > 4), None)


@dataclass
class _Record:
    line: int
    last_line: int
    fields: dict[str, str]
    heading: TensorRole | None
    """Stated since the record before it."""
    input_count: int | None


def parse_log(text: str) -> list[LoggedTensor]:
    """Every tensor, in order. One that is printed again is listed once."""
    records = [each for each in _records(text) if _is_tensor(each.fields)]
    return list(dict.fromkeys(_tensor(record, role) for record, role in _with_roles(records)))


def _is_tensor(fields: dict[str, str]) -> bool:
    return {"zp", "scale"} <= fields.keys() or ("dims" in fields and bool({"index", "fmt"} & fields.keys()))


def _lines(text: str) -> Iterator[str]:
    # NFKC turns full-width punctuation and no-break spaces into ASCII.
    text = unicodedata.normalize("NFKC", _ESCAPE.sub("", text))
    text = (
        re.sub("[\u2212\u2010-\u2014]", "-", text).replace("\\_", "_").replace("\\[", "[").replace("\\]", "]")
    )
    # A terminal may have broken the scale itself in two.
    text = re.sub(r"(scale ?= ?\d+\.?\d{0,5})\n([\d.]{1,7})[ \t]*$", "\\1\\2\n", text, flags=re.M)
    return (line[:_LONGEST_LINE].rstrip() for line in text.split("\n"))


def _fields(line: str) -> Iterator[tuple[int, str, str]]:
    end = 0
    for match in _KEY.finditer(line):
        key = _ALIASES.get(match[1].lower(), match[1].lower())
        if match.start() >= end and key in _PATTERNS and (value := _PATTERNS[key].match(line, match.end())):
            end = value.end()
            yield match.start(), key, value[0]


def _records(text: str) -> list[_Record]:
    """A record may run over adjacent lines, and ends with its scale or when a field comes again."""
    records: list[_Record] = []
    heading: TensorRole | None = None
    count = None
    for number, line in enumerate(_lines(text), 1):
        if stated := _INPUT_COUNT.search(line):
            heading, count = "input", int(stated[1])
        fields = list(_fields(line))
        if not fields and not stated:
            heading = next((role for role, words in _HEADINGS.items() if words.search(line[-80:])), heading)
        for position, key, value in fields:
            last = records[-1] if records else None
            if last is None or not _continues(last, key, number):
                if last and not _is_tensor(last.fields):  # Noise passes on what was said before it.
                    records.pop()
                    heading, count = heading or last.heading, last.input_count if count is None else count
                before = line[max(position - 80, 0) : position]
                label = next((role for role, words in _LABELS.items() if words.search(before)), None)
                last = _Record(number, number, {}, label or heading, count)
                records.append(last)
                heading, count = None, None
            last.fields[key], last.last_line = value, number
    return records


def _continues(record: _Record, key: str, line: int) -> bool:
    if key in record.fields or key == "index":
        return False
    if line == record.last_line:
        return True
    # Demos also print a letterbox's `scale=`, which belongs to no tensor.
    is_open = "index" in record.fields or "name" in record.fields or "dims" in record.fields
    is_stray = key == "scale" and "zp" not in record.fields
    return line == record.last_line + 1 and is_open and not is_stray and "scale" not in record.fields


def _with_roles(records: list[_Record]) -> Iterator[tuple[_Record, TensorRole]]:
    """Without headings, inputs come first, and the index starts again at the outputs."""
    role: TensorRole = "input"
    previous, inputs_left = -1, None
    for record in records:
        index = int(record.fields["index"]) if "index" in record.fields else None
        starts_again = index is not None and index <= previous
        if record.heading:
            role = record.heading
            inputs_left = record.input_count if record.input_count is not None else inputs_left
        elif role == "input" and (starts_again or inputs_left == 0):
            role = "output"
        elif starts_again and _tensor(record, role).image_shape and record.fields.get("fmt") == "NHWC":
            role, inputs_left = "input", None  # The next model.
        if inputs_left is not None:
            inputs_left = max(inputs_left - 1, 0) if role == "input" else None
        previous = -1 if index is None else index
        yield record, role


def _tensor(record: _Record, role: TensorRole) -> LoggedTensor:
    fields = record.fields
    scale, error = _scale(fields.get("scale"))
    zero_point = int(fields["zp"]) if "zp" in fields else None
    if zero_point is not None and 1 << 31 <= zero_point < 1 << 32:  # Printed as unsigned.
        zero_point -= 1 << 32
    kind = _enum(fields.get("type"), _NUMBERED_TYPES)
    scheme = _enum(fields.get("qnt_type"), _NUMBERED_SCHEMES)
    return LoggedTensor(
        role=role,
        line=record.line,
        name=fields.get("name") or None,
        dims=tuple(map(int, re.findall(r"-?\d+", fields["dims"]))) if "dims" in fields else None,
        # Old demos print a constant 0 for the format.
        fmt=_enum(fields.get("fmt"), {}),
        type=kind and re.sub(r"^fp(?=\d)", "float", kind),
        scheme=scheme and scheme.partition("_")[0],
        zero_point=zero_point,
        scale=scale,
        scale_error=error,
        w_stride=int(fields["w_stride"]) if "w_stride" in fields else None,
    )


def _enum(text: str | None, numbered: dict[int, str]) -> str | None:
    if text is None:
        return None
    if text.isdecimal():
        return numbered.get(int(text[:9]))
    return re.sub(r"^(rknn_)?(tensor_)?(qnt_)?", "", text.lower())


def _scale(text: str | None) -> tuple[float | None, float]:
    if text is None:
        return None, 0.0
    number = Decimal(text.replace(",", "."))
    decimals = -int(number.as_tuple().exponent)
    # Fewer decimals than printf gives may have been cut off instead of rounded.
    error = math.pow(10, -decimals) * (0.5 if decimals >= _PRINTED_DECIMALS else 1)
    return float(number), error
