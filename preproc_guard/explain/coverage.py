"""Saying what a check covered, what it did not, and what it cannot decide."""

from collections.abc import Iterator, Sequence

from preproc_guard.compare.comparing import Comparison
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.spec.constants import numbers


def checked(comparisons: Sequence[Comparison]) -> Iterator[str]:
    if not comparisons:
        return
    pairs = [comparison.pair for comparison in comparisons]
    subjects = [subject for pair in pairs for subject in (pair.reference, pair.subject)]
    yield "layout, type and stride"
    if all(subject.transform for subject in subjects):
        if not any(map(_color_is_undecided, subjects)):
            yield "channel order"
        if not any(subject.npu.assumed and not subject.npu.does_nothing for subject in subjects):
            yield "normalization"
    sizes = min(len(list(pair.shared_sizes())) for pair in pairs)
    if sizes and all(pair.both_resize for pair in pairs):
        yield f"geometry, interpolation, padding and orientation at {sizes} source size{'s' * (sizes > 1)}"
    if all(subject.applies_exif is not None for subject in subjects):
        yield "EXIF handling"


def not_checked(subjects: Sequence[ProbedSide], comparisons: Sequence[Comparison]) -> Iterator[str]:
    for subject in subjects:
        yield from _gaps_of(subject)
    for comparison in comparisons:
        pair = comparison.pair
        yield from pair.not_checked
        for profile in (pair.expected, pair.observed):
            subject = profile.subject
            unmeasured = [str(size) for size in subject.results if size not in profile.sizes]
            if unmeasured and subject.is_measurable:
                yield f"The geometry of {subject.noun} at {', '.join(unmeasured)}: it could not be measured."
            if profile.filters and any(
                size.sampling.certainty == "unknown" and size.plan.resizes for size in profile.sizes.values()
            ):
                yield f"The resampler of {subject.noun}: another step hides it."
    yield "The model itself, its quantisation, and whatever the board adds."


def undecided(subjects: Sequence[ProbedSide], comparisons: Sequence[Comparison]) -> Iterator[str]:
    for subject in subjects:
        if subject.is_random:
            yield (
                f"{subject.noun.capitalize()} answered the same image differently twice, "
                "so it may be augmenting. Check the validation transform, without random steps."
            )
        elif _color_is_undecided(subject):
            yield (
                f"{subject.noun.capitalize()} takes a bare array, which may be RGB or BGR. "
                f"Pass --{subject.name}-takes bgr (as OpenCV gives) or --{subject.name}-takes rgb."
            )
    for comparison in comparisons:
        pair = comparison.pair
        yield from pair.undecided
        transform = pair.subject.transform
        if (
            pair.reference.npu.source == f"assumed from {pair.subject.noun}"
            and transform
            and not transform.is_raw
        ):
            yield (
                f"{pair.reference.noun.capitalize()} gives raw pixels, so it does not show what "
                "normalisation is right. Give a spec, or a function that includes that step."
            )


def _color_is_undecided(subject: ProbedSide) -> bool:
    transform = subject.transform
    is_symmetric = transform is not None and bool((transform.mix == transform.mix[:, ::-1]).all())
    return subject.side.info.color_undecided and not is_symmetric


def _gaps_of(subject: ProbedSide) -> Iterator[str]:
    noun = subject.noun
    if subject.is_random:
        yield f"Everything: {noun} is random."
        return
    if subject.npu.assumed:
        npu = subject.npu.for_channels(subject.sample.shape.channels)
        is_deployed = subject.name == "deploy" or subject.side.info.feeds_npu
        what = (
            "The NPU's mean and std" if is_deployed else f"The normalisation that follows {noun}'s raw pixels"
        )
        hint = " Pass --rknn, or --mean-values and --std-values." if subject.name == "deploy" else ""
        yield f"{what}: assumed to be {numbers(npu.mean)} and {numbers(npu.std)}.{hint}"
    if _color_is_undecided(subject):
        yield f"The channel order of {noun}: pass --{subject.name}-takes."
    if subject.transform is None:
        yield f"The steps of {noun}, one by one: its output follows no fixed rule from pixel to value."
    elif subject.transform.cast == "truncated":
        yield f"The normalisation and geometry of {noun}: too few levels survive its cast."
    elif subject.transform.curve is not None and not subject.transform.gamma:
        yield f"Small errors in the normalisation of {noun}: it also bends grey levels."
    if not subject.resizes:
        yield f"The resize: {noun} has none, so it was probed at the model's size only."
    if subject.failures:
        sizes, reason = ", ".join(map(str, subject.failures)), next(iter(subject.failures.values()))
        yield f"Sources of {sizes}, where {noun} failed: {reason}"
    if subject.applies_exif is None and not subject.side.info.reads_files:
        yield f"Decoding and EXIF handling before {noun}, which is handed pixels."
    yield from (gap.text for gap in subject.side.info.not_checked)
