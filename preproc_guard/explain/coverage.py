"""Saying what a check covered, what it did not, and what it cannot decide."""

from collections.abc import Iterator, Sequence

from preproc_guard.compare.comparing import Comparison
from preproc_guard.compare.differences import PictureDifference
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.collector import Assumed, Checked, Entry, NotChecked, Topic, Undecided
from preproc_guard.identify import tolerances
from preproc_guard.identify.photo_run import PhotoResults
from preproc_guard.identify.photos_only.preparing import PhotosOnly
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.yuv import FrameReading
from preproc_guard.probes.frames import size_of
from preproc_guard.probes.probe import BASE_SIZE, SourceSize
from preproc_guard.spec.constants import numbers
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.words import counted, either, some


def checked(pairs: Sequence[Pair]) -> Iterator[Checked]:
    if not pairs:
        return
    sides = [side for pair in pairs for side in pair.sides]
    yield Checked("layout, type and stride")
    if all(side.transform for side in sides):
        if not any(map(_color_is_undecided, sides)):
            yield Checked("channel order")
        if not any(side.npu.assumed and not side.npu.does_nothing for side in sides):
            yield Checked("normalization")
    sizes = min(len(pair.shared_sizes) for pair in pairs)
    if sizes and all(pair.both_resize for pair in pairs):
        yield Checked(f"geometry, interpolation, padding and orientation at {counted(sizes, 'source size')}")
    if all(side.applies_exif is not None for side in sides):
        yield Checked("EXIF handling")


def of_side(side: Recovered) -> Iterator[Entry]:
    noun = side.noun
    if side.is_random:
        yield NotChecked(Topic.EVERYTHING, f"Everything: {noun} is random.")
        yield Undecided(
            Topic.SEQUENCE,
            f"{noun.capitalize()} answered the same image differently twice, "
            "so it may be augmenting. Check the validation transform, without random steps."
            + " In C, it may also read memory that it never wrote."
            * (side.info.language == "c"),
        )
        return
    if side.npu.assumed:
        npu = side.npu.for_channels(side.sample.shape.channels)
        later = f"The normalisation that follows {noun}'s raw pixels"
        what = "The NPU's mean and std" if side.feeds_npu else later
        hint = " Pass --rknn, or --mean-values and --std-values." if side.name == "deploy" else ""
        yield NotChecked(
            Topic.NORMALIZATION, f"{what}: assumed to be {numbers(npu.mean)} and {numbers(npu.std)}.{hint}"
        )
        if not side.sample.output.pass_through:
            stage = "the NPU" if side.feeds_npu else noun
            does = "does not normalise again" if npu.does_nothing else "applies the right mean and std"
            yield Assumed(f"{stage} {does}")
    if side.name == "deploy" and side.info.is_spec:
        yield Assumed(f"deployment does as {side.info.label} says")
    if side.has_unknown_scale:
        text = (
            f"{noun.capitalize()} quantises its input itself. Pass --rknn, whose scale says if that is right."
        )
        yield Undecided(Topic.NORMALIZATION, text)
    if _color_is_undecided(side):
        yield NotChecked(Topic.COLOR, f"The channel order of {noun}: pass --{side.name}-takes.")
        yield undecided_order(side)
    if side.transform is None:
        text = f"The steps of {noun}, one by one: its output follows no fixed rule from pixel to value."
        yield NotChecked(Topic.EVERYTHING, text)
    elif not side.has_gain:
        yield NotChecked(
            Topic.GEOMETRY, f"The normalisation and geometry of {noun}: too few levels survive its cast."
        )
    elif side.transform.has_unknown_curve:
        yield NotChecked(
            Topic.NORMALIZATION, f"Small errors in the normalisation of {noun}: it also bends grey levels."
        )
    if not side.resizes:
        yield NotChecked(
            Topic.GEOMETRY, f"The resize: {noun} has none, so it was probed at the model's size only."
        )
        yield Assumed(f"{noun}'s images are made {side.size} rightly beforehand")
    if side.failures:
        sizes, reason = ", ".join(map(str, side.failures)), next(iter(side.failures.values()))
        yield NotChecked(Topic.SOURCES, f"Sources of {sizes}, where {noun} failed: {reason}")
    if side.applies_exif is None and not side.info.reads_files:
        yield NotChecked(Topic.EXIF, f"Decoding and EXIF handling before {noun}, which is handed pixels.")
    yield from side.info.not_checked


def undecided_order(side: Recovered) -> Undecided:
    return Undecided(
        Topic.COLOR,
        f"{side.noun.capitalize()} takes a bare array, which may be RGB or BGR. "
        f"Pass --{side.name}-takes bgr (as OpenCV gives) or --{side.name}-takes rgb.",
    )


def _color_is_undecided(side: Recovered) -> bool:
    is_symmetric = side.transform is not None and bool(
        (side.transform.mix == side.transform.mix[:, ::-1]).all()
    )
    return side.info.color_undecided and not is_symmetric


def of_comparison(comparison: Comparison) -> Iterator[Entry]:
    (expected, observed), leftover = comparison.pair.sides, comparison.leftover
    if leftover.has_shared_step:
        text = "Whether a step that both sides have, and that no spec field describes, is the same on both."
        yield NotChecked(Topic.OTHER_CODE, text)
        text = "Both sides have a step that no spec field describes, and their geometry differs."
        yield Undecided(Topic.OTHER_CODE, text)
    if photo := leftover.unreplayed_photo:
        yield NotChecked(
            Topic.SOURCES, f"Whether the warnings explain all of the difference on {photo.file.name}."
        )
    for side in (expected, observed):
        unmeasured = ", ".join(
            str(size) for size in side.results if size not in {*side.sizes, *side.misread_rows}
        )
        if side.warp is not None:
            yield NotChecked(Topic.RESAMPLER, f"The resampler and pad of {side.noun}, one by one: it warps.")
        elif unmeasured and side.has_gain:
            yield NotChecked(
                Topic.GEOMETRY, f"The geometry of {side.noun} at {unmeasured}: it could not be measured."
            )
        if side.filters and any(size.is_unknown and size.plan.resizes for size in side.sizes.values()):
            yield NotChecked(Topic.RESAMPLER, f"The resampler of {side.noun}: another step hides it.")
    if unseen := _unseen_sizes(comparison.pair):
        text = f"The picture could not be found in what {observed.noun} makes of {some(unseen, 3)}."
        yield Undecided(Topic.GEOMETRY, f"{text} Check that a width and a height are not exchanged.")
    if (
        expected.constants_from == observed.name
        and observed.transform
        and observed.has_gain
        and not observed.transform.is_raw
    ):
        yield Undecided(
            Topic.NORMALIZATION,
            f"{expected.noun.capitalize()} gives raw pixels, so it does not show what "
            "normalisation is right. Give a spec, or a function that includes that step.",
        )


def _unseen_sizes(pair: Pair) -> list[SourceSize]:
    """Beside a warning that moves pixels, nothing compares the sides where one's geometry is not measured."""
    expected, observed = pair.sides
    if pair.errors or not pair.of(PictureDifference) or observed.warp is not None:
        return []
    lost = observed.results.keys() & expected.sizes.keys() - {*observed.sizes, *observed.misread_rows}
    # A strip or a thumbnail may show too little for any side.
    return sorted(each for each in lost if each in pair.source_sizes or min(each) >= min(BASE_SIZE))


def of_named_sources(pair: Pair, photos: PhotoResults | None) -> Iterator[Entry]:
    """A match needs evidence on whatever the user named."""
    for size in pair.source_sizes:
        if not all(size in side.results for side in pair.sides):
            reasons = (
                f"{side.noun} failed: {side.failures[size]}" for side in pair.sides if size in side.failures
            )
            reason = next(reasons, "only one side resizes it, or answers it")
            yield Undecided(
                Topic.SOURCES, f"The sides could not be compared at your source size, {size}: {reason}"
            )
    if any(each.is_elsewhere for each in pair.differences):
        yield Assumed(f"every source is {either(map(str, pair.source_sizes))}")
    elif failed := [
        size
        for side in pair.sides
        if side.info.answers_probes
        for size in side.failures
        if max(size) <= 2 * min(size)
    ]:
        yield Assumed(f"no source is like {some(failed, 2)}, where a side failed")
    if photos is None or not photos.skipped:
        return
    count = len(photos.skipped)
    yield NotChecked(Topic.SOURCES, f"{count} of your images. {photos.skipped[0]}")
    yield Assumed(f"the {counted(count, 'skipped photo')} would agree too")
    # A damaged file says nothing of the sides. A sound one that they cannot both take does.
    if not photos.means or photos.misshapen or photos.refused > len(photos.means):
        text = (
            f"{count} of your {count + len(photos.means)} images could not be compared. {photos.skipped[0]}"
        )
        yield Undecided(Topic.SOURCES, text)


def of_frames(reading: FrameReading) -> Iterator[Entry]:
    if reading.hides_the_rest:
        text = "Everything after the frame's decoding: fix that first, and make the dumps again."
        yield NotChecked(Topic.EVERYTHING, text)
    yield NotChecked(Topic.SOURCES, f"Sources other than the spec's {size_of(reading.declared)} frames.")
    if reading.colors_fit:
        yield Checked("the frame's matrix, range and chroma order")
    else:
        text = "The frame's matrix, range and chroma order: no known decoding gives deployment's colours."
        yield NotChecked(Topic.COLOR, text)
    if not reading.chroma_was_placed:
        yield NotChecked(
            Topic.LAYOUT, "Where the chroma plane is read from: the probes' colours did not show it."
        )


def of_photos_only(recorded: PhotosOnly) -> Iterator[Entry]:
    yield NotChecked(
        Topic.SOURCES,
        f"Sources of other sizes than {', '.join(map(str, recorded.sizes))}, and constants within "
        f"{tolerances.PHOTO_CONSTANTS} grey levels: photos alone cannot show them. "
        "Dumps of `preproc-guard probes DIR` can.",
    )
    for side in recorded.fitted_sides.values():
        label, choices = side.info.label, [fit.choice for fit in side.fits.values() if fit.choice]
        if not any(choice.plan.pads for choice in choices):
            yield NotChecked(Topic.GEOMETRY, f"The pad in {label}: none of these photos has any.")
        if len({choice.plan.x.source > choice.plan.y.source for choice in choices}) == 1:
            yield NotChecked(Topic.GEOMETRY, f"The geometry in {label} for photos of the other orientation.")
        classes = [choice.rivals for choice in choices if choice.rivals]
        alike = frozenset.intersection(*classes) if classes else frozenset()
        if len({(RESAMPLERS[name].kernel, RESAMPLERS[name].antialias) for name in alike}) > 1:
            text = f"The resampler in {label}: at these photos' sizes, several kinds give the same pixels."
            yield NotChecked(Topic.RESAMPLER, text)
        if side.applies_exif is None:
            yield NotChecked(
                Topic.EXIF, f"EXIF handling in {label}: none of these photos is tagged as rotated."
            )
        if not side.colors.order_is_shown:
            text = "The photos have too little colour to show the channel order. Add a colourful one."
            yield Undecided(Topic.COLOR, text)
