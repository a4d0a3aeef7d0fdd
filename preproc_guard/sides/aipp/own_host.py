"""The host's side of a spec, made to feed an AIPP config: uint8, in that config's input format.

It has the spec's colour order, whatever `normalize_on` says. A YUV420SP_U8 config with the size of the
spec's camera buffer gets the frames as they are. Any other such config has its matrix compared with that
camera's.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.sides.base import Failure, Output, Side, SideInfo
from preproc_guard.sides.compiled import CompiledSide
from preproc_guard.spec.model import Spec
from preproc_guard.targets.aipp.config import Op
from preproc_guard.targets.aipp.decoding import Encoding, decoding_faults, decoding_of, output_color
from preproc_guard.targets.aipp.fields import GRAY, RGB, XRGB, YUV, FieldValue
from preproc_guard.worker.images import InputImage

_ASSUMED = NotChecked(
    Topic.OTHER_CODE, "Your own host code: the spec's steps stood in for it. Pass --deploy."
)
_JPEG = Encoding("nv12", "bt601", "full")


@dataclass(frozen=True)
class OwnHost:
    side: Side
    op: Op
    """What is left for AIPP to do."""
    findings: list[Finding] = field(default_factory=list)
    gaps: list[NotChecked] = field(default_factory=lambda: [_ASSUMED])


def own_host(given: CompiledSide, op: Op) -> OwnHost:
    spec, info = given.spec, given.info
    if op.format != YUV:
        makes_gray = spec.color == "gray" and op.format != GRAY and op["csc_switch"]
        fed = spec.model_copy(update={"color": "rgb"}) if makes_gray else spec
        filler_at = None if op.format != XRGB or fed.color == "gray" else 0 if op["ax_swap_switch"] else 3
        return OwnHost(SpecPixels(fed, info, filler_at), op)
    camera, source = spec.source, op.extent("src_image_size")
    encoding = camera and Encoding.of(camera)
    if camera and (camera.padded.width, camera.padded.height) == source and camera.padded != spec.size:
        return OwnHost(_Frames(replace(info, form="the camera's frames")), op)
    # Resizing in YUV is no step of a spec. So the matrix is judged apart, and the pixels pass as they are.
    known = decoding_of(op, spec.color == "gray", _JPEG)
    encoding = encoding or (known[0] if known else _JPEG)
    origin = "The spec's `source` says so." if camera else "The spec has no `source`, so JPEG's is assumed."
    gaps = [_ASSUMED, NotChecked(Topic.COLOR, "What the host's resizing in YUV 4:2:0 does to fine colour.")]
    if not camera:
        gaps.append(
            NotChecked(Topic.COLOR, f"Whether the frames are {encoding}: state that in the spec's `source`.")
        )
    rest: dict[str, FieldValue] = {
        "input_format": GRAY if spec.color == "gray" else RGB,
        "csc_switch": False,
        "rbuv_swap_switch": output_color(op, encoding, spec.color) != spec.color,
    }
    findings = list(decoding_faults(op, encoding, spec.color, origin))
    return OwnHost(SpecPixels(spec, info), op.changed(rest), findings, gaps)


class SpecPixels(Side):
    """AIPP takes no floats, so `normalize_on` does not apply, and fractions are rounded."""

    def __init__(self, spec: Spec, info: SideInfo | None = None, filler_at: int | None = None) -> None:
        on_npu = spec.model_copy(update={"rknn": spec.rknn.model_copy(update={"normalize_on": "npu"})})
        self._side, self._filler_at = CompiledSide(on_npu, "deploy"), filler_at
        self._info = info or self._side.info

    def answer(self, image: InputImage) -> Output | Failure:
        result = self._side.answer(image)
        return self._bytes(result) if isinstance(result, Output) else result

    def _bytes(self, output: Output) -> Output:
        array = output.array
        if array.dtype != np.uint8:
            array = np.rint(array).clip(0, 255).astype(np.uint8)
        return Output(array if self._filler_at is None else np.insert(array, self._filler_at, 255, axis=3))


class _Frames(Side):
    """The camera's buffer goes straight to AIPP."""

    def __init__(self, info: SideInfo) -> None:
        self._info = info

    def answer(self, image: InputImage) -> Output | Failure:
        return Output(image.buffer()) if image.is_frame else Failure("it takes camera frames")
