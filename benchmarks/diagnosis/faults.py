"""The faults that can be planted in a deployment, and which of them may meet in one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

from .pipeline import Constants, Pipeline, uniform
from .recipes import IMAGENET
from .resizers import ALGORITHM_OF, ALGORITHMS

Variants = Iterator[tuple[str, dict[str, Any]]]


class Fault(NamedTuple):
    family: str
    name: str
    changes: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.family}/{self.name}"


def _channel_order(train: Pipeline, deploy: Pipeline) -> Variants:
    if train.depth == 1:
        yield "gray-from-swapped", {"channels": "gray-swapped"}
        return
    swapped = {"channels": train.channels[::-1]}
    yield "swapped", swapped
    host, npu = (stage.reversed() if stage else None for stage in (deploy.host, deploy.npu))
    yield "swapped-with-constants", {**swapped, "host": host, "npu": npu}
    yield "rolled", {"channels": train.channels[1:] + train.channels[0]}
    yield "gray-for-colour", {"channels": "gray-thrice"}


def _normalization(train: Pipeline, deploy: Pipeline) -> Variants:
    right, depth = train.host, train.depth
    assert right

    def in_place(constants: Constants) -> dict[str, Any]:
        return {"host": None, "npu": constants} if deploy.npu else {"host": constants, "npu": None}

    yield "missing", {"host": None, "npu": None}
    yield "only-divided", {"host": uniform(0, 255, depth), "npu": None}
    yield "double", {"host": right, "npu": right}
    if min(right.std) > 1:
        yield "constants-in-0-1", in_place(right.times(1 / 255))
        yield "divided-then-0-255", {"host": uniform(0, 255, depth), "npu": right}
    yield "imagenet-constants", in_place(Constants(IMAGENET.mean[:depth], IMAGENET.std[:depth]))
    yield "half-constants", in_place(uniform(127.5, 127.5, depth))
    yield "std-of-255", in_place(Constants(right.mean, (255,) * depth))
    yield "reversed-constants", in_place(right.reversed())


def _layout(train: Pipeline, deploy: Pipeline) -> Variants:
    if train.depth == 1:
        return  # one channel has the same bytes in either layout
    yield "nchw-declared-nhwc", {"arrange": "chw", "data_format": "nhwc"}
    yield "nhwc-declared-nchw", {"arrange": "hwc", "data_format": "nchw"}
    yield "reshaped-to-nchw", {"arrange": "hwc-reshaped", "data_format": "nchw"}
    yield "reshaped-to-nhwc", {"arrange": "chw-reshaped", "data_format": "nhwc"}


def _dtype(train: Pipeline, deploy: Pipeline) -> Variants:
    assert train.host
    yield "read-as-int8", {"arithmetic": "signed"}
    on_host = {} if deploy.npu is None else {"host": train.host, "npu": None}
    yield "subtracted-in-uint8", {"arithmetic": "unsigned", **on_host}
    if min(train.host.std) > 1:
        divided = {"host": uniform(0, 255, train.depth), "npu": train.host.times(1 / 255)}
        yield "divided-cut-to-uint8", {**divided, "cast": "uint8", "pad": deploy.pad or (128,) * 3}
        yield "normalised-cut-to-int8", {"host": train.host, "npu": None, "cast": "int8"}


def _geometry(train: Pipeline, deploy: Pipeline) -> Variants:
    if train.fit != "stretch":
        yield "stretched", {"fit": "stretch"}
        yield "other-anchor", {"centred": not train.centred}
    if train.fit != "letterbox":
        yield "letterboxed", {"fit": "letterbox"}
    if train.fit != "crop":
        yield "cropped", {"fit": "crop", "centred": True}
    if train.fit == "crop":
        side = train.width if train.shorter_side > train.width else train.width * 8 // 7
        yield "other-shorter-side", {"shorter_side": side}
    else:
        yield "other-size", {"width": train.width + 32, "height": train.height + 32}
    if train.fit == "letterbox":
        yield "never-enlarged", {"upscale": False}
    if train.width != train.height:
        yield "width-for-height", {"width": train.height, "height": train.width}


def _padding(train: Pipeline, deploy: Pipeline) -> Variants:
    if train.pads:
        yield "black", {"pad": (0, 0, 0)}
        yield "white", {"pad": (255, 255, 255)}
        yield "114", {"pad": (114, 114, 114)}
        yield "128", {"pad": (128, 128, 128)}
        yield "first-channel-only", {"pad": (114, 0, 0)}  # a bare number as OpenCV's Scalar


def _interpolation(train: Pipeline, deploy: Pipeline) -> Variants:
    for algorithm, implementations in ALGORITHMS.items():
        if algorithm != ALGORITHM_OF[train.resizer]:
            for name in implementations:
                yield name, {"resizer": name}


def _orientation(train: Pipeline, deploy: Pipeline) -> Variants:
    for turn in ("mirror", "upside-down", "half-turn", "quarter-turn", "transpose"):
        yield turn, {"turn": turn}
    if train.takes == deploy.takes == "path":
        for reader in ("pillow",) if train.reader == "opencv" else ("opencv", "pillow-exif"):
            yield "exif", {"reader": reader}


def _stride(train: Pipeline, deploy: Pipeline) -> Variants:
    for alignment in (16, 64):
        if train.width % alignment:
            yield f"padded-to-{alignment}-read-packed", {"stride": ("writer", alignment)}
            yield f"packed-read-padded-to-{alignment}", {"stride": ("reader", alignment)}


def _unexplained(train: Pipeline, deploy: Pipeline) -> Variants:
    for retouch in ("sharpen", "unsharp-mask", "gamma-0.8", "gamma-1.5"):
        yield retouch, {"retouch": retouch}
    for overwrite in ("stale-rows", "timestamp"):
        yield overwrite, {"overwrite": overwrite}


# Where two faults set one field, the later family wins.
FAMILIES = {
    "channel-order": _channel_order,
    "normalization": _normalization,
    "layout": _layout,
    "dtype": _dtype,
    "geometry": _geometry,
    "padding": _padding,
    "interpolation": _interpolation,
    "orientation": _orientation,
    "stride": _stride,
    "unexplained": _unexplained,
}


def variants(family: str, train: Pipeline, deploy: Pipeline) -> list[Fault]:
    return [Fault(family, name, changes) for name, changes in FAMILIES[family](train, deploy)]


def plant(deploy: Pipeline, faults: Iterable[Fault]) -> Pipeline:
    for fault in sorted(faults, key=lambda fault: list(FAMILIES).index(fault.family)):
        deploy = replace(deploy, **fault.changes)
    return deploy


def hides(fault: Fault, other: Fault) -> bool:
    if "-cut-to-" in fault.name:
        # Between two and five levels are left of 256: too little picture to show anything else.
        return True
    if fault.name in ("sharpen", "unsharp-mask") and other.family == "interpolation":
        # A kernel and a filter in a row are one filter. Only a moved grid is still evidence.
        return ALGORITHM_OF[other.name] not in ("align-corners", "asymmetric")
    if fault.family == "channel-order":
        # Under a swap, constants that match by colour are right.
        return other.name == "reversed-constants"
    if fault.name in ("quarter-turn", "transpose"):
        # The two together are the single fault of turning the picture after resizing it.
        return other.name == "width-for-height"
    return False


def can_meet(faults: Iterable[Fault]) -> bool:
    """Say whether every fault leaves the evidence of every other."""
    return not any(hides(fault, other) for fault, other in permutations(faults, 2))
