"""Faults that change values or their order. They are applied to the training side's real output."""

from collections.abc import Callable, Iterator

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import OtherConstants, TypeDifference
from preproc_guard.compare.normalization import closest_pairing
from preproc_guard.compare.pair import Pair
from preproc_guard.identify.measure.arrangement import PaddedRows, Rearrangement, Reshaped
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.impact.scene import NoFigureError
from preproc_guard.probes.patterns import GREY_LEVELS, GREYS

Change = Callable[[Array], Array]
"""From the training side's grey levels to the first layer's tensor."""

_GREYS = np.array(GREY_LEVELS, np.float64)[:, None]
_CAST_WITHIN = 1.5


def normalized(pair: Pair, levels: Array) -> Array:
    gain, offset = pair.expected.gain_and_offset
    return np.asarray(levels * gain + offset, np.float32)


def channel_fault(pair: Pair) -> Change:
    ours, theirs = _transforms(pair)
    remix = theirs.mix @ np.linalg.pinv(ours.mix)
    if not np.allclose(remix @ ours.mix, theirs.mix, atol=1e-6):
        raise NoFigureError("training's output lacks the colours that deployment mixes")
    if pair.of(OtherConstants, TypeDifference):
        return lambda levels: normalized(pair, levels @ remix.T)
    # Constants that moved with their colours are part of the swap.
    gain, offset = pair.observed.gain_and_offset
    return lambda levels: levels @ remix.T * gain + offset


def normalization_fault(pair: Pair) -> Change:
    (true_mean, true_std), (mean, std) = pair.expected.constants, pair.observed.constants
    ours, theirs = closest_pairing(pair)
    true_mean[ours], true_std[ours] = mean[theirs], std[theirs]
    return lambda levels: (levels - true_mean) / true_std


def cast_fault(pair: Pair) -> Change:
    """The first way of casting that gives the side's own answers to the grey probes."""
    ours, transform = _transforms(pair)
    if len(ours.gain) != len(transform.gain) or not transform.gain.all():
        raise NoFigureError("the sides' channels do not correspond")
    if transform.cast is None:
        return lambda levels: normalized(pair, levels - 128)
    answers = np.array([pair.observed.responses[name] for name in GREYS])
    if transform.cast == "truncated":
        for cut in _truncations(pair):
            if np.array_equal(cut(_GREYS * np.ones_like(transform.gain)), answers):
                return lambda levels: pair.observed.first_layer(cut(levels))
    else:
        for damage in _overflows(transform):
            if np.abs(damage(_GREYS) - (answers - transform.offset) / transform.gain).max() <= _CAST_WITHIN:
                return lambda levels: normalized(pair, damage(np.rint(levels)))
    raise NoFigureError("no known cast gives the side's answers to the grey probes")


def arrangement_fault(pair: Pair, step: Rearrangement) -> Change:
    alike = [each for each in pair.observed.steps if isinstance(each, Reshaped) == isinstance(step, Reshaped)]
    if len(alike) != 1 or pair.observed.shape != pair.expected.shape:
        raise NoFigureError("the deployed buffer has another size than training's")
    written = pair.observed.sample.shape
    if _transforms(pair)[1].is_raw:
        return lambda levels: normalized(pair, _scrambled(levels, step, written))
    return lambda levels: _scrambled(normalized(pair, levels), step, written)


def _scrambled(picture: Array, step: Rearrangement, written: tuple[int, int, int]) -> Array:
    """What is read of a picture that was written as the step says. Bytes between its rows are zero."""
    shape = written if isinstance(step, PaddedRows) else picture.shape
    memory = np.zeros(int(np.prod(shape)), np.float32)
    places = step.undo(np.arange(memory.size).reshape(shape))
    if places.shape != picture.shape:
        raise NoFigureError("the deployed buffer has another size than training's")
    is_read = np.isfinite(places)
    memory[places[is_read].astype(int)] = picture[is_read]
    return memory[: picture.size].reshape(picture.shape)


def _overflows(transform: PixelTransform) -> Iterator[Change]:
    """In grey levels, before and after."""
    shift = transform.offset / transform.gain
    if transform.cast == "clipped":
        low, high = ((limit - transform.offset) / transform.gain for limit in transform.limits)
        yield lambda levels: np.clip(levels, low, high)
        return

    def wrapping_from(least: Array) -> Change:
        return lambda levels: (levels - least) % 256 + least

    for least in (np.full_like(shift, -128), -shift, -shift - 128):
        yield wrapping_from(np.rint(least))


def _truncations(pair: Pair) -> Iterator[Change]:
    """From grey levels to the host's integers."""

    def scaled(levels: Array) -> Array:
        return np.asarray(np.trunc(np.rint(levels) / 255))

    def signed(levels: Array) -> Array:
        return np.trunc(normalized(pair, levels).round(4))

    yield from (scaled, signed, lambda levels: signed(levels) % 256)


def _transforms(pair: Pair) -> tuple[PixelTransform, PixelTransform]:
    assert pair.transforms
    return pair.transforms
