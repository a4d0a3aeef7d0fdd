"""The host's arrays, taken through an AIPP config up to its mean and factor, which stay the NPU's stage."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

from preproc_guard.arrays import Shape
from preproc_guard.errors import ModelError
from preproc_guard.findings.finding import Finding
from preproc_guard.probes.frames import CameraBuffer
from preproc_guard.sides.aipp.own_host import own_host
from preproc_guard.sides.aipp.yuv_host import YuvHost
from preproc_guard.sides.base import Failure, Output, Side, SideInfo
from preproc_guard.sides.compiled import CompiledSide
from preproc_guard.spec.model import Spec
from preproc_guard.targets.aipp.config import Extent, Op, choose_op, read_ops
from preproc_guard.targets.aipp.feeding import Fed, buffer_shape, feed
from preproc_guard.targets.aipp.fields import YUV
from preproc_guard.targets.aipp.lint import UNTRIED, lint, obstacle
from preproc_guard.targets.aipp.stage import pixels_for_model, stage_of
from preproc_guard.targets.aipp.syntax import MAX_BYTES
from preproc_guard.text import read_text
from preproc_guard.worker.images import InputImage


def behind_aipp(
    side: Side, config_path: str | PathLike[str], spec: Spec | None, input_name: str | None = None
) -> Side:
    """Raises ModelError for a config whose arithmetic cannot be followed, such as a dynamic one."""
    text = read_text(Path(config_path), max_bytes=MAX_BYTES, error=ModelError)
    model = Extent(spec.size.width, spec.size.height) if spec else None
    op = choose_op(read_ops(text, str(config_path)), input_name, model)
    if reason := obstacle(op):
        raise ModelError(reason)
    return _AippSide(side, op, spec)


class _AippSide(Side):
    def __init__(self, host: Side, op: Op, spec: Spec | None) -> None:
        self._spec, self._written, self._op = spec, op, op
        self._findings, self._gaps = lint(op), [UNTRIED]
        if isinstance(host, CompiledSide):
            own = own_host(host, op)
            host, self._op = own.side, own.op
            self._findings += own.findings
            self._gaps += own.gaps
        self._host, self._never_resizes = host, False
        # A side is tried with both images and frames. What it does with the wrong kind is no fault.
        self._faults: dict[bool, dict[str, Finding]] = {False: {}, True: {}}
        self._yuv_hosts: dict[bool, YuvHost] = {}
        self._takes_frames = False
        stage = stage_of(op, spec.channels if spec else 3)
        self._info = replace(host.info, model_shape=spec.shape if spec else None, npu=stage)

    @property
    def info(self) -> SideInfo:
        host, yuv = self._host.info, self._yuv_hosts.get(self._takes_frames)
        faults = self._faults[self._takes_frames].values()
        return replace(
            host,
            form=f"{host.form}, then AIPP",
            npu=self._info.npu,
            model_shape=self._info.model_shape,
            model_file=None,
            conversion=None,
            takes_any_image=False,
            reads_files=host.reads_files and not self._takes_frames,
            not_checked=(*host.not_checked, *self._gaps, *(yuv.gaps if yuv else ())),
            findings=(*host.findings, *self._findings, *faults, *(yuv.findings if yuv else ())),
        )

    def answer(self, image: InputImage) -> Output | Failure:
        shape = buffer_shape(self._op, self._model)
        self._host.expect(shape and Shape(*shape), is_certain=True)
        self._takes_frames, result = image.is_frame, self._host.answer(image)
        return self._answer(image, result) if isinstance(result, Output) else result

    def assume_array_order(self, order: Literal["rgb", "bgr"]) -> None:
        self._host.assume_array_order(order)
        self._yuv_hosts.clear()

    def close(self) -> None:
        self._host.close()

    @property
    def _model(self) -> Extent | None:
        shape = self._info.model_shape
        return Extent(shape[1], shape[0]) if shape else None

    def _answer(self, source: InputImage, output: Output) -> Output | Failure:
        fed, is_frame = feed(self._op, output.array, self._model), isinstance(source, CameraBuffer)
        if fed is None:
            return Failure(f"it gave {output.array.dtype} of shape {output.array.shape}, which is no image")
        wanted = self._op.source_size(self._model)
        if wanted and fed.size != wanted and not is_frame and self._leaves_size(source, fed):
            return Failure(f"it does not resize, and AIPP takes only {wanted}. Pass --source-size {wanted}")
        for fault in fed.faults:
            self._faults[is_frame].setdefault(fault.code, fault)
        image, op, advised = fed.image, fed.op, self._written if fed.op.format == self._op.format else fed.op
        channels = self._info.model_shape[2] if self._info.model_shape else None
        if op.format == YUV:
            if is_frame not in self._yuv_hosts:
                self._yuv_hosts[is_frame] = YuvHost(self._host, self._op, source, self._spec, channels)
            yuv = self._yuv_hosts[is_frame]
            image, op = yuv.unpack(source, image), op.changed(yuv.fixed)
            advised = advised.changed(yuv.fixed)
        pixels = pixels_for_model(op, image, self._model, channels)
        self.learn(npu=stage_of(advised, pixels.shape[2]))
        return Output(pixels[None].copy(), "nhwc")

    def _leaves_size(self, source: InputImage, fed: Fed) -> bool:
        """The model's own size shows nothing, since a host that resizes gives it too."""
        is_kept = source.pixels().shape[1::-1] == fed.size
        self._never_resizes |= is_kept and fed.size != self._model
        return is_kept and self._never_resizes
