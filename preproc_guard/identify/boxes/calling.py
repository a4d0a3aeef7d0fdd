"""Calling a function of (image, boxes), and finding out how it wants to be called."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import SideError
from preproc_guard.identify.boxes.recipe import BoxFormat
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import Failure, Takes
from preproc_guard.sides.running import as_side_errors
from preproc_guard.worker.errors import NoAnswerError, RaisedError
from preproc_guard.worker.functions.client import FunctionWorker
from preproc_guard.worker.functions.crops import BoxForm, ImageForm, all_forms

# Sound boxes in every order, as shares of the image.
_TRIAL_BOXES = np.array([[0.25, 0.25, 0.375, 0.375], [0.3125, 0.3125, 0.5, 0.5]])
_CORNER = 3
_TINY = 16
_MOST_REASONS = 6


@dataclass
class Caller:
    worker: FunctionWorker
    image_form: ImageForm
    box_form: BoxForm
    feeds_bgr: bool = False
    white: float = 255.0
    """What a white pixel is fed as."""
    swaps_layout: bool = False
    """Its crops are channels-first although their last axis has as many values as there are channels."""

    def __call__(self, image: Array, boxes: Array) -> list[Array | Failure]:
        """One HxWxC crop per box. A box that fails does not take the others with it."""
        if not self.box_form.one_per_call:
            crops = self.attempt(image, boxes)
            if not isinstance(crops, Failure):
                return list(crops)
        answers = (self.attempt(image, box[None]) for box in boxes)
        return [each if isinstance(each, Failure) else each[0] for each in answers]

    def attempt(self, image: Array, boxes: Array) -> list[Array] | Failure:
        pixels = image[:, :, ::-1] if self.feeds_bgr else image
        try:
            with as_side_errors():
                return self._three_channels(pixels, boxes)
        except NoAnswerError as error:
            return Failure(str(error), isinstance(error, RaisedError))

    def _three_channels(self, pixels: Array, boxes: Array) -> list[Array]:
        """A feature map of any depth is made to stand for an RGB image."""
        count = self.image_form.channels
        if count < 3:
            runs = [self._call(np.roll(pixels, -shift, axis=2), boxes) for shift in range(0, 3, count)]
            return [np.dstack(parts)[:, :, :3] for parts in zip(*runs, strict=True)]
        return [_folded(crop) if crop.shape[2] > 3 else crop for crop in self._call(pixels, boxes)]

    def _call(self, pixels: Array, boxes: Array) -> list[Array]:
        crops = self.worker.crop((self.image_form, self.box_form), self.white, pixels, boxes)
        return [crop.transpose(1, 2, 0) for crop in crops] if self.swaps_layout else crops


def _folded(crop: Array) -> Array:
    """Each of three channels was fed several times. Its strangest copy stands for it, so none goes unseen."""
    planes = []
    for channel in range(3):
        copies = crop[:, :, channel::3]
        strangest = np.abs(copies - copies[:, :, :1].astype(np.float32)).argmax(axis=2)
        planes.append(np.take_along_axis(copies, strangest[:, :, None], axis=2))
    return np.dstack(planes)


@dataclass(frozen=True)
class Trial:
    caller: Caller
    units: BoxFormat
    """Boxes in these units reach into the image. Its order is not known yet."""
    crop: Array
    """One of its answers."""
    is_random: bool
    is_tiny: bool = False
    """The boxes were so small that a side which clamps normalised ones answers too."""


def working_calls(
    worker: FunctionWorker, takes: Takes | None, size: probes.WidthHeight, expects_normalized: bool
) -> Iterator[Trial]:
    """Each way of calling under which the crops come from the image. Raises SideError if there is none."""
    image = probes.scene(size)
    changed = 255 - image
    changed[:_CORNER, :_CORNER] = image[:_CORNER, :_CORNER]
    side = min(size)
    # Small numbers come first: a function that multiplies pixels by the image's size may allocate gigabytes.
    ladder = [
        (BoxFormat("xyxy", "normalized"), 1),
        (BoxFormat("xyxy"), side),
        (BoxFormat("xyxy", factor=1 / 16), 16 * side),
    ]
    if not expects_normalized:
        ladder.insert(0, (BoxFormat("xyxy"), _TINY))
    reasons: dict[Failure, str] = {}
    has_worked = takes_batches = False
    for image_form, box_form in all_forms(takes, worker.facts["has_torch"]):
        # A function that takes a batch is judged on batches, even if it gets single boxes right.
        if takes_batches and box_form.one_per_call:
            continue
        for units, reach in ladder:
            if box_form.whole and reach == 1:
                continue
            caller = Caller(worker, image_form, box_form, feeds_bgr=takes == "bgr")
            found = _try(caller, units, image, changed, _TRIAL_BOXES * reach)
            if isinstance(found, Trial):
                has_worked = True
                takes_batches |= not box_form.one_per_call
                yield replace(found, is_tiny=reach == _TINY)
                if reach != _TINY:
                    break
            elif reach == side and (box_form.shape in ("(N, 4)", "tuple") or not found.has_raised):
                reasons.setdefault(found, f"given {image_form} and {box_form}")
    if not has_worked:
        # Having returned at all says more than an exception from a form that it never wanted.
        telling = sorted(reasons, key=lambda each: each.has_raised)[:_MOST_REASONS]
        raise SideError(
            "\n".join(
                ["No way of calling it works:", *(f"{reasons[each]}, it {each.reason}" for each in telling)]
            )
        )


def _try(caller: Caller, units: BoxFormat, image: Array, changed: Array, boxes: Array) -> Trial | Failure:
    runs: list[Array] = []
    for pixels in (image, changed, image):
        crops = caller.attempt(pixels, boxes)
        if isinstance(crops, Failure):
            return crops
        if len({crop.shape for crop in (*crops, *(run[0] for run in runs))}) > 1:
            return Failure("returned crops of different sizes. Include the resize in the function")
        runs.append(np.stack(crops))
    first, other, again = runs
    is_random = not np.allclose(first, again, rtol=1e-4, atol=1e-4, equal_nan=True)
    if not is_random and np.allclose(first, other, rtol=1e-6, atol=1e-6, equal_nan=True):
        return Failure("returned crops that do not depend on the image")
    if first.shape[1] == first.shape[3] == caller.image_form.channels:
        # The shape cannot tell. A solid colour differs only from channel to channel.
        solid = caller.attempt(probes.solid((200, 120, 40), SourceSize.of(image)), boxes)
        if not isinstance(solid, Failure):
            caller.swaps_layout = bool(solid[0].std(axis=0).mean() > solid[0].std(axis=2).mean())
    return Trial(caller, units, first[0].transpose(1, 2, 0) if caller.swaps_layout else first[0], is_random)
