"""Which `rknn.config` goes with a recipe and its model. Where that is not settled, none is given.

The line is withheld if training gives plain pixels and no model is named, since later code may normalise
them. So it is if the graph may normalise twice or swaps channels, if the NPU has other constants than
training and the graph was not read, if the channel order is not shown, or if the model has several inputs,
takes YUV or is channels-last.

If training gives plain pixels and a model is named, the spec takes the model's constants, which a check
then cannot confirm. If the graph applies training's normalisation, the spec has plain values in the
graph's units. If training normalises and the NPU does not, the spec has `normalize_on: host`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.errors import ModelError, PreprocGuardError
from preproc_guard.inspection.calibration_range import same_constants
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.constants import constants_words, distance
from preproc_guard.spec.model import DEFAULT_TOLERANCE, Normalize, Spec
from preproc_guard.spec.platforms import PLATFORMS
from preproc_guard.spec.recipes.imported import ImportedRecipe
from preproc_guard.targets.rknn.model_input import shape_words
from preproc_guard.targets.rknn.stage import NpuStage


@dataclass
class ToolkitAdvice:
    spec: Spec
    notes: list[str]
    """They belong in the spec too."""
    obstacles: list[str] = field(default_factory=list)
    """Why an `rknn.config` could break the model, and what to do."""
    reminders: list[str] = field(default_factory=list)
    """To read beside the `rknn.config`."""

    @property
    def config(self) -> dict[str, Any] | None:
        return None if self.obstacles else Preprocessor(self.spec).rknn_config()

    def set_rknn(self, **fields: str) -> None:
        self.spec = self.spec.model_copy(update={"rknn": self.spec.rknn.model_copy(update=fields)})

    def set_normalize(self, normalize: Normalize) -> None:
        self.spec = self.spec.model_copy(update={"normalize": normalize})


@dataclass(frozen=True)
class _GraphVerdict:
    is_read: bool = False
    settles_constants: bool = False


def advise(recipe: ImportedRecipe, facts: ModelFacts, source_model: Path | None) -> ToolkitAdvice:
    advice = ToolkitAdvice(recipe.spec, list(recipe.notes))
    _refuse_other_channels(recipe.spec, facts)
    _take_platform(advice, facts)
    _mind_the_inputs(advice, facts)
    graph = _mind_the_graph(advice, source_model, facts.input_name, recipe.shows_normalization)
    if not graph.settles_constants:
        _mind_the_constants(advice, facts.npu, recipe.shows_normalization, graph.is_read)
    if not recipe.shows_color:
        advice.obstacles.append("The recipe does not show the channel order. Confirm `color` in the spec.")
    if facts.file and not facts.file.inputs:
        advice.notes.append(f"{facts.file.path} gave no size, mean or std. {facts.file.why_hidden}")
    if not graph.is_read:
        advice.reminders.append(
            "The model's graph was not read. If it normalises its input itself, this would do so twice: "
            "`preproc-guard inspect MODEL.onnx --spec SPEC` says."
        )
    if others := sorted(set(facts.conversion.options) - set(advice.config or ())) if facts.conversion else []:
        advice.reminders.append(f"Keep your other options: {', '.join(others)}.")
    return advice


def _refuse_other_channels(spec: Spec, facts: ModelFacts) -> None:
    shapes = facts.shapes or (facts.conversion.input_shapes if facts.conversion else ())
    if shapes and spec.channels != shapes[0].channels:
        raise PreprocGuardError(
            f"The recipe makes {spec.color.upper()}, and the model takes {shape_words(shapes[0])}."
        )
    if facts.npu:
        facts.npu.refuse_other_channels(spec.channels)


def _take_platform(advice: ToolkitAdvice, facts: ModelFacts) -> None:
    # The script comes first, since the new line goes into it.
    stated = [each.platform.lower() for each in (facts.conversion, facts.file) if each and each.platform]
    if not stated:
        advice.reminders.append(
            f"If your chip is not the {advice.spec.rknn.platform}, change it here and in the spec."
        )
    elif stated[0] in PLATFORMS:
        advice.set_rknn(platform=stated[0])
    else:
        advice.obstacles.append(f"The model is for {stated[0]}, which rknn-toolkit2 does not know.")


def _mind_the_inputs(advice: ToolkitAdvice, facts: ModelFacts) -> None:
    file, conversion = facts.file, facts.conversion
    if (file and file.takes_yuv) or (conversion and conversion.takes_yuv):
        advice.obstacles.append("The model takes YUV planes, and a spec describes one image input.")
    elif file and any(each.is_misread_nhwc for each in file.inputs):
        advice.obstacles.append(f"The model is channels-last. Run `preproc-guard inspect {file.path}`.")
    else:
        _mind_the_count(advice, len(file.inputs) if file else conversion.input_count if conversion else None)


def _mind_the_count(advice: ToolkitAdvice, count: int | None) -> None:
    obstacle = (
        f"The model has {count} inputs, and the toolkit needs a mean and a std for each. "
        "Give the image the spec's, in 0-255 units, and the others 0 and 1."
    )
    if count and count > 1 and obstacle not in advice.obstacles:
        advice.obstacles.append(obstacle)


def _mind_the_graph(
    advice: ToolkitAdvice, path: Path | None, input_name: str | None, is_shown: bool
) -> _GraphVerdict:
    if path is None or path.suffix.lower() != ".onnx":
        return _GraphVerdict()
    try:
        from preproc_guard.targets.onnx import inputs, loading, prelude_findings
        from preproc_guard.targets.onnx.prelude import measure_prelude
        from preproc_guard.targets.onnx.tracing import trace_graph

        source = loading.load_source(path.read_bytes(), path.name, path)
    except (ImportError, OSError, ModelError):
        return _GraphVerdict()
    spec = advice.spec
    declared = inputs.graph_inputs(source, spec)
    image = inputs.choose_image(declared, input_name, spec)
    _mind_the_count(advice, len(declared))
    if image is None:
        return _GraphVerdict()
    inspect = f"Run `preproc-guard inspect {path.name} --spec SPEC`."
    if image.layout == "nhwc" or image.shape_for(spec) != spec.shape:
        advice.obstacles.append(f"The input of {path.name} is not the spec's, channels first. {inspect}")
        return _GraphVerdict()
    shapes = {e.name: dims for e in declared if (dims := e.pinned(spec if e is image else None))}
    prelude, unmeasured = measure_prelude(trace_graph(source, shapes), image)
    if prelude is None or prelude.mix.shape[1] != spec.channels:
        return _GraphVerdict(is_read=not unmeasured)
    doing = f"{path.name} itself {prelude_findings.prelude_words(prelude)}."
    if prelude.swaps:
        advice.obstacles.append(f"{doing} Set `color` to the order that its input takes. {inspect}")
    units = prelude_findings.made_for(prelude)
    if units is None:
        return _GraphVerdict(is_read=not unmeasured)
    fault = prelude_findings.normalization_fault(prelude, spec)
    mean, std = (each * (255 if units == "0-1" else 1) for each in prelude.constants)
    is_trainings = (
        distance(mean, std, np.array(spec.mean_values), np.array(spec.std_values)) <= DEFAULT_TOLERANCE
    )
    if fault is None:
        advice.notes.append(f"{doing} The spec's constants fit that.")
    elif is_trainings or (not is_shown and fault.severity == "error"):
        advice.set_normalize(Normalize(units=units))
        advice.notes.append(
            f"{doing} So the spec feeds it plain {units} values"
            + (", where training's code goes on to normalise them." if is_trainings else ".")
        )
    else:
        advice.obstacles.append(f"{doing} With the spec's constants, that may normalise twice. {inspect}")
    return _GraphVerdict(is_read=True, settles_constants=True)


def _mind_the_constants(advice: ToolkitAdvice, npu: NpuStage | None, is_shown: bool, has_graph: bool) -> None:
    spec = advice.spec
    if npu is None:
        if not is_shown:
            advice.obstacles.append(
                "Training gives plain pixels here, and later code may normalise them. Write its mean and std "
                "under `normalize`, or pass --convert or --rknn. If nothing does, the model needs none."
            )
        return
    npu = npu.for_channels(spec.channels)
    theirs = f"{npu.source} has {constants_words(np.array(npu.mean), np.array(npu.std))}"
    if not is_shown:
        advice.set_normalize(Normalize(units="0-255", mean=npu.mean, std=npu.std))
        advice.notes.append(
            f"Training does not show its normalisation, and {theirs}. The spec takes those, "
            "so a check against it cannot show that they are right."
        )
    elif same_constants(npu, NpuStage(*spec.npu_constants, "the spec")):
        return
    elif npu.does_nothing:
        advice.set_rknn(normalize_on="host")
        advice.notes.append(
            f"Training normalises, and {npu.source} does not, so the spec leaves that to the host. "
            "If your host code sends plain pixels, write `normalize_on: npu` and convert again."
        )
        advice.reminders.append(
            "For int8, calibrate on normalised .npy files, as `preproc-guard convert --images` does."
        )
    else:
        ours = constants_words(np.array(spec.mean_values), np.array(spec.std_values))
        conflict = f"Training has {ours}, and {theirs}."
        if has_graph:
            advice.reminders.append(f"{conflict} With this line, the host must send plain pixels.")
        else:
            advice.obstacles.append(
                f"{conflict} One is wrong, unless the graph or the host makes up the difference. "
                "Run `preproc-guard inspect MODEL.onnx --spec SPEC`, and `check` with your deployment."
            )
