"""Running a model that was just built in the simulator, for what only a run can show."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from preproc_guard.errors import ImageError, ModelError
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.tensors import OutputTensor, span_of_values
from preproc_guard.probes.patterns import HOLDOUT, draw
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.model import Spec
from preproc_guard.targets.conversion.build import BuiltModel
from preproc_guard.targets.conversion.onnx_model import OnnxModel

# The simulator takes seconds for each.
_MOST_IMAGES = 3


def overflow_notes(built: BuiltModel, spec: Spec, images: Sequence[Path]) -> Iterator[str]:
    """For float16. Without images, on a scene of our own."""
    pre = Preprocessor(spec)
    scene = draw(HOLDOUT, spec.size.width, spec.size.height)
    try:
        for image in images[:_MOST_IMAGES]:
            built.infer(pre.prepare(image).array)
        if not images:
            built.infer(pre.prepare(scene, "rgb").array)
    except (ImageError, ModelError) as error:
        yield f"Float16 overflow was not looked for: {str(error).splitlines()[0]}"
    yield from filter(None, [built.overflow()])


def score_notes(
    built: BuiltModel, spec: Spec, model: Path, images: Sequence[Path], input_name: str | None
) -> Iterator[str]:
    """For split outputs: the scores in the simulator beside the source model's, on its best image."""
    pre, source = Preprocessor(spec), OnnxModel(model, input_name)
    source.settle_layout(spec.shape, spec.layout)
    size, best = (spec.size.width, spec.size.height), []
    for image in images[:: max(len(images) // _MOST_IMAGES, 1)][:_MOST_IMAGES]:
        try:
            tensor, array = pre.tensor(image)[0], pre.prepare(image).array
        except ImageError:
            continue
        runs = source.run(tensor.transpose(1, 2, 0) if spec.layout == "nchw" else tensor), built.infer(array)
        scores = []
        for run in runs:
            tensors = tuple(OutputTensor("", each.shape, None, span_of_values(each)) for each in run)
            heads = ModelOutputs(tensors, size, notes=source.notes).detectors()
            scores += [head.decode(run)[1] for head in heads if head.coding.kind == "decoded"][:1]
        if len(scores) == 2:
            best.append(
                (
                    float(scores[0].max()),
                    float(scores[1].max()),
                    float(np.abs(scores[0] - scores[1]).max()),
                    image.name,
                )
            )
    for own, simulated, error, name in sorted(best)[-1:]:
        yield (
            f"In the simulator, the best score on {name} is {simulated:.3g}, "
            f"against {own:.3g} before conversion. None is over {error:.2g} off."
        )
