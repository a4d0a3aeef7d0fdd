"""Python scripts that infer with RKNN, and those that convert a model."""

import re
from pathlib import Path
from typing import NamedTuple

from preproc_guard.discover.imports import RKNN_PACKAGES, ImportGraph, PythonProgram
from preproc_guard.discover.modules import ScannedModule
from preproc_guard.discover.scripts import FILE_READERS, ScriptStart
from preproc_guard.discover.tree import words_of

_IMPORTS_RKNN = re.compile(rb"(?:(?:from|import)[ \t]+|import_module\(.)rknn(?:lite)?\b")
_ULTRALYTICS_MODEL = re.compile(r"(\.rknn|_rknn_model/?)$")
_FRAME_READERS = ("VideoCapture", "Picamera2", "imgmsg_to_cv2", "compressed_imgmsg_to_cv2", "Gst")
_SERVICES = {"flask", "fastapi", "rospy", "rclpy", "gradio", "streamlit"}
_ASIDE = {
    "smoke",
    "benchmark",
    "bench",
    "eval",
    "evaluate",
    "accuracy",
    "compare",
    "debug",
    "old",
    "backup",
    "tests",
}
_CENTRAL = {"main", "infer", "inference", "detect", "predict", "demo", "run", "app", "deploy"}


class EntryPoints(NamedTuple):
    deployments: list[PythonProgram]
    conversions: list[PythonProgram]
    imageless: list[PythonProgram]
    """They infer, but on sound, text or made-up arrays."""
    libraries: list[PythonProgram]
    """They lead to an inference, and make none as they are imported."""


def find_entry_points(graph: ImportGraph) -> EntryPoints:
    tree, found = graph.tree, EntryPoints([], [], [], [])
    exports = (each.parent.name for each in tree.files(".rknn", ".yaml"))
    has_export = any(map(_ULTRALYTICS_MODEL.search, exports))

    def is_seed(path: Path) -> bool:
        text = tree.content(path)
        if b"rknn" in text and _IMPORTS_RKNN.search(text):
            return True
        return b"YOLO(" in text and (has_export or b"rknn" in text)

    # A copy of ultralytics imports RKNN for every script that uses it, whatever that script's model is.
    own = {each for each in tree.files(".py") if not tree.is_in_ultralytics(each)}
    seen: set[Path] = set()
    for module in filter(None, map(graph.module, graph.with_importers(filter(is_seed, own)))):
        program = graph.program(module)
        # A file that is handed the runtime need not import it.
        helpers = [it for it in program.modules[1:] if it.path in own and it.calls_to("inference")]
        for each in (module, *helpers):
            if each.path not in seen:
                seen.add(each.path)
                library = program if each is module else graph.program(each)
                found.libraries.extend([library] * (".inference" not in library.reached_from(each.on_import)))
        if not _starts_anything(program):
            continue
        imported = {name.module for each in program.modules if each.path in own for name in each.imports}
        imports_rknn = any(each.partition(".")[0] in RKNN_PACKAGES for each in imported)
        if imports_rknn and (converts(program) or _builds(program.main)):
            found.conversions.append(program)
        if _infers_through_ultralytics(program, has_export):
            found.deployments.append(program)
        elif imports_rknn and ".inference" in program.reached:
            reads = program.uses(*FILE_READERS, *_FRAME_READERS) or _infers_on_request(program)
            (found.deployments if reads else found.imageless).append(program)
    # A file of routes does something as it is imported, but the file that imports it is the one to start.
    parts = {part.path for each in found.deployments for part in each.modules[1:] if not part.has_main_guard}
    whole = [each for each in found.deployments if each.main.path not in parts]
    return found._replace(deployments=whole or found.deployments)


def _starts_anything(program: PythonProgram) -> bool:
    """A file that only imports a script is not one itself."""
    own = PythonProgram(program.modules[:1], (), ()).reached
    defined = {name for module in program.modules[1:] for name in module.definitions}
    defined |= {
        name for module in program.modules[1:] for name in module.assigned if name in module.on_import
    }
    return bool({each.removeprefix(".") for each in own} & {*defined, "inference", "build", "YOLO"})


def converts(program: PythonProgram) -> bool:
    """And loads no .rknn file, as one does that builds only when it is asked for the simulator."""
    builds = ".config" in program.reached and program.uses("build", "hybrid_quantization_step1")
    return builds and not program.uses("load_rknn")


def _builds(module: ScannedModule) -> bool:
    return bool(module.calls_to("build") and module.calls_to("export_rknn"))


def _infers_through_ultralytics(program: PythonProgram, has_export: bool) -> bool:
    """A script that names no model takes it from its configuration, which may name the project's export."""
    is_used = (
        "ultralytics" in program.packages and program.uses("YOLO") and not program.uses("export", "train")
    )
    names_another = any(each.endswith((".pt", ".onnx", ".engine")) for each in program.main.strings)
    names_rknn = any(map(_ULTRALYTICS_MODEL.search, program.main.strings))
    return is_used and (names_rknn or (has_export and not names_another))


def _infers_on_request(program: PythonProgram) -> bool:
    return bool(program.packages & _SERVICES and program.packages & {"cv2", "PIL"})


def merit(start: ScriptStart) -> tuple[int, ...]:
    """Higher is better: first what is surest to run, and then what is likeliest to be the real deployment."""
    program, words = start.program, set(words_of(f"{start.path.parent.name} {start.path.stem}"))
    return (
        not program.packages & {*_SERVICES, "socket"},
        # A script that converts only tries its model in the simulator.
        not converts(program),
        not words & _ASIDE,
        start.is_documented,
        program.uses(*FILE_READERS),
        "rknnlite" in program.packages,
        bool(words & _CENTRAL),
        -len(start.path.parts),
    )
