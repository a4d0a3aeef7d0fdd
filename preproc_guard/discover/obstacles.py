"""What may stop Python code on this machine. Each completes a sentence that starts with its file's name."""

import ast
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from preproc_guard.discover.filling import FilledArguments
from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.modules import ScannedModule, mentions
from preproc_guard.discover.tree import ProjectTree, located, relative
from preproc_guard.repair.sources import FUNCTIONS, name_of
from preproc_guard.words import some
from preproc_guard.worker.inside.absent import WINDOWS
from preproc_guard.worker.inside.absent_files import LABELS, counterpart
from preproc_guard.worker.inside.model_files import STOOD_IN_FOR
from preproc_guard.worker.inside.pipes import STOOD_IN_PROGRAMS

# More names than this make a line that nobody reads.
MOST_NAMED = 3
_ZOO_PACKAGE = "py_utils"
NEEDS_THE_ZOO = f"imports rknn_model_zoo's {_ZOO_PACKAGE}. Copy that folder beside it"
# A mock of one of these would be given the picture, or be asked for it.
_FOR_PICTURES = re.compile(
    r"imutils|cvzone|paddle|tensorflow|keras|mediapipe|av|cv2|PIL|torch\w*|\w*rga|py_utils"
)
_UNFED_SOURCES = {
    "pyrealsense2", "pyorbbecsdk", "depthai", "pypylon", "mvsdk", "MvCameraControl_class", "MvImport",
    "av", "gradio", "streamlit", "zmq", "grpc", "websockets", "aiohttp", "tornado", "django", "socketserver",
}  # fmt: skip
_FED_SOURCES = ("VideoCapture", "Picamera2", "Gst", "imgmsg_to_cv2", "compressed_imgmsg_to_cv2")
_LOOKS_FIRST = ("exists", "isfile", "is_file", "getsize")
_READS = re.compile(r"open|load|loadtxt|read_csv|InferenceSession|(load|read)_?(config|cfg|json|yaml|labels)")
_OTHER_RUNTIMES = {"InferenceSession": (".onnx",), "torch.load": (".pt", ".pth", ".t7", ".ckpt")}


def import_obstacles(program: PythonProgram) -> list[str]:
    missing = [each for each in program.missing if each != _ZOO_PACKAGE]
    return [
        *[f"imports {some(missing, MOST_NAMED)}, which this Python lacks"] * bool(missing),
        *[NEEDS_THE_ZOO] * (_ZOO_PACKAGE in program.missing),
        *islice(_imports_from_above(program), 1),
    ]


def _imports_from_above(program: PythonProgram) -> Iterator[str]:
    """A package that is imported from beside the script is a top one, so `..` leads nowhere from it."""
    top = program.main.path.parent
    names = {each.module.partition(".")[0] for each in program.main.imports if not each.level}
    for module in (each for each in program.modules[1:] if each.path.is_relative_to(top)):
        *packages, _ = parts = module.path.relative_to(top).parts
        if parts[0] in names and any(it.is_needed and it.level > len(packages) for it in module.imports):
            yield f"imports {'/'.join(parts)}, whose relative import reaches above its package"


def can_do_without_its_packages(program: PythonProgram) -> bool:
    return bool(program.missing) and not any(map(_FOR_PICTURES.fullmatch, program.missing))


def unfed_source(program: PythonProgram) -> str | None:
    """Where its frames come from, if no probe can come that way."""
    if program.uses(*_FED_SOURCES) or program.packages & {"flask", "fastapi"}:
        return None
    sources = sorted(program.packages & _UNFED_SOURCES)
    is_server = "socket" in program.packages and program.uses("accept", "recvfrom")
    return next(iter(sources), "a socket" if is_server and not program.uses("imread", "Image.open") else None)


def obstacles_of(
    program: PythonProgram, filled: FilledArguments, cwd: Path, tree: ProjectTree
) -> Iterator[str]:
    """Of a script, beyond its imports and its arguments."""
    main = program.main
    tests = [main.file.segment(call) for call in main.calls_to(*_LOOKS_FIRST)]
    may_test_model = any(not re.search("img|image|video|result|out|save", each, re.I) for each in tests)
    given = [it for it in filled.absent if (may_test_model if it.endswith((".rknn", ".onnx")) else tests)]
    calls = [*main.calls_to(*_LOOKS_FIRST), *_reads(main)]
    paths = [
        *given,
        *(_path_read(program, main, each) for each in calls),
        *_other_models(program, filled, cwd),
    ]
    yield from file_obstacles(program, cwd, tree, program.modules[1:], paths)
    if source := unfed_source(program):
        yield f"takes its frames from {source}, which gets no probes"
    for name, node in main.assigned.items():
        if re.fullmatch("(use|is|enable)_?(rknn|npu)", name, re.I) and getattr(node, "value", None) is False:
            yield f"sets {name} = False"
    if names := _launch_parameters(main):
        yield f"takes {some(names, MOST_NAMED)} from its launch file"
    if program.packages & {*WINDOWS, "tkinter"}:
        yield "may wait for a choice in its window"
    if program.uses("input") and main.calls_to("input"):
        yield "may wait for typed input"
    if programs := _absent_programs(main):
        yield f"starts {some(programs, MOST_NAMED)}, which must be installed"
    if program.uses("from_pretrained", "urlretrieve"):
        yield "may download files"


def file_obstacles(
    program: PythonProgram, cwd: Path, tree: ProjectTree, imported: tuple[ScannedModule, ...], more: list[str]
) -> list[str]:
    """`check` copes with a missing .rknn file, image, video or list of labels, but not with other files."""
    sure = [(it, call) for it in imported for call in _reads(it) if _is_sure(program, it, call)]
    folders = [str(each) for each in tree.up_from(cwd)]
    absent = [
        relative(Path(each), cwd) if Path(each).is_relative_to(tree.root) else each
        for each in dict.fromkeys([*more, *(_path_read(program, *each) for each in sure)])
        if each and not located(each, cwd) and not each.lower().endswith(STOOD_IN_FOR)
        if not LABELS.search(each) and not counterpart(each, folders)
    ]
    return [f"looks for {some(absent, MOST_NAMED)}, which must be present"] * bool(absent)


def _reads(module: ScannedModule) -> list[ast.Call]:
    return module.calls_to(*filter(_READS.fullmatch, module.calls))


def _path_read(program: PythonProgram, module: ScannedModule, call: ast.Call) -> str:
    """Empty where it is not known, or is written."""
    path = program.value(module, call.args[0]) if call.args else None
    if not isinstance(path, str) or path.startswith(("/proc", "/sys", "/dev")):
        return ""
    if name_of(call) != "open":  # A folder is usually tested in order to be made.
        return path if Path(path).suffix else ""
    modes = map(module.value, [*call.args[1:2], *(each.value for each in call.keywords)])
    writes = any(each and re.fullmatch(r"[wax][bt+]*", str(each)) for each in modes)
    return "" if writes or hasattr(call.func, "attr") else path


def _is_sure(program: PythonProgram, module: ScannedModule, call: ast.Call) -> bool:
    """It is made whatever happens, on import or as an object is built."""
    around = module.around(call)
    if any(isinstance(each, ast.If | ast.IfExp | ast.Try) for each in around):
        return False
    given = {it.arg for each in around if isinstance(each, FUNCTIONS) for it in each.args.args}
    if given & mentions(call.args[:1]):
        return False
    names = [each.name for each in around if isinstance(each, (*FUNCTIONS, ast.ClassDef))]
    return not names or (names[0] == "__init__" and program.uses(names[-1]))


def _other_models(program: PythonProgram, filled: FilledArguments, cwd: Path) -> list[str]:
    """With no .rknn file to choose instead, another runtime really loads its model."""
    texts = [*filled.words, *filled.values.values(), *program.main.strings]
    if any(Path(each).suffix == ".rknn" for each in texts):
        return []
    suffixes = [it for name, its in _OTHER_RUNTIMES.items() if program.uses(name) for it in its]
    named = [each for each in texts if Path(each).suffix in suffixes and " " not in each]
    return [] if any(located(each, cwd) for each in named) else named[:1]


def _launch_parameters(main: ScannedModule) -> list[str]:
    """Files that a ROS node needs and has no default for. The mock names a model itself."""
    calls = [each.args for each in main.calls_to("declare_parameter", "get_param") if each.args]
    empty = [main.value(it[0]) for it in calls if len(it) == 1 or main.value(it[1]) == ""]
    return [it for it in empty if re.search("^(?!.*(model|rknn|out|save|log)).*(path|file)", str(it))]


def _absent_programs(main: ScannedModule) -> list[str]:
    commands = [main.value(call.args[0]) for call in main.calls_to("Popen") if call.args]
    names = [each[0] for each in commands if isinstance(each, tuple) and each and isinstance(each[0], str)]
    needed = [each for each in dict.fromkeys(names) if "/" not in each and each not in STOOD_IN_PROGRAMS]
    return [each for each in needed if not shutil.which(each)]
