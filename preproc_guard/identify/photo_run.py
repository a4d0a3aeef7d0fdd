"""Running the sides on the user's own photos."""

import heapq
from array import array
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import combinations

from preproc_guard.arrays import Shape
from preproc_guard.errors import ImageError
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import Holdout
from preproc_guard.parallel import forked_map
from preproc_guard.pixels.images import exif_orientation, vet_image
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import SourceSize
from preproc_guard.progress import doing
from preproc_guard.sides.base import Failure

_KEPT = 5
_INVESTIGATED = 3

"""Called with the photos done, and their number."""


@dataclass
class PhotoResults:
    """For one pair of sides."""

    means: "array[float]" = field(default_factory=lambda: array("f"))
    beyond_tolerance: int = 0
    total: DiffStats = field(default_factory=DiffStats)
    worst: list[tuple[Photo, DiffStats]] = field(default_factory=list)
    suspects: list[tuple[Photo, DiffStats]] = field(default_factory=list)
    """The worst of those that differ for some other reason than EXIF."""
    tagged: list[tuple[str, DiffStats | None]] = field(default_factory=list)
    """Photos with a tag that rotates them, where the sides treat it differently."""
    skipped: list[str] = field(default_factory=list)
    misshapen: list[tuple[Photo, Shape, Shape]] = field(default_factory=list)
    """Those of the skipped for which the sides' outputs have these two shapes."""
    refused: int = 0
    """How many of the skipped are sound files that a side gave nothing for."""


@dataclass(frozen=True)
class _Compared:
    is_tagged: bool
    all_stats: list[DiffStats | tuple[Shape, Shape]]


@dataclass(frozen=True)
class _Skipped:
    reason: str
    is_sound: bool


def run_photos(
    sides: Sequence[ProbedSide],
    layers: FirstLayers,
    photos: Sequence[Photo],
    jobs: int = 1,
) -> dict[tuple[str, str], PhotoResults]:
    pairs = list(combinations(sides, 2))
    results = {(one.name, other.name): PhotoResults() for one, other in pairs}

    def compare(photo: Photo) -> _Compared | _Skipped:
        try:
            is_tagged = vet_image(photo.file) != "none"
            buffers = {probed: probed.run([photo])[0] for probed in sides}
            for probed, result in buffers.items():
                if isinstance(result, Failure):
                    photo.pixels()  # If the file is at fault, say that instead.
                    return _Skipped(str(probed.failed(str(photo.file), result)), not result.is_absent)
        except ImageError as error:
            return _Skipped(str(error), False)
        outputs = {
            probed: (probed.known, each) for probed, each in buffers.items() if isinstance(each, Buffer)
        }
        return _Compared(is_tagged, [_stats(layers, outputs[one], outputs[other]) for one, other in pairs])

    can_fork = not layers.simulates and all(probed.side.info.can_fork for probed in sides)
    failures: list[_Skipped] = []
    with closing(forked_map(compare, photos, jobs if can_fork else 1)) as outcomes:
        for done, (photo, outcome) in enumerate(zip(photos, outcomes, strict=True), 1):
            if isinstance(outcome, _Skipped):
                failures.append(outcome)
            else:
                for pair, result, stats in zip(pairs, results.values(), outcome.all_stats, strict=True):
                    _record(result, photo, stats, outcome.is_tagged, pair)
            doing("Comparing your photos", f"{done} of {len(photos)}")
    if len(failures) == len(photos):
        raise ImageError(
            f"None of the {len(photos)} images worked. " * (len(photos) > 1) + failures[0].reason
        )
    for result in results.values():
        result.skipped += [each.reason for each in failures]
        result.refused = sum(each.is_sound for each in failures)
    return results


def _stats(
    layers: FirstLayers, one: tuple[Recovered, Buffer], other: tuple[Recovered, Buffer]
) -> DiffStats | tuple[Shape, Shape]:
    stats = layers.stats(one, other)
    if stats is None and one[0].varies_in_size and not other[0].varies_in_size:
        stats = layers.overlapping(one, other) if other[1].shape == other[0].sample.shape else None
    return stats or (one[1].shape, other[1].shape)


def _record(
    result: PhotoResults,
    photo: Photo,
    stats: DiffStats | tuple[Shape, Shape],
    is_tagged: bool,
    sides: tuple[ProbedSide, ProbedSide],
) -> None:
    handling = [probed.known.applies_exif for probed in sides]
    rotated_by_one = is_tagged and bool(handling[0]) != bool(handling[1])
    if rotated_by_one and None in handling:
        result.skipped.append(f"{photo.file}: it has an EXIF rotation, and one side does not read files.")
        return
    if rotated_by_one:
        result.tagged.append((photo.file.name, stats if isinstance(stats, DiffStats) else None))
    if not isinstance(stats, DiffStats):
        result.misshapen += [(photo, *stats)] * (not rotated_by_one)
        result.skipped.append(f"{photo.file}: the sides' outputs differ in shape.")
        return
    result.means.append(stats.mean)
    result.beyond_tolerance += stats.is_error
    result.total += stats
    result.worst = heapq.nlargest(_KEPT, [*result.worst, (photo, stats)], key=lambda each: each[1].mean)
    if stats.is_more_than_noise and not rotated_by_one:
        candidates = [*result.suspects, (photo, stats)]
        result.suspects = heapq.nlargest(_INVESTIGATED, candidates, key=lambda each: each[1].mean)


def repeat_photos(
    sides: Sequence[ProbedSide], layers: FirstLayers, suspects: Sequence[tuple[Photo, DiffStats]]
) -> None:
    """A photo that differed once, and now differs otherwise, shows a rare step."""
    for photo, before in suspects:
        now = _stats(layers, *((side.known, side.run_one(photo)) for side in sides))
        if isinstance(now, DiffStats) and abs(now.sum - before.sum) > before.sum / 100:
            # A spec is never the one, and nothing tells two other sides apart.
            next((side for side in sides[::-1] if not side.side.info.is_spec), sides[-1]).note_random(
                photo.name
            )


def investigate(runner: ProbeRunner, probed: ProbedSide, photos: Sequence[Photo]) -> None:
    """Probe at each photo's own size, and keep the photo as one more image for the replay to reproduce."""
    sides = (runner.sides[0], probed)
    rotates = {bool(side.known.applies_exif) for side in sides}
    for photo in photos:
        if len(rotates) > 1 and exif_orientation(photo.file) != "none":
            continue
        decoded = Photo(photo.file, rotated=all(rotates))
        runner.probe_size(size := SourceSize.of(decoded.pixels()))
        for side in sides:
            result = side.known.results.get(size)
            if result and all(holdout.image != decoded for holdout in result.holdouts):
                host = side.known.host(side.run_one(photo))
                if host.shape == result.holdouts[0].host.shape:
                    side.keep(replace(result, holdouts=(*result.holdouts, Holdout(decoded, host))))
