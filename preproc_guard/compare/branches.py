"""A channel swap that only some source sizes get, as when it sits inside `if shape != ...`."""

from collections.abc import Collection
from dataclasses import replace

from preproc_guard.compare.channels import color_words
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify.geometry import Profile, RecoveredSize
from preproc_guard.probes.probe import SourceSize

_SPARSE = (slice(None, None, 4), slice(None, None, 4))


def with_swapped_sizes(profile: Profile, suspects: Collection[SourceSize]) -> Profile:
    """The solid probes have one size, so at the others only the scene shows the channel order."""
    sizes = {key: _as_measured(size) if key in suspects else size for key, size in profile.sizes.items()}
    return replace(profile, sizes=sizes)


def _as_measured(size: RecoveredSize) -> RecoveredSize:
    transform = size.transform
    if sorted(transform.names) != ["B", "G", "R"] or size.sampling.certainty != "exact":
        return size
    inside = size.picture_mask(inset=2)[_SPARSE]
    levels = transform.image_levels(size.upright(size.visit.holdouts[0].host)[_SPARSE])[inside]
    replayed = size.scene_replay[_SPARSE][inside]
    as_usual, swapped = (
        DiffStats.of(levels - each, ROUNDING_NOISE) for each in (replayed, replayed[:, ::-1])
    )
    if swapped.is_error or not as_usual.is_error:
        return size
    return replace(size, transform=replace(transform, mix=transform.mix[::-1], names=transform.names[::-1]))


def find_swaps_by_size(pair: Pair) -> None:
    if pair.has("channel-order") or pair.has("color-space"):
        return
    swapped = {
        observed.visit.size: (expected, observed)
        for expected, observed in pair.shared_sizes()
        if expected.transform.names != observed.transform.names
        and expected.transform.names == observed.transform.names[::-1]
    }
    if not swapped:
        return
    wanted, given = (color_words(size.transform) for size in next(iter(swapped.values())))
    pair.add(
        "channel-order.swapped",
        f"At some source sizes {pair.subject.noun} feeds {given}, but {pair.reference.noun} uses {wanted}.",
        expected=wanted,
        observed=f"{given} for sources of {', '.join(map(str, swapped))}",
        evidence="The scene's colours are exchanged there, and right at the other sizes.",
        fix="Convert the colours for every image, outside the branch that decides whether to resize.",
        effects={
            size: pair.tally(expected.scene_replay - expected.scene_replay[:, :, ::-1])
            for size, (expected, _) in swapped.items()
        },
    )
