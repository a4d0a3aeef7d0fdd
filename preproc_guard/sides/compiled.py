"""A spec as a side."""

from collections.abc import Sequence
from pathlib import Path

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError, SpecError
from preproc_guard.probes.images import InputImage
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo
from preproc_guard.sides.feeding import file_matters
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.stage import NpuStage


class CompiledSide(Side):
    """For training, the first layer's tensor. For deployment, the host's array and the NPU's constants."""

    def __init__(self, spec: Spec, role: Role, label: str = "the spec", form: str = "spec") -> None:
        self.spec = spec
        self._role = role
        self._preprocessor = Preprocessor(spec)
        self.info = SideInfo(
            label, form, can_fork=True, model_shape=(spec.size.height, spec.size.width, spec.channels)
        )
        if role == "deploy":
            config = self._preprocessor.rknn_config()
            (mean,), (std,) = config["mean_values"], config["std_values"]
            self.info.npu = NpuStage(tuple(mean), tuple(std), label)

    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        return [self._answer(stimulus) for stimulus in stimuli]

    def _answer(self, stimulus: InputImage) -> Output | Failure:
        try:
            return self._output(stimulus.path() if file_matters(stimulus) else stimulus.pixels())
        except (ImageError, SpecError) as error:
            return Failure(str(error))

    def _output(self, image: Path | Array) -> Output:
        is_file = isinstance(image, Path)
        if self._role == "train":
            return Output(
                self._preprocessor.tensor(image, color=None if is_file else "rgb"), self.spec.layout
            )
        return Output(self._preprocessor.prepare(image, color=None if is_file else "rgb").array, "nhwc")
