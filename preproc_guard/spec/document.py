"""From a spec's text to YAML nodes, which know their lines. No object is ever constructed."""

import re
import unicodedata

import yaml

from preproc_guard.words import printable, quoted

MAX_DEPTH = 16
MAX_NODES = 2000

_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")}
# What Chinese input methods and word processors type, and NFKC leaves alone.
_LOOK_ALIKES = str.maketrans(
    "\u3010\u3011\u3001\u3002\u201c\u201d\u2018\u2019\u2010\u2013\u2014\u2212", "[],.\"\"''----"
)
# A Markdown fence that was pasted along, or a comment in JSON.
_FOREIGN_LINE = re.compile(r"\s*(```|//)")
_TIGHT_COLON = re.compile(r"(?<=[A-Za-z]):(?=\S)")


class Mistake(Exception):
    """Something wrong at a line. `loading` adds the file's name."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.tag.endswith(":null")


def compose(text: str) -> yaml.Node:
    lines = text.split("\n")
    plain = "\n".join(map(_in_plain_punctuation, lines))
    try:
        _refuse_excess(plain)
        documents = [node for node in yaml.compose_all(plain, yaml.SafeLoader) if not is_null(node)]
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, lines) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise Mistake(1, f"This is not valid YAML: {printable(str(error))}") from error
    if not documents:
        raise Mistake(1, "The spec is empty. Start from a preset: `preproc-guard specs` lists them")
    if len(documents) > 1:
        raise Mistake(line_of(documents[1]), "A second document starts here. Keep one spec to a file")
    return documents[0]


def _in_plain_punctuation(line: str) -> str:
    """Every key and value of a spec is ASCII and holds no colon, so this cannot change a valid one."""
    line = unicodedata.normalize("NFKC", line).translate(_LOOK_ALIKES).expandtabs(2)
    line = "".join(char if char.isprintable() else _stand_in(char) for char in line)
    return "" if _FOREIGN_LINE.match(line) else _TIGHT_COLON.sub(": ", line)


def _stand_in(char: str) -> str:
    invisible = unicodedata.category(char) == "Cf"
    return "" if invisible else " " if char.isspace() else "\ufffd"


def _refuse_excess(text: str) -> None:
    """Composing recurses, so the limits are checked on the flat stream of events."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.SafeLoader)):
        line = event.start_mark.line + 1 if event.start_mark else 1
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Mistake(line, f"The nesting is deeper than the limit of {MAX_DEPTH} levels")
        if count > MAX_NODES:
            raise Mistake(line, f"There are more keys and values than the limit of {MAX_NODES}")
        tag = getattr(event, "tag", None)
        if tag and tag not in _PLAIN_TAGS:
            name = quoted(tag.replace("tag:yaml.org,2002:", "!!"))
            raise Mistake(line, f"The tag {name} is not allowed. Write plain numbers, words and lists")


def _syntax_mistake(error: yaml.MarkedYAMLError, lines: list[str]) -> Mistake:
    context = error.context or ""
    # An unclosed bracket or quote, or a key with no colon, is noticed only on a later line.
    began_earlier = any(word in context for word in ("flow", "quoted", "simple key"))
    mark = (error.context_mark if began_earlier else None) or error.problem_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    if any(re.match(r" *\t\s*[^\s#]", line) for line in lines[: index + 1]):
        advice = "The indentation holds tabs: indent with spaces only"
    elif "flow" in context or "quoted" in context:
        advice = "Close each bracket and quote, and put commas between values"
    else:
        advice = "Write `key: value`, and indent the keys of a section equally"
    cause = printable(error.problem or context)
    return Mistake(index + 1, f"{quoted(lines[index].strip())} is not valid YAML ({cause}). {advice}")
