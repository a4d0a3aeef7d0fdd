"""Turning a side's captures into outputs, and what they show into its info."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from preproc_guard.arrays import Array
from preproc_guard.errors import ModelError, SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.sides.base import Output, Role, Side
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.captures import faults
from preproc_guard.sides.captures.format import Capture, Header
from preproc_guard.sides.captures.reading import CaptureReading, read_captures
from preproc_guard.targets.rknn.model_file import read_rknn_file
from preproc_guard.targets.rknn.stage import NpuStage


class CaptureReader:
    def __init__(self, side: Side, role: Role, stated: Stated) -> None:
        self._side, self._role, self._stated = side, role, stated
        self._readings: dict[object, CaptureReading] = {}

    def output(self, capture: Capture, samples: Callable[[], Sequence[Array]]) -> Output:
        """`samples` gives the bytes of pictures that show the format well."""
        header = capture.header
        key = header.call, header.declared.model_copy(update={"offset": 0}), header.input, header.bytes
        if key not in self._readings:
            self._refuse_flags()
            try:
                reading = read_captures(header, samples(), self._stated.dtype)
            except faults.PartialBufferError as error:
                raise faults.PartialBufferError(self._as_own(error.finding)) from None
            if not self._readings:
                self._describe(capture, reading)
            self._add(reading.findings)
            self._readings[key] = reading
        return self._readings[key].output(capture.data)

    def _refuse_flags(self) -> None:
        stated = self._stated
        flags = {"--dump-size": stated.size, "--dump-stride": stated.stride, "--data-format": stated.layout}
        if flag := next((flag for flag, value in flags.items() if value), None):
            raise SideError(
                f"Leave out {flag}: the captures of {self._side.info.label} record what it states."
            )

    def _as_own(self, finding: Finding) -> Finding:
        return finding.model_copy(update={"side": self._role})

    def _add(self, findings: Sequence[Finding]) -> None:
        known = self._side.info.findings
        new = [self._as_own(each) for each in findings if all(each.code != other.code for other in known)]
        self._side.learn(findings=(*known, *new))

    def _describe(self, capture: Capture, reading: CaptureReading) -> None:
        side, header = self._side, capture.header
        side.learn(form=f"{side.info.form}, recorded at {header.call}", feeds_npu=True, language="c")
        self._read_model(capture)
        taken, picture = header.input.image_shape, reading.framing.shape
        assert taken
        # A picture that is not the expected one is the diagnosis's to name, and so is a model that it has.
        if picture != taken and side.info.model_shape in (None, picture) and side.info.npu is None:
            self._add([faults.other_picture(header, str(picture), str(taken))])
        side.expect(taken, is_certain=True)
        for gap in _gaps(header, reading):
            side.skip(*gap)

    def _read_model(self, capture: Capture) -> None:
        header = capture.header
        copy = capture.file.with_name(header.model_copy_name)
        if not copy.exists():
            return
        try:
            model = replace(read_rknn_file(copy), path=Path(header.model_name))
        except ModelError as error:
            self._side.skip(Topic.NORMALIZATION, f"The mean and std in {header.model_name}: {error}")
            return
        self._side.learn(model_file=model)
        if header.input.index < len(model.inputs):
            stored = model.inputs[header.input.index]
            self._side.learn(npu=NpuStage(stored.mean, stored.std, header.model_name))


def _gaps(header: Header, reading: CaptureReading) -> Iterator[tuple[Topic, str]]:
    declared, (height, width, _) = header.declared, reading.framing.shape
    if header.is_zero_copy:
        text = "Cache flushes and fences: the capture is what the CPU saw when rknn_run was called."
        yield Topic.HARDWARE, text
        if declared.w_stride not in (0, header.input.w_stride, header.input.native_w_stride):
            text = f"The application's own w_stride of {declared.w_stride}: the field is read-only."
            yield Topic.LAYOUT, text
        if declared.h_stride not in (0, height):
            yield Topic.LAYOUT, f"The h_stride of {declared.h_stride}: the first {height} rows were read."
    elif declared.pass_through and max(header.input.w_stride, header.input.native_w_stride) > width:
        text = "Whether pass-through needs rows w_stride apart: the buffer's size was taken to say."
        yield Topic.LAYOUT, text
    if reading.pass_through and not declared.pass_through:
        text = "That the runtime leaves zero-copy int8 as it is: it was read as normalised and quantised."
        yield Topic.NORMALIZATION, text
