"""`channel-order`: which colour each channel holds."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.pair import Pair
from preproc_guard.identify.measure.pixel_transform import CHROMA, UNKNOWN_MIX
from preproc_guard.probes.patterns import HOLDOUT, draw


def find_channel_faults(pair: Pair) -> Iterator[Difference]:
    if not pair.transforms:
        return
    expected, observed = pair.transforms
    same_count = len(expected.names) == len(observed.names)
    if expected.names == observed.names or (same_count and UNKNOWN_MIX in expected.names + observed.names):
        return
    if "truncated" in (expected.cast, observed.cast) and not (expected.is_color and observed.is_color):
        return
    ours, theirs = (np.resize(transform.mix, (3, 3)) for transform in pair.transforms)
    scene = draw(HOLDOUT, 90, 70).reshape(-1, 3)
    sizes = [pair.stats_over_all(pixels @ (theirs - ours).T) for pixels in (scene, 255 * np.eye(3))]
    size = next((size for size in sizes if size.is_error), sizes[0] if same_count else None)
    if (CHROMA in expected.names) != (CHROMA in observed.names):
        yield kinds.ColorModel("color-space.model", size)
    elif sorted(expected.names) == sorted(observed.names):
        yield kinds.ChannelSwap("channel-order.swapped", size)
    else:
        is_gray = same_count or expected.is_color != observed.is_color
        code = "channel-order.gray" if is_gray else "channel-order.count"
        yield kinds.ChannelDifference(code, size, is_refused=not same_count)


def find_swaps_by_size(pair: Pair) -> Iterator[Difference]:
    """A swap that only some source sizes get, as when it sits inside `if shape != ...`."""
    effects = {
        size: pair.stats(ours.scene_replay - ours.scene_replay[:, :, ::-1])
        for size, (ours, theirs) in pair.shared_sizes.items()
        if ours.transform.names == theirs.transform.names[::-1] != theirs.transform.names
    }
    if effects:
        yield kinds.SwapAtSomeSizes("channel-order.swapped", effects)
