"""A spec as a side."""

from pathlib import Path

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError, SpecError
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.images import InputImage


class CompiledSide(Side):
    """For training, the first layer's tensor. For deployment, the host's array and the NPU's constants."""

    def __init__(self, spec: Spec, role: Role, label: str = "the spec", form: str = "spec") -> None:
        self.spec = spec
        self._role = role
        self._preprocessor = Preprocessor(spec)
        self._info = SideInfo(label, form, can_fork=True, is_spec=True, model_shape=spec.shape)
        if role == "deploy":
            self.learn(npu=NpuStage(*spec.npu_constants, label))

    def answer(self, image: InputImage) -> Output | Failure:
        try:
            return self._output(image.path() if image.has_tags else image.pixels())
        except (ImageError, SpecError) as error:
            return Failure(str(error))

    def _output(self, image: Path | Array) -> Output:
        is_file = isinstance(image, Path)
        if self._role == "train":
            return Output(
                self._preprocessor.tensor(image, color=None if is_file else "rgb"), self.spec.layout
            )
        return Output(self._preprocessor.prepare(image, color=None if is_file else "rgb").array, "nhwc")
