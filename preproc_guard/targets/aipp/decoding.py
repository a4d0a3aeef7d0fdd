"""How a frame encodes its colours, and whether AIPP's matrix decodes just that."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, get_args

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding
from preproc_guard.pixels.yuv import rgb_from_yuv
from preproc_guard.spec.camera import Camera, FrameFormat, Matrix, Range
from preproc_guard.spec.fields import Size
from preproc_guard.spec.model import Color
from preproc_guard.targets.aipp.config import Op
from preproc_guard.targets.aipp.fields import MATRIX, FieldValue, numbered, written
from preproc_guard.targets.aipp.stage import convert_colors, unpack_yuv

_ALIKE = 2.0
"""Grey levels between two roundings of one matrix."""
_ENCODERS_AGREE = 2.5
_OUTPUTS = {"rgb": np.eye(3), "bgr": np.eye(3)[::-1], "gray": np.outer((1, 0, 0), (0.299, 0.587, 0.114))}
_COLORS = np.array(list(product((0, 64, 128, 192, 255), repeat=3)), np.float64)
_CODES = {"format": "color-space.chroma-order", "matrix": "color-space.matrix", "range": "color-space.range"}
_WORDS = {"bt601": "BT.601", "bt709": "BT.709", "limited": "limited range", "full": "full range"}
_WORDS |= {"nv12": "NV12", "nv21": "NV21"}


class Encoding(NamedTuple):
    format: FrameFormat
    matrix: Matrix
    range: Range

    @classmethod
    def of(cls, camera: Camera) -> "Encoding":
        camera.refuse_unless_semi_planar("AIPP")
        return cls(camera.format, camera.matrix, camera.range)

    def __str__(self) -> str:
        return ", ".join(_WORDS[part] for part in self)

    def _camera(self) -> Camera:
        return Camera(size=Size(height=2, width=2), **self._asdict())

    def encode(self, rgb: Array) -> Array:
        """Unrounded, with the chroma in the order of its bytes."""
        affine = rgb_from_yuv(self._camera())
        yuv = (rgb - affine[:, 3]) @ np.linalg.inv(affine[:, :3]).T
        return np.asarray(yuv if self.format == "nv12" else yuv[..., [0, 2, 1]])

    def levels(self, luma: Array) -> Array:
        """The greys that these Y values stand for."""
        return (luma - 16.0) * (255 / 219) if self.range == "limited" else luma.astype(np.float64)

    def fields(self, color: Color) -> dict[str, FieldValue]:
        """Those that decode it."""
        matrix = np.rint(256 * _OUTPUTS[color] @ rgb_from_yuv(self._camera())[:, :3]).astype(int)
        bias = (16 if self.range == "limited" else 0, 128, 128)
        return {
            **dict(zip(MATRIX, matrix.ravel().tolist(), strict=True)),
            **dict(zip(numbered("input_bias"), bias, strict=True)),
            "csc_switch": True,
            "rbuv_swap_switch": self.format == "nv21",
        }


_ENCODINGS = [Encoding(*each) for each in product(*map(get_args, (FrameFormat, Matrix, Range)))]


class Packing(NamedTuple):
    """How a host writes its frames."""

    encoding: Encoding
    is_planar: bool
    """U and V lie in separate planes, as in I420."""
    swaps_red_and_blue: bool


def measure_packing(colors: Array, frames: Sequence[Array]) -> Packing | None:
    """From a host's frames of solid `colors`. None if no usual encoding gives them."""
    fits = {}
    for is_planar in (False, True):
        images = np.stack([unpack_yuv(frame, is_planar=is_planar)[::2, ::2] for frame in frames])
        picture = images[:, np.ptp(images[..., 0], axis=0) > 0]
        if not picture.size:
            return None
        sample = picture[:, :: max(picture.shape[1] // 499, 1)].astype(np.float64)
        for encoding, swaps in product(_ENCODINGS, (False, True)):
            wanted = encoding.encode(colors[:, ::-1] if swaps else colors)
            errors = np.abs(sample - wanted[:, None]).max(axis=(0, 2))
            fits[Packing(encoding, is_planar, swaps)] = float(np.quantile(errors, 0.7))
    best = min(fits, key=fits.__getitem__)
    return best if fits[best] <= _ENCODERS_AGREE else None


def decoding_of(op: Op, is_gray: bool, likely: Encoding = _ENCODINGS[0]) -> tuple[Encoding, Color] | None:
    """What its matrix takes a frame for, and the colours that it gives. None if it is no usual matrix."""
    colors: tuple[Color, ...] = ("gray",) if is_gray else ("rgb", "bgr")
    fitting = [each for each in product(_ENCODINGS, colors) if _errors(op, *each).max() <= _ALIKE]
    # Grey shows little of the chroma, so take the fewest faults that fit.
    return min(
        fitting, key=lambda each: sum(a != b for a, b in zip(each[0], likely, strict=True)), default=None
    )


def output_color(op: Op, given: Encoding, wanted: Color | None) -> Color:
    """What it gives, or was evidently meant to."""
    if known := decoding_of(op, wanted == "gray", given):
        return known[1]
    if wanted == "gray" or (wanted and not op["csc_switch"]):
        return wanted
    return "bgr" if _errors(op, given, "bgr").mean() < _errors(op, given, "rgb").mean() else "rgb"


def decoding_faults(op: Op, given: Encoding, wanted: Color | None, origin: str) -> Iterator[Finding]:
    """`origin` says how the frames' encoding is known."""
    color, known = output_color(op, given, wanted), decoding_of(op, wanted == "gray", given)
    if known and known[0] == given:
        return
    errors = _errors(op, given, color)
    evidence = f"{origin} Colours come out up to {errors.max():.0f} grey levels off."
    fix = written(given.fields(wanted or color))
    if known is None:
        code, observed, summary = (
            ("color-space.matrix", "another matrix or bias", "AIPP's matrix is none that decodes YUV.")
            if op["csc_switch"]
            else ("color-space.model", "csc_switch: false", "AIPP hands the model Y, U and V as they are.")
        )
        at = ("csc_switch", "input_format")
        yield op.finding(code, at, summary, str(given), observed, evidence, fix)
        return
    for part, ours, theirs in zip(Encoding._fields, given, known[0], strict=True):
        if ours != theirs:
            yield op.finding(
                _CODES[part],
                ("rbuv_swap_switch", "input_format") if part == "format" else (*MATRIX, "csc_switch"),
                f"AIPP decodes {_WORDS[ours]} frames as {_WORDS[theirs]}.",
                _WORDS[ours],
                _WORDS[theirs],
                evidence,
                fix,
            )


def _errors(op: Op, encoding: Encoding, color: Color) -> Array:
    """Against the right matrix, over the colours that such a frame can hold."""
    yuv, channels = encoding.encode(_COLORS), 1 if color == "gray" else 3
    given, right = (convert_colors(each, yuv, channels) for each in (op, op.changed(encoding.fields(color))))
    return np.asarray(np.abs(given.astype(np.float64) - right))
