"""Running the sides on the user's own photos."""

import heapq
from array import array
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import combinations

from preproc_guard.errors import ImageError
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import Holdout, ProbedSide
from preproc_guard.parallel import forked_map
from preproc_guard.pixels.images import exif_orientation, vet_image
from preproc_guard.probes.images import Photo
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import Failure

_KEPT = 5
_INVESTIGATED = 3

PhotoProgress = Callable[[int, int], None]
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
    """Photos with a turning tag, where the sides treat it differently."""
    skipped: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Compared:
    is_tagged: bool
    all_stats: list[DiffStats | None]


def run_photos(
    subjects: Sequence[ProbedSide],
    layers: FirstLayers,
    photos: Sequence[Photo],
    jobs: int = 1,
    progress: PhotoProgress | None = None,
) -> dict[tuple[str, str], PhotoResults]:
    pairs = list(combinations(subjects, 2))
    results = {(one.name, other.name): PhotoResults() for one, other in pairs}

    def compare(photo: Photo) -> _Compared | str:
        try:
            is_tagged = vet_image(photo.file) != "none"
            buffers = {subject: subject.run([photo])[0] for subject in subjects}
            for subject, result in buffers.items():
                if isinstance(result, Failure):
                    photo.pixels()  # If the file is at fault, say that instead.
                    return str(subject.failed(str(photo.file), result))
        except ImageError as error:
            return str(error)
        outputs = {subject: (subject, each) for subject, each in buffers.items() if isinstance(each, Buffer)}
        return _Compared(is_tagged, [layers.tally(outputs[one], outputs[other]) for one, other in pairs])

    can_fork = not layers.simulates and all(subject.side.info.can_fork for subject in subjects)
    failures: list[str] = []
    with closing(forked_map(compare, photos, jobs if can_fork else 1)) as outcomes:
        for done, (photo, outcome) in enumerate(zip(photos, outcomes, strict=True), 1):
            if isinstance(outcome, str):
                failures.append(outcome)
            else:
                for sides, result, tally in zip(pairs, results.values(), outcome.all_stats, strict=True):
                    _record(result, photo, tally, outcome.is_tagged, sides)
            if progress:
                progress(done, len(photos))
    if len(failures) == len(photos):
        raise ImageError(f"None of the {len(photos)} images worked. " * (len(photos) > 1) + failures[0])
    for result in results.values():
        result.skipped += failures
    return results


def _run(subject: ProbedSide, photo: Photo) -> Buffer:
    (result,) = subject.run([photo])
    if isinstance(result, Failure):
        raise subject.failed(str(photo.file), result)
    return result


def _record(
    result: PhotoResults,
    photo: Photo,
    tally: DiffStats | None,
    is_tagged: bool,
    sides: tuple[ProbedSide, ProbedSide],
) -> None:
    handling = [subject.applies_exif for subject in sides]
    turned_by_one = is_tagged and bool(handling[0]) != bool(handling[1])
    if turned_by_one and None in handling:
        result.skipped.append(f"{photo.file}: it has an EXIF turn, and one side does not read files.")
        return
    if turned_by_one:
        result.tagged.append((photo.file.name, tally))
    if tally is None:
        result.skipped.append(f"{photo.file}: the sides' outputs differ in shape.")
        return
    result.means.append(tally.mean)
    result.beyond_tolerance += tally.is_error
    result.total += tally
    result.worst = heapq.nlargest(_KEPT, [*result.worst, (photo, tally)], key=lambda each: each[1].mean)
    if tally.is_more_than_noise and not turned_by_one:
        candidates = [*result.suspects, (photo, tally)]
        result.suspects = heapq.nlargest(_INVESTIGATED, candidates, key=lambda each: each[1].mean)


def investigate(runner: ProbeRunner, subject: ProbedSide, photos: Sequence[Photo]) -> None:
    """Probe at each photo's own size, and keep the photo as one more image for the replay to reproduce."""
    sides = (runner.subjects[0], subject)
    for photo in photos:
        if len({bool(side.applies_exif) for side in sides}) > 1 and exif_orientation(photo.file) != "none":
            continue
        decoded = Photo(photo.file, turned=all(side.applies_exif for side in sides))
        height, width, _ = decoded.pixels().shape
        size = SourceSize(width, height)
        runner.visit(size)
        for side in sides:
            visit = side.results.get(size)
            if visit and all(holdout.image != decoded for holdout in visit.holdouts):
                host = side.host(_run(side, photo))
                if host.shape == visit.holdouts[0].host.shape:
                    visit.holdouts.append(Holdout(decoded, host))
