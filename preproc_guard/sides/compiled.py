"""A spec as a side, also one that is read from another library's file."""

import os
import shlex
from pathlib import Path

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import ImageError, SideError, SpecError
from preproc_guard.findings.collector import Topic
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo
from preproc_guard.spec.demo_presets import demo_note
from preproc_guard.spec.fields import Size
from preproc_guard.spec.importing import read_recipe
from preproc_guard.spec.loading import preset_names
from preproc_guard.spec.model import Spec
from preproc_guard.spec.recipes.imported import ImportedRecipe, SizeNeededError
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.images import InputImage

# Any size shows whether the rest of a recipe can be read. No image is prepared at this one.
_UNTIL_KNOWN = Size(height=640, width=640)


class CompiledSide(Side):
    """For training, the first layer's tensor. For deployment, the host's array and the NPU's constants."""

    def __init__(self, spec: Spec, role: Role, label: str = "the spec", form: str = "spec") -> None:
        self._role = role
        self._info = SideInfo(label, form, can_fork=True, is_spec=True, takes_any_image=True)
        self._compile(spec)

    def _compile(self, spec: Spec) -> None:
        self.spec = spec
        self._preprocessor = Preprocessor(spec)
        self.learn(model_shape=spec.shape, not_checked=())
        if self._role == "deploy":
            self.learn(npu=NpuStage(*spec.npu_constants, self.info.label))
        elif note := demo_note(spec):
            self.skip(Topic.OTHER_CODE, f"How the model was trained. {note}")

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


class RecipeSide(CompiledSide):
    """Training, as a file describes it. Where that leaves the size open, it takes the model's."""

    def __init__(self, path: Path, label: str) -> None:
        # `./yolov8` is a folder, and `yolov8` a preset.
        self._source = os.path.join(os.curdir, path) if str(path) in preset_names() else str(path)  # noqa: PTH118
        self._unsized: SizeNeededError | None = None
        try:
            recipe = read_recipe(self._source)
        except SizeNeededError as error:
            self._unsized, recipe = error, read_recipe(self._source, _UNTIL_KNOWN)
        if recipe.why_no_verdict:
            raise SideError(
                f"{recipe.why_no_verdict} Give the library's own code as file.py:function, or write a spec "
                f"to review:\n  preproc-guard init --from {shlex.quote(label)}"
            )
        super().__init__(recipe.spec, "train", label, "recipe")
        self._adopt(recipe)

    def expect(self, shape: Shape | None, *, is_certain: bool = False) -> None:
        if shape:
            self._adopt(read_recipe(self._source, Size(height=shape.height, width=shape.width)))
            self._unsized = None

    def answer(self, image: InputImage) -> Output | Failure:
        if self._unsized:
            raise SideError(
                f"{self._unsized} Then check against the spec that this writes:\n"
                f"  preproc-guard init --from {shlex.quote(self.info.label)} --size WxH"
            )
        return super().answer(image)

    def _adopt(self, recipe: ImportedRecipe) -> None:
        self._compile(recipe.spec)
        self.skip(Topic.OTHER_CODE, f"The code behind {self.info.label}: the file was read, and not run.")
        for note in recipe.notes:
            self.skip(Topic.OTHER_CODE, f"Assumed for {self.info.label}: {note}")
