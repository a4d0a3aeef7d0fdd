"""The protobuf text format, as far as an AIPP config uses it, with the line of every field."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from preproc_guard.errors import ModelError
from preproc_guard.words import quoted

MAX_BYTES = 256 * 1024
_MAX_FIELDS = 2000
_TOKEN = re.compile(r"""\#.*|"[^"\n]*"|'[^'\n]*'|[^\s{}<>\[\]:,;\#"'=\uff1a]+|\S""")
_NAME = re.compile(r"[^\W\d][\w.-]*")
_OPENING = re.compile(r"^[^\S\n]*aipp_(ops?\s*(:\s*)?[{<#]|mode\s*:)", re.MULTILINE | re.IGNORECASE)
_CLOSERS = {"{": "}", "<": ">"}
_PUNCTUATION = frozenset("{}<>[]:,;=\"'\uff1a")
_HINTS = {
    "//": "A comment starts with #.",
    "/*": "A comment starts with #.",
    "=": "Write `name: value`.",
    "\uff1a": "That is a full-width colon.",
    '"': "The quotation is never closed.",
    "'": "The quotation is never closed.",
}


class _Token(NamedTuple):
    text: str
    """Empty at the end of the file."""
    line: int


@dataclass(frozen=True)
class ConfigEntry:
    name: str
    text: str
    line: int
    is_quoted: bool


@dataclass(frozen=True)
class Block:
    name: str
    line: int
    entries: tuple[ConfigEntry, ...]


def looks_like_aipp(text: str) -> bool:
    return _OPENING.search(text) is not None


def parse(text: str, file: str) -> list[Block]:
    if len(text) > MAX_BYTES:
        raise ModelError(f"{file} is larger than the limit of {MAX_BYTES // 1024} KiB for an AIPP config.")
    return list(_Parser(text, file).blocks())


class _Parser:
    def __init__(self, text: str, file: str) -> None:
        self._file, self._fields = file, 0
        self._tokens = deque(
            _Token(token, number)
            for number, line in enumerate(text.split("\n"), 1)
            for token in _TOKEN.findall(line)
            if not token.startswith("#")
        )
        self._end = _Token("", self._tokens[-1].line if self._tokens else 1)

    def blocks(self) -> Iterator[Block]:
        while self._tokens:
            name = self._name("`aipp_op {`")
            self._skip(":")
            closer = _CLOSERS.get(self._next.text)
            if closer is None:
                raise self._error(name, f"{quoted(name.text)} stands outside any `aipp_op {{ ... }}`.")
            self._take()
            entries: list[ConfigEntry] = []
            while not self._skip(closer):
                if not self._tokens:
                    raise self._error(name, f"{quoted(name.text)} is never closed. Add `{closer}`.")
                entries += self._field()
            self._skip(",", ";")
            yield Block(name.text, name.line, tuple(entries))

    def _field(self) -> Iterator[ConfigEntry]:
        name = self._name("a field's name")
        if name.text == "aipp_op":
            raise self._error(name, "`aipp_op` starts inside another. Close that one with `}`.")
        if not self._skip(":"):
            raise self._unexpected(self._next, f"a colon after {quoted(name.text)}")
        is_list = self._skip("[")
        yield self._value(name)
        while is_list and not self._skip("]"):
            if not self._skip(","):
                raise self._unexpected(self._next, "`]`")
            yield self._value(name)
        self._skip(",", ";")

    def _value(self, name: _Token) -> ConfigEntry:
        token = self._take()
        # Where the value is missing, the next field's name stands in its place.
        if token.text in ("", "}", ">", "]") or self._next.text == ":":
            raise self._error(name, f"{quoted(name.text)} has no value.")
        if token.text in _PUNCTUATION:
            raise self._unexpected(token, f"a value for {quoted(name.text)}")
        text = token.text + self._take().text if token.text == "-" else token.text
        is_quoted = text[0] in "\"'"
        return ConfigEntry(name.text, text[1:-1] if is_quoted else text, name.line, is_quoted)

    def _name(self, wanted: str) -> _Token:
        token = self._take()
        if not _NAME.fullmatch(token.text):
            raise self._unexpected(token, wanted)
        self._fields += 1
        if self._fields > _MAX_FIELDS:
            raise self._error(token, f"There are more than {_MAX_FIELDS} fields. Is it the right file?")
        return token

    @property
    def _next(self) -> _Token:
        return self._tokens[0] if self._tokens else self._end

    def _take(self) -> _Token:
        return self._tokens.popleft() if self._tokens else self._end

    def _skip(self, *texts: str) -> bool:
        return self._next.text in texts and bool(self._take())

    def _unexpected(self, token: _Token, wanted: str) -> ModelError:
        hint = next((f" {hint}" for start, hint in _HINTS.items() if token.text.startswith(start)), "")
        found = quoted(token.text) if token.text else "the end of the file"
        return self._error(token, f"Expected {wanted}, but found {found}.{hint}")

    def _error(self, token: _Token, message: str) -> ModelError:
        return ModelError(f"{self._file}:{token.line}: {message}")
