"""Methods and functions that take a frame and infer, which can be checked where no script can start."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from preproc_guard.discover.filling import ArgumentFiller
from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.modules import ScannedModule, mentions
from preproc_guard.discover.parameters import CommandParameter
from preproc_guard.discover.scripts import python_running
from preproc_guard.discover.tree import relative

_PICTURE = re.compile(
    r"(\w+_)?(img|image|im|frame|bgr|rgb|pic|src)(_?(\d|org|ori|orig|src|raw|bgr|rgb|path|file|data|in))?",
    re.I,
)
_RUNTIME = re.compile(r"(rknn|npu)(_?(lite|instance|obj|runtime))?", re.I)
# Without one of these it wants the model's input, which the caller has prepared.
_RESIZES = re.compile(r"\.?(resize|Resize|warpAffine|blobFromImage)")
_BEST_NAMES = ("__call__", "detect", "predict", "infer", "inference", "run")
_FILES = ("model", "onnx", "labels", "config")
# Any other argument, such as a box, is what an earlier stage found.
_SETTING = re.compile("thresh|conf|iou|nms|size|model|rknn|npu|classes|labels", re.I)
_Methods = dict[str, ast.FunctionDef]


@dataclass(frozen=True)
class InferringMethod:
    program: PythonProgram
    owner: str
    """Its class. Empty for a function."""
    name: str
    parameters: list[CommandParameter]
    """Those of the class."""
    own: list[CommandParameter]
    takes_bgr: bool
    """Its code says so. Otherwise only its callers know."""
    takes_a_path: bool
    loader: tuple[str, list[CommandParameter]] | None
    """The method or function that loads the model, where that must be called first."""

    @property
    def needs_lines(self) -> bool:
        """A reference holds one call, and only literals."""
        return bool(self.loader) or any(_is_runtime(each) for each in (*self.parameters, *self.own))


class MethodCall:
    """The `--deploy` that calls one."""

    def __init__(
        self, method: InferringMethod, filler: ArgumentFiller, models: list[str], is_lite: bool
    ) -> None:
        self._method, self._filler = method, filler
        self.unknown: list[str] = []
        self.models: list[str] = []
        owner = f"{method.owner}({self._arguments(method.parameters)})" if method.owner else ""
        path, cwd = method.program.main.path, filler.cwd
        if not method.needs_lines:
            given = self._arguments(method.own)
            call = f"({given})" if "," in given else ""
            name = "" if method.name == "__call__" and not call else method.name
            reference = f"{relative(path, cwd)}:{'.'.join(filter(None, [owner, name]))}{call}"
            self.args = ("--deploy", reference, *("--deploy-takes", "bgr") * method.takes_bgr)
            return
        image = '"image.jpg"' if method.takes_a_path else 'cv2.imread("image.jpg")'
        lines = [f"it = it.{owner}"] * bool(owner)
        lines += [f"it.{name}({self._arguments(its)})" for name, its in filter(None, [method.loader])]
        lines += [f"it.{method.name}({self._arguments(method.own)})".replace("{image}", image)]
        if any("=npu" in each for each in lines):
            self.models += [*models, "model.rknn"][:1]
            package, kind = ("rknnlite", "RKNNLite") if is_lite else ("rknn", "RKNN")
            start = "" if is_lite else 'target="rk3588"'
            lines[:0] = [
                f"from {package}.api import {kind}",
                f"npu = {kind}(); npu.load_rknn({json.dumps(self.models[-1])}); npu.init_runtime({start})",
            ]
        code = "; ".join(["import cv2, {module} as it", *lines])
        self.args = ("--deploy", python_running(code, method.program, cwd))

    def _arguments(self, parameters: list[CommandParameter]) -> str:
        fixed = {it.name: text for it in parameters if (text := _fixed(it))}
        open_ones = [
            it for it in parameters if it.name not in fixed and (it.is_required or it.purpose in _FILES)
        ]
        filled = self._filler.fill(open_ones)
        values = dict(zip(filled.words[::2], filled.words[1::2], strict=True))
        self.unknown += filled.unknown
        self.models += [each for each in values.values() if each.endswith(".rknn")]
        for key, value in values.items():
            fixed[key] = value if re.fullmatch(r"\d+(\.\d+)?", value) else json.dumps(value)
        return ", ".join(f"{each.name}={fixed[each.name]}" for each in parameters if each.name in fixed)


def _fixed(parameter: CommandParameter) -> str | None:
    if _is_picture(parameter):
        return "{image}"
    if _is_runtime(parameter):
        return "npu"
    if parameter.default is None and re.fullmatch("(core|npu)_?(id|index)", parameter.name):
        return "0"
    is_names = parameter.is_required and re.fullmatch("classes|labels|(class_)?names", parameter.name, re.I)
    return '["object"]' if is_names else None


def _is_picture(parameter: CommandParameter) -> bool:
    return parameter.is_required and bool(_PICTURE.fullmatch(parameter.name))


def _is_runtime(parameter: CommandParameter) -> bool:
    return parameter.is_required and bool(_RUNTIME.fullmatch(parameter.name))


def find_methods(program: PythonProgram) -> Iterator[InferringMethod]:
    """The likeliest one of each class in the program's own file, and then that of its functions."""
    if not program.main.path.stem.isidentifier():
        return
    classes = {
        it.name: it for each in program.modules[::-1] for it in each.body if isinstance(it, ast.ClassDef)
    }
    owners = [each for each in program.main.body if isinstance(each, ast.ClassDef)]
    # One base class often has a subclass for each runtime.
    for owner in sorted(owners, key=lambda each: ".load_rknn" not in mentions([each])):
        methods = _with_inherited(owner, classes)
        if not any("abstractmethod" in ast.unparse(it) for m in methods.values() for it in m.decorator_list):
            yield from _best(program, owner.name, methods)
    yield from _best(program, "", _functions(program.main.body))


def _functions(body: list[ast.stmt]) -> _Methods:
    return {each.name: each for each in body if isinstance(each, ast.FunctionDef)}


def _with_inherited(owner: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> _Methods:
    others = {name: each for name, each in classes.items() if name != owner.name}
    bases = [others[name] for name in mentions(owner.bases) if name in others]
    inherited = {name: it for base in bases for name, it in _with_inherited(base, others).items()}
    return inherited | _functions(owner.body)


def _best(program: PythonProgram, owner: str, methods: _Methods) -> Iterator[InferringMethod]:
    def parameters(name: str) -> list[CommandParameter]:
        return _parameters(program.main, methods[name], bool(owner)) if name in methods else []

    # The objects that it makes may hold the resize.
    at_start = _used(methods, methods["__init__"]) if "__init__" in methods else set()
    made = {each for each in at_start if "." not in each}
    for name in sorted(methods, key=lambda each: each not in _BEST_NAMES):
        pictures = [each.name.lower() for each in parameters(name) if _is_picture(each)]
        if (
            len(pictures) != 1
            or re.match(r"_[^_]|__init__", name)
            or any(map(_is_picture, parameters("__init__")))
        ):
            continue
        taken = [each for each in parameters(name) if each.is_required]
        if not all(_is_picture(each) or _SETTING.search(each.name) for each in taken):
            continue
        own = _used(methods, methods[name])
        if pictures[0] in _unpacked(methods[name]):
            continue
        if not own & program.inference_names or not any(
            map(_RESIZES.fullmatch, program.reached_from(own | made))
        ):
            continue
        loaders = [each for each in methods if ".load_rknn" in _used(methods, methods[each])]
        is_loaded = {".load_rknn"} & (own | at_start) or {*loaders} & program.main.on_import
        is_given = any(map(_is_runtime, [*parameters(name), *parameters("__init__")]))
        loader = next((it for it in loaders if _only_loads(program, methods, it)), None)
        found = InferringMethod(
            program,
            owner,
            name,
            parameters("__init__"),
            taken,
            takes_bgr="bgr" in pictures[0] or ".COLOR_BGR2RGB" in program.reached_from(own),
            takes_a_path=pictures[0].endswith(("path", "file")),
            loader=(loader, parameters(loader)) if loader and not is_loaded and not is_given else None,
        )
        if found.takes_a_path:
            found = replace(found, takes_bgr=False)
        # Lines must choose the channel order, and a wrong choice would be reported as a fault.
        is_decided = found.takes_bgr or found.takes_a_path or not found.needs_lines
        # A function's model may be one that only its script's main block makes.
        has_model = (
            owner
            or is_given
            or found.loader
            or ".load_rknn" in program.reached_from(own | _imported(program))
        )
        if is_decided and has_model:
            yield found
            return


def _unpacked(method: ast.FunctionDef) -> set[str]:
    """A pool hands its function one item, which may hold more than the frame."""
    pairs = [it for it in method.body if isinstance(it, ast.Assign) and isinstance(it.targets[0], ast.Tuple)]
    return {each.value.id.lower() for each in pairs if isinstance(each.value, ast.Name)}


def _imported(program: PythonProgram) -> set[str]:
    return set().union(*(each.on_import for each in program.modules))


def _only_loads(program: PythonProgram, methods: _Methods, name: str) -> bool:
    used = _used(methods, methods[name])
    return name != "__init__" and ".init_runtime" in used and not used & program.inference_names


def _parameters(module: ScannedModule, method: ast.FunctionDef, is_bound: bool) -> list[CommandParameter]:
    """The flag of each is its keyword."""
    arguments = method.args.args[is_bound:]
    defaults = [*[None] * len(arguments), *method.args.defaults][len(method.args.defaults) :]
    return [
        CommandParameter(
            each.arg,
            flag=each.arg,
            is_required=default is None,
            default=module.value(default),
            is_number=each.annotation is not None and ast.unparse(each.annotation) in ("int", "float"),
        )
        for each, default in zip(arguments, defaults, strict=True)
    ]


def _used(methods: _Methods, start: ast.FunctionDef) -> set[str]:
    """By the method itself, and by the others of its class that it calls."""
    own, waiting = set[str](), mentions([start])
    while waiting:
        own |= waiting
        waiting = mentions(methods[name] for each in waiting if (name := each.lstrip(".")) in methods) - own
    return own
