"""Which conversion script made a deployment's model, and whether `--convert` could run it."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from preproc_guard.discover.entry_points import converts
from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.modules import keyword
from preproc_guard.discover.scripts import ScriptStart, ScriptStarter, relative_paths
from preproc_guard.discover.tree import Neighbourhoods, located, shared_depth, words_of

# These run for real, whereas the toolkit's loaders are recorded.
_READS_THE_MODEL = (
    "onnx.load",
    "torch.load",
    "jit.load",
    "InferenceSession",
    "YOLO",
    "export",
    "exists",
    "isfile",
    "is_file",
)
_GOES_OUTSIDE = ("urlopen", "requests.get", "os.system", "subprocess")
_FIRST_TOOLKIT = ("channel_mean_value", "reorder_channel", "rknn2precompile", "pre_compile")


class PairedConversion(NamedTuple):
    start: ScriptStart
    why_not: str | None
    """Why it is left out. It completes a sentence that starts with the script's name."""


def pair_conversion(
    deployment: ScriptStart,
    conversions: Sequence[PythonProgram],
    near: Neighbourhoods,
    starter: ScriptStarter,
) -> PairedConversion | None:
    if converts(deployment.program) or any(each.main is deployment.program.main for each in conversions):
        return None
    wanted = {Path(each).stem for each in deployment.named(".rknn")}

    def likeness(program: PythonProgram) -> tuple[int, ...]:
        made = {Path(each).stem for each in program.strings if each.endswith((".rknn", ".onnx"))}
        shared = set(words_of(program.main.path.stem)) & set(words_of(deployment.path.stem))
        return bool(wanted & made), shared_depth(program.main.path, deployment.path), len(shared)

    own = [each for each in conversions if near.holds(deployment.path, each.main.path)]
    if not own:
        return None
    best = max(own, key=likeness)
    start = starter.start(best, deployment.cwd, converts=True)
    # Of several models, only a run shows which gets the image.
    rivals = [each for each in own if len(wanted) > 1 or likeness(each) == likeness(best)]
    if len(rivals) > 1:
        return PairedConversion(start, "is one of several that may have made the model")
    return PairedConversion(start, _why_not(start, starter))


def is_for_first_toolkit(program: PythonProgram) -> bool:
    calls = [
        call for module in program.modules for call in module.calls_to("config", "build", "init_runtime")
    ]
    return any(keyword(call, name) for call in calls for name in _FIRST_TOOLKIT)


def _why_not(start: ScriptStart, starter: ScriptStarter) -> str | None:
    program, main = start.program, start.program.main
    home = starter.working_folder(program)
    if start.obstacles:
        return start.obstacles[0]
    given = {Path(each).name for each in start.filled.words}
    paths = [each for each in relative_paths(program) if Path(each).name not in given]
    if any(located(each, home) and not located(each, start.cwd) for each in paths):
        return "needs another working folder"
    sources = start.named(".onnx", ".pt", ".pth", ".tflite", ".pb")
    if program.uses(*_READS_THE_MODEL) and not any(located(each, start.cwd) for each in sources):
        return "reads a model that is not here"
    lists = start.named(".txt")
    if lists and not any(located(each, start.cwd) for each in lists):
        return f"calibrates with {lists[0]}, which is not here"
    if program.uses(*_GOES_OUTSIDE):
        return "downloads files or starts other programs"
    if is_for_first_toolkit(program):
        return "is for the first rknn-toolkit"
    means = [main.value(keyword(call, "mean_values")) for call in main.calls_to("config")]
    if any(isinstance(each, tuple) and len(each) > 1 and isinstance(each[0], tuple) for each in means):
        return "converts a model of several inputs, which needs --input"
    loads = main.calls_to("load_onnx")
    if len(loads) > 1 or any(isinstance(node, ast.For) for call in loads for node in main.around(call)):
        return "converts several models"
    return None
