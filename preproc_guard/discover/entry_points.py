"""Python scripts that infer with RKNN, and those that convert a model."""

import re
from typing import NamedTuple

from preproc_guard.discover.imports import RKNN_PACKAGES, ImportGraph, PythonProgram
from preproc_guard.discover.scripts import FILE_READERS, ScriptStart
from preproc_guard.discover.tree import words_of

_IMPORTS_RKNN = re.compile(rb"(?:(?:from|import)[ \t]+|import_module\(.)rknn(?:lite)?\b")
_ULTRALYTICS_MODEL = re.compile(r"(\.rknn|_rknn_model/?)$")
_FRAME_READERS = ("VideoCapture", "Picamera2", "imgmsg_to_cv2", "compressed_imgmsg_to_cv2", "Gst")
_SERVICES = {"flask", "fastapi", "rospy", "rclpy", "gradio", "streamlit"}
_WINDOWS = {"PyQt5", "PyQt6", "PySide2", "PySide6", "tkinter"}
_ASIDE = {"benchmark", "bench", "eval", "evaluate", "accuracy", "compare", "debug", "old", "backup", "tests"}
_CENTRAL = {"main", "infer", "inference", "detect", "predict", "demo", "run", "app", "deploy"}


class EntryPoints(NamedTuple):
    deployments: list[PythonProgram]
    conversions: list[PythonProgram]
    imageless: list[PythonProgram]
    """They infer, but on sound, text or made-up arrays."""


def find_entry_points(graph: ImportGraph) -> EntryPoints:
    tree, found = graph.tree, EntryPoints([], [], [])
    texts = {path: tree.content(path) for path in tree.files(".py") if b"rknn" in tree.content(path)}
    seeds = [path for path, text in texts.items() if _IMPORTS_RKNN.search(text) or b"ultralytics" in text]
    for module in filter(None, map(graph.module, graph.with_importers(seeds))):
        program = graph.program(module)
        if not _starts_anything(program):
            continue
        imports_rknn = not program.packages.isdisjoint(RKNN_PACKAGES)
        if imports_rknn and converts(program):
            found.conversions.append(program)
        if _infers_through_ultralytics(program):
            found.deployments.append(program)
        elif imports_rknn and ".inference" in program.reached:
            reads = program.uses(*FILE_READERS, *_FRAME_READERS) or _infers_on_request(program)
            (found.deployments if reads else found.imageless).append(program)
    return found


def _starts_anything(program: PythonProgram) -> bool:
    """A file that only imports a script is not one itself."""
    own = PythonProgram(program.modules[:1], (), ()).reached
    defined = {name for module in program.modules[1:] for name in module.definitions}
    defined |= {
        name for module in program.modules[1:] for name in module.assigned if name in module.on_import
    }
    return bool({each.removeprefix(".") for each in own} & {*defined, "inference", "build", "YOLO"})


def converts(program: PythonProgram) -> bool:
    return ".config" in program.reached and program.uses("build", "hybrid_quantization_step1")


def _infers_through_ultralytics(program: PythonProgram) -> bool:
    is_used = "ultralytics" in program.packages and program.uses("YOLO") and not program.uses("export")
    return is_used and any(map(_ULTRALYTICS_MODEL.search, program.main.strings))


def _infers_on_request(program: PythonProgram) -> bool:
    return bool(program.packages & _SERVICES and program.packages & {"cv2", "PIL"})


def merit(start: ScriptStart) -> tuple[int, ...]:
    """Higher is better: first what is surest to run, and then what is likeliest to be the real deployment."""
    program, words = start.program, set(words_of(f"{start.path.parent.name} {start.path.stem}"))
    return (
        not program.packages & _WINDOWS,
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
