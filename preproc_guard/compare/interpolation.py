"""`interpolation`: the resampler's kernel, its antialiasing and its pixel grid."""

from dataclasses import replace

import numpy as np

from preproc_guard.compare.geometry import gap_between
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.geometry import RecoveredSize
from preproc_guard.identify.measure.grids import Shift, line_of, placement_of
from preproc_guard.identify.measure.kernel_shape import fit_kernel
from preproc_guard.probes.patterns import draw
from preproc_guard.spec.resamplers import RESAMPLERS, Resampler

_SAME_PLACE = 0.02
_KERNEL_WORDS = {"linear": "bilinear", "cubic": "bicubic", "nearest": "nearest-neighbour"}


def resampler_words(size: RecoveredSize) -> str:
    sampling, resampler = size.sampling, _resampler(size)
    if sampling.certainty == "unknown":
        return f"an unknown resampler, nearest to {resampler.name}"
    details = [_KERNEL_WORDS.get(resampler.kernel, resampler.kernel)]
    details.append("antialiased" if resampler.antialias else "not antialiased")
    details.append("a grid of its own" if sampling.shifts else f"{resampler.grid} grid")
    like = "like " if sampling.shifts or sampling.certainty == "ties" else ""
    return f"{like}{resampler.name} ({', '.join(details)})"


def find_interpolation_faults(pair: Pair) -> None:
    if not pair.both_resize:
        return
    effects, examples = {}, {}
    for expected, observed in pair.shared_sizes():
        if _is_comparable(pair, expected, observed) and not _is_one_class(expected, observed):
            effect = _effect(pair, expected, observed)
            if effect and effect.max > 1.5:
                effects[observed.visit.size], examples[observed.visit.size] = effect, (expected, observed)
    if not effects:
        return
    worst = pair.worst(effects)
    expected, observed = examples[worst]
    detail, summary = _name(pair, expected, observed)
    if detail == "rounding":
        others = {
            size: effect for size, effect in effects.items() if _name(pair, *examples[size])[0] != detail
        }
        if others:
            expected, observed = examples[worst := pair.worst(others)]
            detail, summary = _name(pair, expected, observed)
    evidence = f"Replayed on noise, they differ at {len(effects)} of the probed sizes, most at {worst}."
    if (shift := _shift_between(expected, observed)) > 0.05 and detail != "rounding":
        evidence += (
            f" There the samples lie up to {shift:.2f} source px from where {pair.reference.noun} takes them."
        )
    fix = _fix(expected)
    if _is_unknown(observed):
        evidence, fix = f"{evidence} {_unknown_words(pair, observed)}", f"{fix}\n{_closest_match(observed)}"
    pair.add(
        f"interpolation.{detail}",
        summary,
        expected=resampler_words(expected),
        observed=resampler_words(observed),
        evidence=evidence,
        fix=fix,
        effects=effects,
        severity="warning" if detail == "rounding" else None,
        box_shift=shift if detail == "grid" else None,
    )


def _unknown_words(pair: Pair, size: RecoveredSize) -> str:
    shape = fit_kernel(size.x, size.plan.x)
    errors = size.levels(size.visit.holdouts[0]) - size.scene_replay
    left = pair.tally(errors[size.picture_mask()])
    measured = (
        f"Its kernel there is {shape.width:.1f} source px wide, and shifted by {shape.shift:+.2f}. "
        if shape
        else ""
    )
    return (
        f"{measured}The nearest known one, {size.recipe.resampler}, still differs by {left.mean:.1f} levels "
        f"on average and {left.max:.0f} at most."
    )


def _closest_match(size: RecoveredSize) -> str:
    return (
        f"If it is hardware such as RGA, train with `interpolation: {size.recipe.resampler}`, "
        "and pass --allow interpolation.unknown."
    )


def _resampler(size: RecoveredSize) -> Resampler:
    return RESAMPLERS[size.sampling.resamplers[0]]


def _is_unknown(size: RecoveredSize) -> bool:
    return size.sampling.certainty == "unknown"


def _is_comparable(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> bool:
    for profile, size in ((pair.expected, expected), (pair.observed, observed)):
        # Under a filter or an odd curve, pixels that no resampler gives say nothing of the resampler.
        if _is_unknown(size) and (
            profile.filters or (size.transform.curve is not None and not size.transform.gamma)
        ):
            return False
    # Code that picks its resampler by direction is not at fault where another geometry changes the direction.
    return expected.plan.shrinks == observed.plan.shrinks or gap_between(expected, observed) != "apart"


def _is_one_class(expected: RecoveredSize, observed: RecoveredSize) -> bool:
    ours, theirs = expected.sampling, observed.sampling
    if _is_unknown(expected) or _is_unknown(observed) or not set(ours.resamplers) & set(theirs.resamplers):
        return False
    if ours.shifts or theirs.shifts:
        return _shift_between(expected, observed) <= _SAME_PLACE
    return (ours.certainty == "ties") == (theirs.certainty == "ties")


def _shifts(size: RecoveredSize, under: RecoveredSize) -> tuple[Shift, Shift]:
    """Where a side's grid puts the samples of another's plan."""
    if size.sampling.shifts:
        return size.sampling.shifts
    if _is_unknown(size):
        return Shift.of(size.x.line, size.plan.x), Shift.of(size.y.line, size.plan.y)
    placement = placement_of(_resampler(size))
    x, y = (Shift.of(line_of(axis, placement), axis) for axis in (under.plan.x, under.plan.y))
    return x, y


def _shift_between(expected: RecoveredSize, observed: RecoveredSize) -> float:
    pairs = zip(_shifts(expected, expected), _shifts(observed, expected), strict=True)
    return max(max(abs(a.first - b.first), abs(a.last - b.last)) for a, b in pairs)


def _effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats | None:
    if any(size.sampling.certainty in ("unknown", "ties") for size in (expected, observed)):
        return _measured_effect(pair, expected, observed)
    wrong = replace(expected.recipe, resampler=observed.recipe.resampler, shifts=observed.recipe.shifts)
    effect = pair.tally(wrong.replay(expected.visit.holdouts[0].image.pixels()) - expected.scene_replay)
    if effect.is_error:
        return effect
    noise = draw("noise", *expected.visit.size)
    return pair.tally(wrong.replay(noise) - expected.recipe.replay(noise))


def _measured_effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats | None:
    """A resampler that cannot be replayed is compared through its output."""
    if expected.plan == observed.plan and expected.recipe.orientation == observed.recipe.orientation:
        across, down = (
            np.nan_to_num(errors - np.nanmedian(errors))
            for errors in (observed.x.noise - expected.x.noise, observed.y.noise - expected.y.noise)
        )
        on_noise = pair.tally((down[:, None] + across)[observed.picture_mask()])
        if not on_noise.is_more_than_noise:
            return None
        if _is_unknown(expected) == _is_unknown(observed):
            return on_noise.over(pair.values)
    elif _is_unknown(expected) == _is_unknown(observed):
        return None
    odd, known = (observed, expected) if _is_unknown(observed) else (expected, observed)
    scene = odd.visit.holdouts[0]
    replayed = replace(odd.recipe, resampler=known.recipe.resampler, shifts=known.recipe.shifts)
    errors = odd.levels(scene) - replayed.replay(scene.image.pixels())
    return pair.tally(errors * odd.picture_mask()[:, :, None])


def _name(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> tuple[str, str]:
    ours, theirs, who, reference = _resampler(expected), _resampler(observed), pair.who, pair.reference.noun
    if _is_unknown(expected) or _is_unknown(observed):
        return "unknown", f"{who} resamples otherwise than {reference}, and one of them in no known way."
    is_off_grid = bool(expected.sampling.shifts or observed.sampling.shifts)
    if (ours.kernel, ours.antialias) == (theirs.kernel, theirs.antialias):
        if ours.grid != theirs.grid or (is_off_grid and _shift_between(expected, observed) > _SAME_PLACE):
            grid = (
                "a grid of its own, as fx= or a warp gives"
                if observed.sampling.shifts
                else f"the {theirs.grid} grid"
            )
            shift = _shift_between(expected, observed)
            return "grid", f"{who} samples on {grid}, up to {shift:.2f} source px from {reference}'s."
        if ours.kernel == "nearest":
            return (
                "rounding",
                f"{who} takes the other neighbour where a sample lies halfway between two pixels.",
            )
    if ours.kernel == theirs.kernel and ours.antialias != theirs.antialias:
        does = "antialiases" if theirs.antialias else "does not antialias"
        return "antialias", f"{who} {does} when it shrinks, unlike {reference}."
    return "kernel", f"{who} resizes with {theirs.name}, but {reference} with {ours.name}."


def _fix(expected: RecoveredSize) -> str:
    resampler = _resampler(expected)
    if _is_unknown(expected) or expected.sampling.shifts:
        return "Call the same resize, with the same arguments, on both sides."
    if resampler.library == "opencv":
        return f"image = cv2.resize(image, (new_w, new_h), interpolation={resampler.argument})"
    if resampler.library == "pillow":
        return f"image = np.asarray(Image.fromarray(image).resize((new_w, new_h), {resampler.argument}))"
    if resampler.library == "torch":
        return f"batch = F.interpolate(batch, (new_h, new_w), {resampler.argument})"
    return "Sample bilinearly at source position i * (w / new_w), with no half-pixel offset."
