"""Finding out whether a buffer holds its pixels in another order than its shape says, and undoing that."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from preproc_guard.arrays import Array, Shape, is_aligned
from preproc_guard.identify import tolerances

_log = logging.getLogger(__name__)
_ROW_PAIRS = 24
# In a wider input, an empty half is more likely a picture of the wrong height.
_SMALL_ALIGNMENTS = (32, 64)


@dataclass(frozen=True)
class Reshaped:
    """A reshape stood where a transpose was meant."""

    holds_planes: bool

    def undo(self, image: Array) -> Array:
        height, width, channels = image.shape
        if self.holds_planes:
            return image.reshape(channels, height, width).transpose(1, 2, 0)
        return image.transpose(2, 0, 1).reshape(height, width, channels)


@dataclass(frozen=True)
class Restrided:
    """Rows were written `written` values apart and are read `read` apart. Each holds `row` values."""

    written: int
    read: int
    row: int
    planar: bool

    def undo(self, image: Array) -> Array:
        """Values that the reader never saw come back as NaN."""
        height, width, channels = image.shape
        seen = image.transpose(2, 0, 1).reshape(-1, width) if self.planar else image.reshape(height, -1)
        rows = len(seen)
        memory = np.full(rows * max(self.written, self.read), np.nan, np.float32)
        memory[: rows * self.read].reshape(rows, -1)[:, : seen.shape[1]] = seen
        packed = memory[: rows * self.written].reshape(rows, -1)[:, : self.row]
        if self.planar:
            return packed.reshape(channels, height, -1).transpose(1, 2, 0)
        return packed.reshape(height, -1, channels)


@dataclass(frozen=True)
class PaddedRows:
    """The array is wider than the picture, which fills its first `width` columns."""

    width: int

    def undo(self, image: Array) -> Array:
        return image[:, : self.width]


@dataclass(frozen=True)
class Refolded:
    """The picture was made with its width and height exchanged, and then forced into the right shape."""

    def undo(self, image: Array) -> Array:
        height, width, channels = image.shape
        return image.reshape(width, height, channels)


@dataclass(frozen=True)
class MisappliedConstants:
    """The values are in order, but each got the constants of the channel that the other layout has there."""

    holds_planes: bool
    black: tuple[float, ...]
    white: tuple[float, ...]

    @staticmethod
    def channels_taken(shape: tuple[int, ...], holds_planes: bool) -> Array:
        """Whose constants each value got."""
        height, width, channels = shape
        places = np.arange(height * width * channels)
        if holds_planes:
            return (places % channels).reshape(channels, height, width).transpose(1, 2, 0)
        return (places // (height * width)).reshape(shape)

    def undo(self, image: Array) -> Array:
        black, rise = np.array(self.black), np.subtract(self.white, self.black)
        taken = self.channels_taken(image.shape, self.holds_planes)
        return np.asarray((image - black[taken]) / rise[taken] * rise + black, np.float32)


Rearrangement = Reshaped | Restrided | PaddedRows | Refolded | MisappliedConstants


def rearrange(image: Array, steps: Sequence[Rearrangement]) -> Array:
    for step in steps:
        image = step.undo(image)
    return image


def find_arrangement(
    smooth: Sequence[Array], textured: Array, model: Shape | None, others: Sequence[Array] = ()
) -> tuple[Rearrangement, ...]:
    """The steps that clearly make the smooth probes smooth again, if any. Those are two ramps, and red.

    `others` are for sources of other shapes, which tell unused columns from pad.
    """
    if all(np.array_equal(textured, image) for image in smooth):
        return ()  # No picture arrives, so nothing shows an order.
    if spaced := _spaced_rows([*smooth, textured, *others]):
        return spaced
    reshapes: list[tuple[Rearrangement, ...]] = [()]
    if textured.shape[2] > 1:
        reshapes += [(Reshaped(holds_planes=True),), (Reshaped(holds_planes=False),)]
    candidates = list(reshapes)
    # Where only a few levels survive, most probes are flat in any order, and only the scene can tell.
    is_refolded = roughness(Refolded().undo(textured)) < roughness(textured)
    if textured.shape[0] != textured.shape[1] and is_refolded and _has_levels(textured):
        candidates.append((Refolded(),))
    for reshape in reshapes:
        for stride in _strides(rearrange(textured, reshape), model):
            if any(_has_another_shear(rearrange(other, reshape), stride, model) for other in others):
                continue
            candidates.append((*reshape, stride))
            if not reshape:
                candidates += [(stride, *after) for after in reshapes[1:]]
    # Each probe counts by its own contrast: once uint8 has wrapped, red is one level from black.
    spans = [
        float(np.ptp(np.nan_to_num(image[::3, ::3], posinf=0, neginf=0).astype(np.float32)))
        for image in smooth
    ]
    weights = [1 / max(span, max(spans) / 256, 1e-12) for span in spans]
    totals = {
        steps: sum(
            each * roughness(rearrange(image, steps)) for each, image in zip(weights, smooth, strict=True)
        )
        for steps in candidates
    }
    # Each further step must pay for itself.
    cost = {
        steps: (value + 1e-9) / tolerances.SMOOTHER_BY ** sum(map(_oddity, steps))
        for steps, value in totals.items()
    }
    best = min(cost, key=cost.__getitem__)
    # Wrapped values can make the ramps rough in any order. Red is still one colour in the right one alone.
    best = best or next((steps for steps in reshapes if _is_one_colour(rearrange(smooth[-1], steps))), ())
    _log.debug("The smoothest order of pixels is kept, of %s", cost)
    if any(isinstance(step, Restrided) for step in best):
        # Planes that slid apart are each as smooth as before.
        kinds = list(map(type, best))
        rivals = [steps for steps in cost if list(map(type, steps)) == kinds and cost[steps] < cost[()]]
        best = min(rivals, key=lambda steps: _fringing(*(rearrange(ramp, steps) for ramp in smooth[:2])))
    images = [rearrange(image, best) for image in (*smooth, textured, *others)]
    return (*best, *(_padding(images, model) or _skipped_rows(images)))


def _is_one_colour(image: Array) -> bool:
    return all((row == image[0, 0]).all() for row in image)


def _oddity(step: Rearrangement) -> int:
    """Buffers are aligned, so any other stride needs more evidence."""
    if not isinstance(step, Restrided):
        return 1
    pitch = max(step.written, step.read)
    return 1 if any(is_aligned(pitch / unit, step.row // unit) for unit in (1, 3)) else 2


def find_misapplied_constants(
    black: Array, grey: Array, white: Array, smooth: Sequence[Array], rival: Sequence[Rearrangement]
) -> MisappliedConstants | None:
    """On greys it looks just like a reshape, so it must also leave the smooth probes as smooth as `rival`."""
    picture = black != white
    if black.shape[2] < 2 or black.dtype.kind != "f" or not picture.any(axis=(0, 1)).all():
        return None
    planes = (
        (image[:, :, at], picture[:, :, at]) for image in (black, white) for at in range(black.shape[2])
    )
    if not any(np.ptp(plane[inside]) for plane, inside in planes):
        return None  # Each channel has constants of its own.
    if ((grey - black) * (white - grey) < 0).any():
        return None  # The values wrap, so no constants describe them.
    for holds_planes in (True, False):
        taken = MisappliedConstants.channels_taken(black.shape, holds_planes)
        parts = [picture & (taken == channel) for channel in range(black.shape[2])]
        ends = [[image[part] for part in parts] for image in (black, white)]
        if any(not each.size or np.ptp(each) for values in ends for each in values):
            continue
        darkest, brightest = (tuple(float(each[0]) for each in values) for values in ends)
        step = MisappliedConstants(holds_planes, darkest, brightest)
        ours, theirs = (
            sum(roughness(rearrange(each, steps)) for each in smooth) for steps in ([step], rival)
        )
        if len(set(zip(darkest, brightest, strict=True))) > 1 and ours * tolerances.SMOOTHER_BY <= theirs:
            return step
    return None


def roughness(image: Array) -> float:
    """The mean step between neighbours, along a sample of rows and of columns."""
    rows = image[:: max(len(image) // 32, 1)].astype(np.float32)
    columns = image[:, :: max(image.shape[1] // 32, 1) | 1].astype(np.float32)
    steps = (np.abs(np.diff(rows, axis=1)), np.abs(np.diff(columns, axis=0)))
    known = [step[np.isfinite(step)] for step in steps]
    return float(sum(step.mean() for step in known if step.size))


def _fringing(first: Array, second: Array) -> float:
    """How far the outer channels disagree about the change from one grey probe to another."""
    change = first[::3, ::3].astype(np.float32) - second[::3, ::3]
    change = change[np.isfinite(change).all(axis=2) & change.any(axis=2)]
    if not change.size:
        return np.inf
    change /= np.maximum(np.median(np.abs(change), axis=0), 1e-12)
    return float(np.median(np.abs(change[:, 0] - change[:, -1])))


def _strides(image: Array, model: Shape | None) -> list[Restrided]:
    _, width, channels = image.shape
    found = []
    for planar in (False, True) if channels > 1 else (False,):
        per_pixel = 1 if planar else channels
        row = width * per_pixel
        drift = _drift(image[:, :, :1] if planar else image)
        if drift == 0:
            continue
        # A drift of over half a row shows as a small one the other way. Only one of them is an alignment.
        around = drift - row if drift > 0 else drift + row
        aligned = [each for each in (drift, around) if is_aligned(width + abs(each) / per_pixel, width)]
        drift = next(iter(aligned), drift) if not model or model.width == width else drift
        if model and model.width != width and row - drift == model.width * per_pixel and drift > 0:
            found.append(Restrided(row - drift, row, row - drift, planar))
        else:
            found.append(Restrided(row + max(-drift, 0), row + max(drift, 0), row, planar))
    return found


def _has_another_shear(image: Array, stride: Restrided, model: Shape | None) -> bool:
    """The buffer's stride is the same for every source. A shear that follows the source was made before."""
    rivals = [image, *(each.undo(image) for each in _strides(image, model) if each.planar == stride.planar)]
    return min(map(roughness, rivals)) < tolerances.SMOOTHER_BY * roughness(stride.undo(image))


def _drift(image: Array) -> int:
    """How many values further along each row's texture starts than the row above's."""
    height, width, channels = image.shape
    if height < 2 or width < 8:
        return 0
    rows = np.linspace(0, height - 2, _ROW_PAIRS).astype(int)
    spectra = []
    for sample in (image[rows], image[rows + 1]):
        texture = np.nan_to_num(np.diff(sample.astype(np.float32), axis=1), posinf=0, neginf=0)
        length = cv2.getOptimalDFTSize(2 * width * channels)
        spectra.append(np.fft.rfft(np.sign(texture).reshape(len(rows), -1), length))
    correlation = np.fft.irfft((spectra[0] * spectra[1].conj()).sum(axis=0), length)
    peak = int(correlation.argmax())
    return peak if peak < length // 2 else peak - length


def _padding(images: Sequence[Array], model: Shape | None) -> tuple[Rearrangement, ...]:
    height, width, _ = images[0].shape
    if model is None or height != model.height or not is_aligned(width, model.width):
        return ()
    spare = [image[:, model.width :] for image in images]
    is_unused = all(np.array_equal(spare[0], other, equal_nan=True) for other in spare[1:])
    return (PaddedRows(model.width),) if is_unused else ()


def _skipped_rows(images: Sequence[Array]) -> tuple[Rearrangement, ...]:
    """A stride of several whole rows shears nothing. The picture ends early, and cleared memory follows."""
    height, width, channels = images[0].shape
    used = np.flatnonzero(np.any([image.any(axis=(1, 2)) for image in images], axis=0))
    for pitch in _SMALL_ALIGNMENTS:
        if pitch > width and pitch % width == 0 and used.size and used[-1] + 1 == -(-height * width // pitch):
            return (Restrided(width * channels, pitch * channels, width * channels, planar=False),)
    return ()


def _spaced_rows(images: Sequence[Array]) -> tuple[Rearrangement, ...]:
    """Rows that were written several whole rows apart: cleared ones lie between them."""
    height, width, channels = images[0].shape
    used = np.flatnonzero(np.any([image.any(axis=(1, 2)) for image in images], axis=0))
    for pitch in _SMALL_ALIGNMENTS:
        if (
            pitch > width
            and pitch % width == 0
            and np.array_equal(used, np.arange(0, height, pitch // width))
        ):
            return (Restrided(pitch * channels, width * channels, width * channels, planar=False),)
    return ()


def _has_levels(scene: Array) -> bool:
    """Pixels that were divided by 255 and cut to integers keep only two."""
    return len(np.unique(scene[::3, ::3])) > 2
