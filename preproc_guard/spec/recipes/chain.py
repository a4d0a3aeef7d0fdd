"""From a list of steps, in any library's order, to the one order that a spec has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from preproc_guard.errors import SpecError
from preproc_guard.spec.constants import shortest
from preproc_guard.spec.fields import Size
from preproc_guard.spec.model import Normalize, Spec
from preproc_guard.spec.recipes.imported import MEASURE_INSTEAD, ImportedRecipe, SizeNeededError
from preproc_guard.spec.resize import Arithmetic, Rounding

_Triple = tuple[float, ...]
# A share of the value: under 0.001 grey levels, and above what a scale of 0.00392157 for 1 / 255 leaves.
_SAME_CONSTANT = 1e-6


def _triple(values: Sequence[float]) -> _Triple:
    if len(values) not in (1, 3):
        raise SpecError(f"It has {len(values)} values where three channels need one or three.")
    return tuple(values) * (3 // len(values))


def _unspeakable(what: str) -> SpecError:
    return SpecError(f"{what}, which a spec cannot express. {MEASURE_INSTEAD}")


@dataclass
class StepChain:
    """Each method is one step. Values are kept in pixel units, in the current order of the channels."""

    wanted: Size | None
    """The model's size, for steps whose own follows the source."""
    color: Literal["rgb", "bgr"] = "rgb"
    exif: Literal["apply", "ignore"] = "apply"
    is_float: bool = False
    normalizes: bool = False
    notes: list[str] = field(default_factory=list)
    why_no_verdict: str | None = None
    _mean: _Triple = (0.0,) * 3
    _std: _Triple = (1.0,) * 3
    _pad: _Triple | None = None
    _resize: dict[str, Any] = field(default_factory=dict)
    _size: Size | None = None
    """Once it no longer follows the source."""
    _box: Size | None = None
    """What the picture was scaled to fit."""

    def rule_out_a_verdict(self, reason: str) -> None:
        self.notes.append(reason)
        self.why_no_verdict = reason

    def swap_channels(self) -> None:
        self.color = "bgr" if self.color == "rgb" else "rgb"
        self._mean, self._std = self._mean[::-1], self._std[::-1]
        self._pad = self._pad and self._pad[::-1]

    def normalize(self, mean: Sequence[float], std: Sequence[float], scale: float = 1) -> None:
        """`(x * scale - mean) / std`."""
        self._mean = self._as_pixels([value / scale for value in mean])
        self._std = tuple(old * new / scale for old, new in zip(self._std, _triple(std), strict=True))
        self.normalizes = self.is_float = True

    def stretch(self, size: Size, resampler: str) -> None:
        if self._pad and not self._resize and size.width == size.height:
            self._scale(resampler, fit="letterbox", order="fit-first", anchor="top-left")
        elif self._pad:
            raise _unspeakable("It pads, and then stretches")
        else:
            self._scale(resampler, fit="stretch")
        self._size = size

    def scale_shorter_side(self, side: int, resampler: str, rounding: Rounding, how: Arithmetic) -> None:
        if self._pad:
            raise _unspeakable("It pads, and then scales the shorter side")
        self._scale(resampler, fit="crop", shorter_side=side, size_rounding=rounding, arithmetic=how)

    def scale_to_fit(self, box: Size, resampler: str, rounding: Rounding) -> None:
        """The box turns with the picture: its long side limits the picture's long side."""
        if self._pad and box.width != box.height:
            raise _unspeakable("It pads to a square, and then scales to fit an oblong")
        if self._pad:
            self.stretch(box, resampler)
        else:
            self._scale(resampler, fit="letterbox", anchor="top-left", size_rounding=rounding)
            self._box = box

    def letterbox(self, size: Size, resampler: str, pad: Sequence[float], **rules: Any) -> None:
        if self._pad:
            raise _unspeakable("It pads twice")
        self._scale(resampler, fit="letterbox", **rules)
        self._size, self._pad = size, self._as_pixels(pad)

    def center_crop(self, size: Size, rounding: Rounding) -> None:
        if self._resize.get("fit") == "stretch" and self._size:
            scaled = self._size
            self._resize |= {} if scaled == size else {"fit": "crop", "scale_to": scaled}
        elif (side := self._resize.get("shorter_side")) and not self._size and not self._pad:
            scaled = Size(height=side, width=side)
        else:
            raise _unspeakable("It crops a picture that was not first scaled to cover the crop")
        if scaled.height < size.height or scaled.width < size.width:
            raise _unspeakable("Its crop is larger than the resized picture")
        if self._resize["fit"] == "crop":
            self._resize["offset_rounding"] = rounding
        self._size = size

    def pad_to(self, size: Size, value: Sequence[float]) -> None:
        """Like the other pads, at the right and the bottom."""
        if size == self._size:
            return
        box = self._box
        if self._size or not box or {box.width, box.height} != {size.width, size.height}:
            raise _unspeakable("It pads to another size than it scales to")
        self._start_pad(value)
        self._size = size
        if size.width != size.height:
            self.notes.append(
                "The library turns its target size with the picture. The spec always scales to fit "
                f"{size.width}x{size.height}, so the two differ for sources of the other orientation."
            )

    def pad_to_square(self, value: Sequence[float]) -> None:
        known = self._size or self._box
        if not self._resize and not self._pad:
            self._start_pad(value)
        elif known and known.width == known.height:
            self.pad_to(known, value)
        else:
            raise _unspeakable("It pads to a square that is not the size that it scales to")

    def pad_to_multiple(self, multiple: int, value: Sequence[float]) -> None:
        if multiple <= 1:
            return
        if self._size is None and self._resize:
            self._start_pad(value)
        elif self._size is None or self._size.width % multiple or self._size.height % multiple:
            raise _unspeakable(f"It pads a picture that it did not scale to fit to a multiple of {multiple}")

    def finish(self) -> ImportedRecipe:
        size = self._size or self._fixed_size()
        resize = self._resize | ({"pad_value": self._checked_pad()} if self._pad else {})
        fields = {"size": size, "color": self.color, "exif": self.exif, "resize": resize}
        spec = Spec.model_validate({"version": 1, **fields, "normalize": self._normalize()})
        return ImportedRecipe(spec, self.notes, why_no_verdict=self.why_no_verdict)

    def _scale(self, resampler: str, **resize: Any) -> None:
        if self._resize:
            raise _unspeakable("It resizes twice")
        if self.is_float and resampler not in ("opencv-linear", "opencv-area", "opencv-nearest"):
            raise _unspeakable(f"It resizes floats with {resampler}, and keeps what overshoots 0 to 255")
        if self.is_float:
            self.notes.append(
                "The library resizes floats, and the spec bytes: up to one grey level of difference."
            )
        self._resize = {**resize, "interpolation": resampler}

    def _as_pixels(self, values: Sequence[float]) -> _Triple:
        return tuple(v * s + m for v, s, m in zip(_triple(values), self._std, self._mean, strict=True))

    def _start_pad(self, value: Sequence[float]) -> None:
        pad = self._as_pixels(value)
        if self._pad not in (None, pad):
            raise _unspeakable("It pads with two values")
        self._pad = pad

    def _checked_pad(self) -> _Triple:
        pad = tuple(shortest(value, _SAME_CONSTANT) for value in self._pad or ())
        if not all(0 <= value <= 255 for value in pad):
            raise _unspeakable("It pads with a value outside the pixel range 0 to 255")
        return pad

    def _fixed_size(self) -> Size:
        box = self._box
        size = self.wanted or (box if box and box.width == box.height else None)
        if size is None:
            raise SizeNeededError("Its output's size varies with the image.")
        if not self._resize:
            if self._pad:
                raise _unspeakable("It pads and never resizes")
            self._resize = {"fit": "none"}
            self.notes.append(
                "The library does not resize, so the spec takes only sources of the model's size. "
                "For others, write the `resize` that you deploy with."
            )
            return size
        self._resize.pop("shorter_side", None)
        self._resize |= {"fit": "letterbox", "anchor": "top-left"}
        # Whole pixels keep the frames in uint8.
        self._pad = tuple(float(round(value)) for value in self._pad or self._mean)
        self.notes.append(
            f"The library's size follows the source. The spec scales each picture to fit "
            f"{size.width}x{size.height}, and pads it as a batch is padded. Validate the model at this size."
        )
        return size

    def _normalize(self) -> Normalize:
        """In the units that spell the constants most briefly, which are those that someone typed."""

        def spelled(unit: int) -> list[_Triple]:
            return [
                tuple(shortest(value / unit, abs(value) / unit * _SAME_CONSTANT) for value in values)
                for values in (self._mean, self._std)
            ]

        fractions, pixels = spelled(255), spelled(1)
        if len(str(fractions)) < len(str(pixels)):
            return Normalize(units="0-1", mean=fractions[0], std=fractions[1])
        return Normalize(units="0-255", mean=pixels[0], std=pixels[1])
