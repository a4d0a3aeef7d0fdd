"""The arguments that a C or C++ program takes, from its code and from the commands that its README shows."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from preproc_guard.discover.parameters import CommandParameter, positionals

_TAKEN = re.compile(
    r"""(?: (\w+) \s* = \s* (?:\([^()]*\)\s*)? (?:([\w:]+)\s*\(\s*)?  # name = (cast) convert(
          | (\w+) \s* \( \s* (?:\([^()]*\)\s*)?                       # name((cast)
        ) argv\[(\d+)\]""",
    re.VERBOSE,
)
_TO_NUMBER = re.compile(r"(std::)?(ato[fil]|sto[dfil]|strto[dfl])")
_PARSED_FLAG = re.compile(r'"([\w-]+)"\s*,\s*required_argument|(?:==|cmp\([^(),]+,)\s*"--([\w-]+)"')
# Of the modes that a program compares an argument with, the earlier are likelier to take one picture.
_MODES = ("^i$|im(a?g|$)|pic|photo", "^v$|vid|file", "^c$|cam|usb")
_PICTURE_PURPOSES = {"image", "folder", "video", "camera", "source"}


def parameters_in(
    code: str, usage: Sequence[Sequence[str]] = (), all_code: str = ""
) -> list[CommandParameter]:
    """`code` is that of the file with `main`. `usage` has the arguments of the commands that are shown."""
    if flags := _flags(code) or _shown_flags(usage):
        return flags
    if signature := re.search(
        r"\bmain\s*\(\s*(?:const\s+)?int\s+(\w+)\s*,[^)]*?(\w+)\s*(\[\s*\]\s*)?\)", code
    ):
        code = re.sub(rf"\b{signature[2]}\b", "argv", re.sub(rf"\b{signature[1]}\b", "argc", code))
    found = [_completed(each, at, code, usage) for at, each in enumerate(_positionals(code), 1)]
    # Nearly every program takes its model first, and then its picture.
    for name, purposes, is_needed in (
        ("model", {"model"}, ".rknn" not in (all_code or code)),
        ("source", _PICTURE_PURPOSES, True),
    ):
        unnamed = [at for at, each in enumerate(found) if _is_unnamed(each)]
        if is_needed and unnamed and not any(each.purpose in purposes for each in found):
            found[unnamed[0]] = CommandParameter(name)
    return found or _parsed_flags(all_code or code)


def _positionals(code: str) -> list[CommandParameter]:
    names, numbers = dict[int, str](), set[int]()
    for assigned, converter, called, index in _TAKEN.findall(code):
        if not re.fullmatch(r"str(n|case)?cmp|if", converter or called):
            names.setdefault(int(index), assigned or called)
        if _TO_NUMBER.fullmatch(converter or called):
            numbers.add(int(index))
    test = re.search(r"argc\s*(!=|<=|<)\s*(\d+)", code)
    guards = re.findall(r"(?<!assert\()argc\s*(>=|==|>)\s*(\d+)", code)
    first_optional = min((int(number) - (sign != ">") for sign, number in guards), default=math.inf)
    tested = int(test[2]) - (test[1] != "<=") if test else 0
    # Where it never counts them, it needs each that it mentions.
    used = list(names if guards else map(int, re.findall(r"argv\[(\d+)\]", code)))
    count = max([tested, *(each for each in used if each < first_optional)])
    usage = re.search(
        r'"([^"\n]*(?:%s|\./\S+) +[<\[\w][^"\n]*?)(?:\\n)?"', code[test.end() :] if test else ""
    )
    return positionals(count, names, usage[1] if usage else "", numbers)


def _flags(code: str) -> list[CommandParameter]:
    """From a usage line such as `app --input <image> [-m <model>]`, which may be several literals."""
    found = re.search(r"usage\W[^;]*", code, re.I)
    listed = re.findall(r"(\[?)(--?[a-z][\w-]*)[ =]<([^>]+)>", found[0] if found else "")
    return [
        CommandParameter(flag if flag[1] == "-" else kind, flag, is_required=not bracket, help=kind)
        for bracket, flag, kind in {each[1]: each for each in reversed(listed)}.values()
    ][::-1]


def _completed(
    parameter: CommandParameter, index: int, code: str, usage: Sequence[Sequence[str]]
) -> CommandParameter:
    if parameter.purpose in ("other", "source") and (modes := _modes(index, code)):
        return replace(parameter, choices=modes[:1])
    if parameter.purpose in ("image", "video"):  # A number would choose a camera.
        return replace(parameter, is_number=False)
    shown = next(filter(None, (words[index - 1] for words in usage if len(words) >= index)), None)
    return replace(parameter, default=shown) if parameter.purpose == "other" else parameter


def _modes(index: int, code: str) -> tuple[str, ...]:
    """The words that it compares the argument with, best first."""
    argument = rf"argv\[{index}\]"
    names = "|".join([argument, *re.findall(rf"(\w+)\s*[=(]\s*(?:[\w:]+\()?{argument}", code)])
    found = re.findall(rf"""\b(?:{names})(?:\[0\]\s*[=!]=|\)?\s*[=!]=|\s*,)\s*["']([a-zA-Z]\w*)["']""", code)
    return tuple(dict.fromkeys(each for kind in _MODES for each in found if re.search(kind, each, re.I)))


def _is_unnamed(parameter: CommandParameter) -> bool:
    is_told = parameter.choices or parameter.is_number or parameter.default
    return parameter.name.startswith("argument ") and parameter.purpose == "other" and not is_told


def _parsed_flags(code: str) -> list[CommandParameter]:
    """Of those in getopt_long's table, or that it compares an argument with: a model's and a picture's."""
    names = [table or compared for table, compared in _PARSED_FLAG.findall(code)]
    flags = [CommandParameter(each, f"--{each}") for each in names]
    wanted = ({"model"}, {"image"}, _PICTURE_PURPOSES - {"folder"})
    model, image, other = (next((each for each in flags if each.purpose in it), None) for it in wanted)
    return list(filter(None, [model, image or other]))


def _shown_flags(usage: Sequence[Sequence[str]]) -> list[CommandParameter]:
    """From the first command that is all flags, and gives a model."""
    for words in usage:
        if all(words) and words and words[0].startswith("-") and any(w.endswith(".rknn") for w in words):
            return [
                CommandParameter(
                    "output" if flag == "-o" else flag,
                    flag,
                    default=value,
                    count=int(not value.startswith("-")),
                )
                for flag, value in zip(words, [*words[1:], "-"], strict=True)
                if flag.startswith("-")
            ]
    return []
