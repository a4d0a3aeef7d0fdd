"""Edits to C and C++: the fields that declare the input, and a plain pad. Only a rebuild can try them."""

import re

from preproc_guard.compare.pair import Pair
from preproc_guard.findings.finding import Finding
from preproc_guard.repair.patch import TextPatch, WithheldError
from preproc_guard.repair.sources import SourceText
from preproc_guard.spec.constants import number

_COMMENT = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_CALL = re.compile(
    r"rknn_inputs_set\s*\([^,]+,[^,]+,\s*&?\s*([\w.>-]+)|rknn_set_io_mem\s*\([^,]+,[^,]+,\s*&?\s*([\w.>-]+)"
)
_PAD_WORD = re.compile(r"pad|border|bg_color|background", re.IGNORECASE)
_PASTE = "Paste the fix."


def edit_c(patch: TextPatch, source: SourceText, line: int, finding: Finding, pair: Pair | None) -> None:
    """`line` calls the runtime."""
    code = _COMMENT.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source.text)
    if finding.fields:
        _set_fields(patch, source, code, line, finding.fields)
    elif finding.code == "padding.value" and pair:
        _set_pad(patch, source, code, pair)
    else:
        raise WithheldError(f"Only a declared field or a plain constant is patched in C. {_PASTE}")


def _set_fields(
    patch: TextPatch, source: SourceText, code: str, line: int, fields: tuple[tuple[str, str], ...]
) -> None:
    call = _CALL.search(code, source.starts[line - 1])
    if not call or call.start() >= source.starts[line]:
        raise WithheldError(f"The call's struct is not a plain variable. {_PASTE}")
    name = re.escape(re.split(r"\.|->", call[1] or call[2])[-1])
    member = re.compile(rf"([\w.>-]*\b{name}(?:\[\w+\])?(?:\.|->))(\w+)\s*=(?!=)\s*([^;]+);")
    # A function's body starts with a brace in the first column, or at the end of an unindented line.
    start = max(
        (each.end() for each in re.finditer(r"^(\S[^\n]*)?\{", code[: call.start()], re.MULTILINE)), default=0
    )
    near = list(member.finditer(code, start, call.start()))
    for field, value in fields:
        found = [each for each in near if each[2] == field] or [
            each for each in member.finditer(code) if each[2] == field
        ]
        if len(found) == 1:
            patch.splice(source, *found[0].span(3), value)
        elif (
            not found and len({each[1] for each in near}) == 1 and not re.search(r"\[[A-Za-z_]", near[-1][1])
        ):
            at = code.count("\n", 0, near[-1].end()) + 1
            patch.insert_lines(source, at + 1, [f"{near[-1][1]}{field} = {value};"], source.indent_of(at))
        else:
            raise WithheldError(f"`{field}` is not set in one plain assignment. {_PASTE}")


def _set_pad(patch: TextPatch, source: SourceText, code: str, pair: Pair) -> None:
    right, wrong = (set(side.widest_pad.pad or ()) if side.widest_pad else set() for side in pair.sides)
    if len(right) != 1 or len(wrong) != 1:
        raise WithheldError(f"The pad is not one grey. {_PASTE}")
    old, new = (number(round(each.pop(), 1)) for each in (wrong, right))
    constant = re.compile(rf"=\s*{old}\s*;|Scalar[\w\s]*\(\s*{old}\s*,\s*{old}\s*,\s*{old}\s*\)")
    rows = zip(source.starts, code.split("\n"), strict=False)
    found = [(at, match) for at, row in rows for match in constant.finditer(row) if _PAD_WORD.search(row)]
    found = [
        (at, match) for at, match in found if "Scalar" in match[0] or re.search("col|val", match.string, re.I)
    ]
    if len(found) != 1:
        raise WithheldError(
            f"The pad is not written in one place of the file that calls the runtime. {_PASTE}"
        )
    at, match = found[0]
    patch.splice(source, at + match.start(), at + match.end(), re.sub(rf"\b{old}\b", new, match[0]))
