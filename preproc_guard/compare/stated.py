"""The sources that the user named. A fault that shows on them is an error, and one that cannot is not."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from preproc_guard.compare.differences import (
    Difference,
    ResizedByRga,
    StalePad,
    Unexplained,
    Unresized,
    WrongShape,
    on_scenes,
)
from preproc_guard.compare.geometry import gap_between
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.photo_run import PhotoResults
from preproc_guard.probes.probe import Probe


def find_wrong_shapes(
    pair: Pair, direct: Mapping[Probe, DiffStats], photos: PhotoResults
) -> Iterator[Difference]:
    expected, observed = pair.sides
    named = [(photo.file.name, ours, theirs) for photo, ours, theirs in photos.misshapen]
    if observed.resizes:
        # A grey or RGBA photo may take another path than the probes do.
        for image, ours, theirs in (
            named[:1] if expected.resizes and expected.sample.shape == observed.sample.shape else ()
        ):
            code = "geometry.size" if ours.channels == theirs.channels else "channel-order.count"
            yield WrongShape(code, is_refused=True, image=image, expected=ours, observed=theirs)
        return
    wanted = expected.shape if expected.resizes else observed.info.model_shape
    stated = [(f"a {size} source", wanted, each.shape) for size, each in observed.at_stated_sizes.items()]
    for image, _, theirs in [*stated, *named]:
        if wanted and theirs[:2] != wanted[:2]:
            yield Unresized("geometry.size", is_refused=True, image=image, expected=wanted, observed=theirs)
            return
    # Training may scale and crop even a source that has the model's size.
    base = next(iter(observed.results))
    known = expected.sizes.get(base)
    if expected.resizes and known and known.plan.resizes and (photos.means or base in pair.source_sizes):
        effect = on_scenes(direct, [base]).get(base)
        yield Unresized(
            "geometry.size",
            effect,
            image=f"a {base} source",
            expected=expected.shape,
            observed=observed.shape,
        )


def lower_faults_elsewhere(pair: Pair, direct: Mapping[Probe, DiffStats]) -> Pair:
    """The sizes of the photos that were looked into count as named too."""
    of_photos = [size for size, result in pair.observed.results.items() if len(result.holdouts) > 1]
    stated, shared = {*pair.source_sizes, *of_photos}, pair.shared_sizes
    if not pair.source_sizes or not stated <= shared.keys():
        return pair
    if not pair.has_other_canvas and any(
        a.scene.host.shape != b.scene.host.shape for a, b in map(shared.__getitem__, stated)
    ):
        return pair

    def is_elsewhere(found: Difference) -> bool:
        has_no_sizes = isinstance(found, Unexplained) and found.shown_by in ("solids", "photo")
        effects = None if has_no_sizes else found.by_size
        return effects is not None and not any(effects[size].is_error for size in stated & effects.keys())

    lowered = (
        replace(each, is_elsewhere=True) if each.is_error and is_elsewhere(each) else each
        for each in pair.differences
    )
    result = replace(pair, differences=tuple(lowered))
    by_rga = {size for each in pair.of(ResizedByRga) for size in each.by_size or ()}
    # With nothing left to account for it, a difference at a named size means that a fault does show there.
    differs = any(
        stats.is_more_than_noise
        for probe, stats in direct.items()
        if probe.size in stated - by_rga and gap_between(*shared[probe.size]) == "same"
    )
    return pair if differs and not result.errors and not pair.of(StalePad) else result
