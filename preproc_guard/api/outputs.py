"""`check --outputs`: from the model's files and the deployed side to findings on the way back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from preproc_guard.api.second_stage import real_outputs
from preproc_guard.compare.decoding import find_decoding_faults
from preproc_guard.compare.mapping import find_mapping_faults
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.findings import findings_of
from preproc_guard.explain.heads import coverage_of_outputs
from preproc_guard.findings.collector import Collector, NotChecked, Topic
from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.plain import ClassifierHead, MapHead, TextHead
from preproc_guard.heads.standard import DETECTOR_SIDE
from preproc_guard.identify.outputs.asking import Asker
from preproc_guard.identify.outputs.studying import study_outputs
from preproc_guard.identify.outputs.unknown import Answer
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.inspection.model_outputs import OutputSources
from preproc_guard.inspection.output_ranges import range_faults, stored_outputs
from preproc_guard.probes.photos import Photo
from preproc_guard.sides.base import Side
from preproc_guard.sides.script.side import ScriptSide
from preproc_guard.targets.conversion.onnx_model import OnnxModel

_ONLINE = "Whether deployment used the network outside Python's sockets: this system cannot cut it off."
_NO_INFERENCE = (
    "--outputs needs the code that makes the inference, in RKNN or onnxruntime, and uses its results. Give "
    '--deploy "python infer.py", a C program on a PC, or file.py:name of a function that takes a frame and '
    "returns what it found."
)


@dataclass(frozen=True)
class OutputsRequest:
    script: ScriptSide | None = None
    """The deployed side itself, where it is one."""
    onnx: OnnxModel | None = None
    is_second_stage: bool = False
    takes_crops: bool = False
    """Then it has no source to map results back to."""


def check_outputs(
    request: OutputsRequest,
    side: Side,
    pair: Pair | None,
    facts: ModelFacts,
    photos: Sequence[Photo],
    folder: Path,
    found: Collector,
) -> Pair | None:
    """Gives the pair with what was found of the way back."""
    if pair is None or not side.info.can_react:
        found.leave_open(
            Topic.RESULTS, _NO_INFERENCE if pair else "The way back: the input's geometry is not known."
        )
        return None
    known, script, spec = pair.observed, request.script, facts.spec
    info, conversions = known.info, filter(None, (known.info.conversion, facts.conversion))
    others = (info.onnx_file, *(each.source_model for each in conversions))
    file = facts.file or info.model_file
    sources = OutputSources(known.shape, file, request.onnx, others, spec.outputs if spec else None)
    model = sources.outputs()
    if request.takes_crops and not isinstance(next(iter(model.heads()), None), ClassifierHead | TextHead):
        return None

    def real() -> Iterator[Answer]:
        if sources.onnx and script and script.worker.found:
            empty = sources.onnx.run(np.zeros(known.shape, np.float32))
            name = script.worker.found.call.model.names[0]
            yield from (
                Answer(each, empty) for each in real_outputs(script, name, sources.onnx, file, photos)
            )

    outputs = study_outputs(Asker(side, known, pair.source_sizes, folder), model, real())
    if outputs.reaction.is_quantized and any(each.severity == "error" for each in range_faults(model)):
        found.leave_open(Topic.RESULTS, "The way back: the model's 8-bit outputs cannot hold a score.")
        return None
    pair = replace(pair, observed=replace(known, outputs=outputs), differences=())
    pair = pair.searched(find_decoding_faults, find_mapping_faults)
    found.drop(Topic.RESULTS)
    found.add(*findings_of(pair), *coverage_of_outputs(pair, request.is_second_stage))
    found.add(None if info.is_offline else NotChecked(Topic.HARDWARE, _ONLINE))
    return pair


def seems_a_detector(pair: Pair, facts: ModelFacts) -> bool:
    """By its outputs where a file gives them, and else by its input."""
    file = facts.file or pair.observed.info.model_file
    model = stored_outputs(file) if file and file.outputs else None
    if model:
        return isinstance(next(iter(model.heads()), None), DetectorHead | MapHead | None)
    expected = pair.expected
    return min(expected.size) >= DETECTOR_SIDE and not (expected.sizes and expected.outline.fit == "crop")
