"""Hold each label to the definition of an error, by comparing tensors directly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .faults import Fault, plant
from .photos import tiled_photo, write_photo
from .pipeline import Pipeline
from .resizers import Array

# An error moves more than this share of the values by more than this many grey levels.
SHARE = 0.001
TOLERANCE = 2.0

# Upright, wide, smaller than most models, and a line of text.
_SOURCE_SIZES = ((333, 500), (1013, 571), (151, 97), (601, 37))


def grey_levels(train: Pipeline, difference: Array) -> Array:
    """Give the size of a difference between channels-last tensors, in grey levels."""
    assert train.host
    return np.asarray(np.abs(difference) * np.array(train.host.std, np.float32))


def _tensors(first: Pipeline, second: Pipeline, sideways: bool) -> Iterator[tuple[Array, Array]]:
    if sideways:
        with TemporaryDirectory() as folder:
            path = write_photo(Path(folder), sideways=True)
            pixels = first.pixels_of(path), second.pixels_of(path)
        yield first.tensor(pixels[0]), second.tensor(pixels[1])
    for size in _SOURCE_SIZES:
        yield first.tensor(tiled_photo(*size)), second.tensor(tiled_photo(*size))


def differs(train: Pipeline, deploy: Pipeline, *, sideways: bool = False) -> bool:
    """Say whether the deployment's tensor is in error on some photo."""
    return any(
        wanted.shape != got.shape or np.mean(grey_levels(train, wanted - got) > TOLERANCE) > SHARE
        for wanted, got in _tensors(train, deploy, sideways)
    )


def _leaves_a_trace(without: Pipeline, deploy: Pipeline, sideways: bool) -> bool:
    # In the deployment's own grey levels: normalising twice shrinks the other faults in the
    # tensor, but each is back at full size once that is fixed.
    level = np.ones(deploy.depth, np.float32)
    for stage in (deploy.host, deploy.npu):
        level = level / np.array(stage.std if stage else 1, np.float32)
    return any(
        before.shape != after.shape or np.mean(np.abs(before - after) > TOLERANCE * level) > SHARE
        for before, after in _tensors(without, deploy, sideways)
    )


def _pad_pixel(side: Pipeline) -> Array:
    return np.array(side.pad[: side.depth] if side.pad else side.host.mean if side.host else 0)


def pad_is_wrong(train: Pipeline, deploy: Pipeline) -> bool:
    """A pad is wrong where both sides have one, and it is another pixel once the normalisation is right."""
    if not (train.pads and deploy.pads):
        return False
    if deploy.pad is None and deploy.host and any(deploy.host.mean):
        deploy = replace(deploy, host=train.host)  # Its zeros follow the mean.
    return bool(np.abs(_pad_pixel(deploy) - _pad_pixel(train)).max() > TOLERANCE)


def is_evident(train: Pipeline, correct: Pipeline, faults: Sequence[Fault], fault: Fault) -> bool:
    """Say whether the fault is an error alone, and still shows among the others."""
    sideways = fault.name == "exif"
    if not differs(train, plant(correct, [fault]), sideways=sideways):
        return False
    without = plant(correct, [other for other in faults if other is not fault])
    return len(faults) == 1 or _leaves_a_trace(without, plant(correct, faults), sideways)


def labels_hold(train: Pipeline, correct: Pipeline, faults: Sequence[Fault]) -> bool:
    has_pad_fault = any(fault.family == "padding" for fault in faults)
    return pad_is_wrong(train, plant(correct, faults)) == has_pad_fault and all(
        is_evident(train, correct, faults, fault) for fault in faults
    )
