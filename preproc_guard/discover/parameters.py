"""The arguments that a program takes, and what each is for."""

import ast
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.modules import ScannedModule, keyword, mentions
from preproc_guard.discover.tree import IMAGE_SUFFIXES, VIDEO_SUFFIXES, words_of
from preproc_guard.repair.sources import name_of

Purpose = Literal[
    "model", "onnx", "image", "folder", "video", "camera", "source", "chip", "output", "labels", "list",
    "config", "size", "other",
]  # fmt: skip

# The first row that shares a word with the argument's name decides.
_PURPOSES: tuple[tuple[Purpose, str], ...] = (
    ("output", "out output save result results dst export log"),
    ("size", "size imgsz width height shape"),
    ("other", "type kind task dtype mode format id thresh threshold conf num count show fps core cores"),
    ("chip", "platform target soc chip"),
    ("labels", "label labels names classes dict"),
    ("config", "config cfg yaml"),
    ("onnx", "onnx"),
    ("model", "rknn model weights weight modelpath engine"),
    ("list", "dataset calib calibration list"),
    ("folder", "dir folder directory images imgs"),
    ("image", "image img jpg picture pic photo imagepath imgpath"),
    ("video", "video vid vedio mp"),
    ("camera", "camera cam rtsp url stream"),
    ("source", "source input src file filename path data"),
)
_BY_SUFFIX: dict[str, Purpose] = {
    ".rknn": "model",
    ".onnx": "onnx",
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
}
_USAGE_WORD = re.compile(r"<[^>]*>|\[[^\]]*\]|\S+")
_PROGRAM_IN_USAGE = re.compile(r"(?:%s|\{\w*\}|\S+\.py|\./\S+)[ \t]+(.+)")
# A larger index is no argument that a person types.
_MOST_POSITIONALS = 16


@dataclass(frozen=True)
class CommandParameter:
    name: str
    flag: str | None = None
    """None for a positional argument."""
    is_required: bool = True
    default: Any = None
    choices: tuple[Any, ...] = ()
    help: str = ""
    count: int = 1
    """0 for a switch."""
    is_number: bool = False
    group: str | None = None
    """Those of one group exclude each other."""
    is_listed: bool = False
    """The code lists it as a folder, without asking whether it is one."""

    @property
    def variable(self) -> str:
        """As argparse spells it in the code."""
        return self.name.strip("-").replace("-", "_")

    @property
    def purpose(self) -> Purpose:
        named = purpose_of(self.name)
        if self.is_listed and named in ("image", "source"):
            return "folder"
        suffix = re.search(r"\.\w+$", self.default) if isinstance(self.default, str) else None
        if named != "output" and suffix and suffix[0].lower() in _BY_SUFFIX:
            return _BY_SUFFIX[suffix[0].lower()]
        if named == "source" or (named is None and self.is_required):
            # Help mentions what an input is beside what it is not, so only a single kind counts.
            kinds = {purpose_of(each) for each in words_of(self.help)}
            if "config" in kinds and not kinds & {"model", "folder", "image", "video"}:
                return "config"
            inputs = [each for each in ("onnx", "model", "folder", "image", "video") if each in kinds]
            if inputs[:1] in (["onnx"], ["model"]) or len(inputs) == 1:
                return next(kind for kind, _ in _PURPOSES if kind == inputs[0])
            if "folder" in inputs and not re.search(r"\bor\b|/|或", self.help):
                return "folder"
            named = "source" if inputs else named
        return named or "other"


def purpose_of(name: str) -> Purpose | None:
    words = set(words_of(name))
    return next((purpose for purpose, known in _PURPOSES if words.intersection(known.split())), None)


def parameters_of(program: PythonProgram) -> list[CommandParameter]:
    """In the order of the command line."""
    for module in program.modules:
        # An imported file's parser is usually for when that file is run itself.
        if module is program.main or _parses_for(module, program):
            found = list(_declared(module)) or _indexed(module)
            if found:
                return found
    return []


def _parses_for(module: ScannedModule, program: PythonProgram) -> bool:
    parsing = {".add_argument", "sys.argv"}
    called = module.on_import | program.main.as_main
    called = called.union(*(program.main.definitions.get(each, ()) for each in called))
    called = called.union(
        *(module.definitions.get(it, ()) for it in called - program.main.definitions.keys())
    )
    return bool(parsing & module.on_import) or any(
        parsing & names and {name, f".{name}"} & called and name not in program.main.definitions
        for name, names in module.definitions.items()
    )


def _declared(module: ScannedModule) -> Iterator[CommandParameter]:
    """With argparse or click."""
    clicks = [each for each in module.calls_to("option", "argument") if "click" in mentions([each.func])]
    commands = sorted(module.calls_to("add_parser"), key=lambda call: call.lineno)
    # Of several subcommands, the one that infers, else the first.
    named = [each for each in commands if re.search("infer|detect|predict|run|image", ast.dump(each))]
    chosen = next(iter(named or commands), None)
    calls = [*module.calls_to("add_argument"), *clicks, *([chosen] if chosen else [])]
    for call in sorted(calls, key=lambda call: call.lineno):
        names = [each for each in map(module.value, call.args) if isinstance(each, str)]
        above = [each for each in commands if each.lineno <= call.lineno]
        if names and call is chosen:
            yield CommandParameter("command", choices=(names[0],))
        elif names and (not above or above[-1] is chosen):
            yield _parameter(module, call, names)


def _parameter(module: ScannedModule, call: ast.Call, names: list[str]) -> CommandParameter:
    def given(name: str, of: ast.Call = call) -> Any:
        return module.value(keyword(of, name))

    name, nargs, choices = max(names, key=len), given("nargs"), given("choices")
    flag = name if name.startswith("-") else None
    owner = name_of(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    made = module.assigned.get(owner)
    group = made if isinstance(made, ast.Call) and name_of(made) == "add_mutually_exclusive_group" else None
    is_switch = given("is_flag") or given("action") not in (None, "store", "append", "extend")
    is_required = given("required") or (group and given("required", group))
    stated, kind = keyword(call, "default"), keyword(call, "type")
    # A default that is computed is still a default.
    is_computed = stated is not None and not isinstance(stated, ast.Constant) and given("default") is None
    return CommandParameter(
        name=str(given("dest") or name),
        flag=flag,
        is_required=bool(is_required) or (not flag and nargs not in ("?", "*")),
        default=... if is_computed else given("default"),
        choices=tuple(each for each in choices if each is not None) if isinstance(choices, tuple) else (),
        help=str(given("help") or ""),
        count=0 if is_switch else min(nargs, _MOST_POSITIONALS) if isinstance(nargs, int) else 1,
        is_number=kind is not None and name_of(kind) in ("int", "float"),
        group=owner if group else None,
        is_listed=name.strip("-").replace("-", "_") in _listed(module),
    )


def _listed(module: ScannedModule) -> set[str]:
    asks = module.calls_to("isdir", "is_dir", "isfile", "is_file")
    return {name_of(it) for call in module.calls_to("listdir") for it in call.args if not asks}


def _indexed(module: ScannedModule) -> list[CommandParameter]:
    """What it reads from sys.argv, outside any test of how long that is."""
    names: dict[int, str] = {}
    count, numbers = 0, list[int]()
    for node in module.nodes(ast.If, ast.Subscript):
        if isinstance(node, ast.If) and (least := _least_length(module, node)):
            count = max(count, least - 1)
        if not isinstance(node, ast.Subscript) or name_of(node.value) != "argv":
            continue
        index, around = module.value(node.slice), module.around(node)
        targets = next((each.targets for each in around if isinstance(each, ast.Assign)), [])
        if isinstance(node.slice, ast.Slice) and targets and isinstance(targets[0], ast.Tuple):
            names |= dict(enumerate(map(name_of, targets[0].elts), 1))
            count = max(count, len(targets[0].elts))
        elif isinstance(index, int) and index > 0:
            callee = [name_of(each) for each in around if isinstance(each, ast.Call)]
            numbers += [index] * (callee[:1] in (["int"], ["float"]))
            names.setdefault(index, " ".join([*map(name_of, targets), *callee[:1]]))
            tests = [each.test for each in around if isinstance(each, ast.If | ast.IfExp)]
            # `if sys.argv[1]:` fails without that argument.
            if not {"argv", ".argv"} & mentions(each for each in tests if each is not node):
                count = max(count, index)
    usage = next((each for each in module.strings if re.match(r"\s*(usage|用法)", each, re.I)), "")
    return positionals(count, names, usage, numbers)


def _least_length(module: ScannedModule, branch: ast.If) -> int:
    """`if len(sys.argv) < 3: exit()` gives 3."""
    test = branch.test.values[0] if isinstance(branch.test, ast.BoolOp) else branch.test
    if not isinstance(test, ast.Compare) or not {"argv", ".argv"} & mentions([test.left]):
        return 0
    length = module.value(test.comparators[0])
    length = length[0] if isinstance(length, tuple) and length else length
    leaves = {"exit", ".exit", "quit"} & mentions(branch.body) or isinstance(
        branch.body[-1], ast.Return | ast.Raise
    )
    if not isinstance(length, int) or not leaves:
        return 0
    return {ast.Lt: length, ast.NotEq: length, ast.NotIn: length, ast.LtE: length + 1}.get(
        type(test.ops[0]), 0
    )


def positionals(
    count: int, names: dict[int, str], usage: str, numbers: Container[int] = ()
) -> list[CommandParameter]:
    """Named by the program's usage line where that is telling, and else by the variables that take them."""
    after = _PROGRAM_IN_USAGE.search(usage)
    listed = dict(enumerate(_USAGE_WORD.findall(after[1]) if after else [], 1))
    found = []
    for index in range(1, min(count, _MOST_POSITIONALS) + 1):
        spellings = [listed.get(index, ""), names.get(index, ""), f"argument {index}"]
        name = next(filter(purpose_of, spellings), None) or next(filter(None, spellings))
        found.append(CommandParameter(name, help=" ".join(spellings), is_number=index in numbers))
    return found
