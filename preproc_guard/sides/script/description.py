"""What the recorded inference says about a script: its model, and how it declares its array."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from preproc_guard.arrays import CHANNEL_COUNTS, Shape, layout_of
from preproc_guard.errors import ModelError, SideError
from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.sides.base import Output, Role, SideInfo
from preproc_guard.sides.script import records, refusals
from preproc_guard.sides.script.failures import listing
from preproc_guard.targets.rknn.model_file import RknnModel, read_rknn_file
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.naming import shown
from preproc_guard.worker.recording import Call, for_input
from preproc_guard.worker.scripts import Discovery

_PIPELINE = "Any scaling or colour conversion in the script's GStreamer pipeline: probes came after it."
_DOUBTS = {
    "warm-up": "Any inference but the warm-up at {place}: the script reached no other.",
    "not-rknn": "RKNN: the script imports it, but gave the image only to {runtime}.",
    "training": "An evaluation pass: the script reached none, and the model at {place} is in training mode.",
    "no-weights": "Whether the module called at {place} is the model: it has no weights.",
}


class ScriptInference:
    def __init__(self, found: Discovery, input_name: str | None, copy: Path | None = None) -> None:
        """`copy` is of the model's file, where that lies on another machine."""
        self._found, self._call, self.model = found, found.call, found.call.model
        self._name = shown(self.model.names[-1])
        self._feeds_npu = self.model.runtime.startswith("RKNN")
        self._file, self._file_problem = _read_model(self.model.file, copy)
        inputs = self._file.inputs if self._file else ()
        self._input_names: list[str] = [each.name for each in inputs] or self.model.input_names or []
        self.position = self._choose_input(input_name)
        self._file_input = inputs[self.position] if self.position < len(inputs) else None

    def output(self, call: Call) -> Output:
        array = call.inputs[self.position]
        if not self._feeds_npu:
            return Output(array, layout_of(array), is_final=True, accepted_axes=self._accepted_axes)
        passes = bool(call.declared("pass_through", self.position))
        is_built_here = self.model.is_simulated and not self.model.file
        is_planar = str(call.declared("data_format", self.position)).lower() == "nchw"
        if passes and is_built_here:
            # The simulator then wants the model's own layout, whatever is declared.
            stated = records.input_shapes(self.model, self.position)[0]
            is_planar = not records.image_shape(stated) or stated[1] in CHANNEL_COUNTS
        return Output(
            array,
            data_format="nchw" if is_planar else "nhwc",
            pass_through=passes,
            accepted_axes=self._accepted_axes,
            is_forwarded=passes and not is_built_here,
            is_final=True,
        )

    @property
    def _accepted_axes(self) -> tuple[int, ...]:
        if not self._feeds_npu:
            stated = for_input(self.model.input_shapes, self.position)
            return (len(stated),) if stated else ()
        if self._file_input and len(self._file_input.shape) != 4:
            return ()
        version = self.model.version or (self._file and self._file.toolkit_version) or ""
        # Rockchip's own example for 1.5.2 feeds three axes.
        is_old = re.match(r"1\.[0-5]\.", version)
        if self.model.runtime == "RKNNLite":
            return () if is_old else (4,)
        return (2, 3, 4)

    def complete(self, info: SideInfo, role: Role, models: Iterable[str]) -> SideInfo:
        runtime, npu, conversion = self.model.runtime, None, None
        if self._file_input:
            npu = NpuStage(self._file_input.mean, self._file_input.std, self._name)
        elif self._feeds_npu and not self.model.file:
            conversion = records.conversion_of(self.model, self.position)
            npu = conversion.npu
        elif not self._feeds_npu and role == "deploy":
            npu = NpuStage((0.0,), (1.0,), f"none, as {runtime} takes the array as it is")
        return replace(
            info,
            form=f"script, recorded at its {runtime} call",
            location=self._call.location and self._place,
            feeds_npu=self._feeds_npu,
            reads_files=self._found.source == "file",
            model_file=self._file,
            model_shape=self._model_shape() or info.model_shape,
            npu=npu,
            conversion=conversion,
            input_count=self._call.input_count,
            fixed_shapes=tuple(filter(None, [self._model_shape()])),
            unread_model=self._file_problem,
            can_react=self.model.runtime != "PyTorch",
            onnx_file=self.model.names[0] if self.model.runtime == "onnxruntime" else None,
            findings=tuple(refusals.of_call(self._call, self.position) if role == "deploy" else ()),
            not_checked=(*info.not_checked, *(NotChecked(*gap) for gap in self._gaps(npu, models))),
        )

    @property
    def _place(self) -> str:
        return shown(self._call.location or "its inference")

    def _choose_input(self, wanted: str | None) -> int:
        if wanted is None:
            arrays = self._call.inputs
            return max(self._found.inputs, key=lambda at: min(arrays[at].ndim, 3))
        position = records.input_position(wanted, self._input_names, self._call.input_count, self._name)
        if position not in self._found.inputs:
            others = ", ".join(map(self._input_label, self._found.inputs))
            raise SideError(
                f"The input {wanted} of {self._name} does not depend on the image, unlike {others}."
            )
        return position

    def _input_label(self, position: int) -> str:
        return str(for_input(self._input_names, position) or position)

    def _model_shape(self) -> Shape | None:
        """Of a dynamic model's shapes, the one in use."""
        given: list[Any] = records.input_shapes(self.model, self.position)
        if self._file_input:
            given = [self._file_input.shape, *self._file_input.dynamic_shapes]
        shapes = [shape for each in given if (shape := records.image_shape(each))]
        array = self._call.inputs[self.position]
        in_use = records.image_shape((1, *array.shape[-3:]))
        return in_use if in_use in shapes else next(iter(shapes), None)

    def _gaps(self, npu: NpuStage | None, models: Iterable[str]) -> Iterator[tuple[Topic, str]]:
        if self._feeds_npu and npu is None:
            problem = self._file_problem and f"it cannot be read. {self._file_problem}"
            unstated = "the file does not show them" if self._file else "the script never called rknn.config"
            yield Topic.NORMALIZATION, f"The mean and std in {self._name}: {problem or unstated}."
        if others := [name for name in models if name not in self.model.names]:
            yield Topic.OTHER_INPUTS, f"The script's other models: {listing(others)}. Pick one with --model."
        if rest := [self._input_label(at) for at in range(self._call.input_count) if at != self.position]:
            hint = " Pick one with --input." if len(self._found.inputs) > 1 else ""
            yield Topic.OTHER_INPUTS, f"The other inputs of {self._name}: {', '.join(rest)}.{hint}"
        if doubt := _DOUBTS.get(self._call.doubt or ""):
            yield Topic.OTHER_INPUTS, doubt.format(place=self._place, runtime=self.model.runtime)
        if self._found.source == "pipeline":
            yield Topic.OTHER_CODE, _PIPELINE
        yield Topic.RESULTS, f"What the script makes of the results of the inference at {self._place}."


def _read_model(path: str | None, copy: Path | None) -> tuple[RknnModel | None, str | None]:
    """A model that is not here may well be on the board, so the rest is still checked."""
    if path is None:
        return None, None
    try:
        return replace(read_rknn_file(copy or Path(shown(path))), path=Path(shown(path))), None
    except ModelError as error:
        return None, str(error).replace(str(copy), path).rstrip(".")
