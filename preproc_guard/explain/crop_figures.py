"""For `--roi`: the three named probes, what each side was found to do, and what was not checked."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.remainder import CropLeftover, CroppingSides, first_layer_levels
from preproc_guard.explain import figures
from preproc_guard.explain.coverage import undecided_order
from preproc_guard.explain.crops import cutter_words, edge_words, units_words
from preproc_guard.explain.words import overall_words
from preproc_guard.findings.collector import Checked, Entry, NotChecked, Topic, Undecided
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.boxes.measuring import CroppingSide
from preproc_guard.identify.boxes.recipe import Slicer
from preproc_guard.probes import boxes as probes
from preproc_guard.reports import model
from preproc_guard.sides.base import Failure

_WORST = 3
_OBSTACLES = {
    "values": "the values are damaged",
    "sizes": "their sizes differ",
    "scale": "the boxes' scale is known only roughly",
}


def crop_summary(side: CroppingSide) -> model.SideSummary:
    known, cropping = side.known, side.cropping
    words = {"size": "width {}, height {}".format(*known.size)}
    if known.transform and known.is_linear:
        words |= {"channels": ", ".join(known.transform.names), "normalization": overall_words(known)}
    if cropping.reading:
        words |= {"box order": cropping.reading.order, "box units": units_words(cropping.reading)}
    if cropping.recipe:
        cutter = cropping.recipe.cutter
        words |= {
            "sampling": cutter_words(cutter),
            "fit": cutter.resize.fit if isinstance(cutter, Slicer) else "stretch",
        }
        if cropping.knows_edges:
            words["outside"] = edge_words(cutter)
    return figures.side_summary(known, words)


def crop_probes(pair: CropPair, sides: CroppingSides) -> model.ProbeFigures:
    """Each side is given the boxes in its own order and units, so a misread box is not in these figures."""
    image = probes.scene(pair.size, seed=1)
    boxes = [
        side.numbers(side.cropping.reading or pair.given, pair.inner_boxes(), pair.size) for side in sides
    ]
    by_box = {
        f"box {index + 1}": pair.stats(other - one)
        for index, (one, other) in enumerate(zip(*first_layer_levels(sides, image, boxes), strict=True))
        if not isinstance(one, Failure) and not isinstance(other, Failure) and one.shape == other.shape
    }
    worst = sorted(by_box.items(), key=lambda each: -each[1].sum)[:_WORST]
    group = figures.sad_group(len(by_box), DiffStats.total(by_box.values()), worst) if by_box else None
    statistics = {}
    for side, numbers in zip(sides, boxes, strict=True):
        if crops := [crop for crop in side.crops(image, numbers) if not isinstance(crop, Failure)]:
            planes = np.moveaxis(side.known.first_layer(np.vstack(crops)), 2, 0)
            statistics[side.name] = figures.tensor_statistics("the crops of noise", np.stack(crops), planes)
    red = {side.name: figures.red_image(side) for side in pair.sides if side.is_linear}
    return model.ProbeFigures(red_image=red, sad=model.Sad(probes=group), tensor_statistics=statistics)


def crop_proof(pair: CropPair, leftover: CropLeftover) -> model.Proof | None:
    if (left := leftover.remaining) is None:
        return None
    total = max(
        [leftover.whole / max(left.count, 1), *(each.size.mean for each in pair.differences if each.size)]
    )
    explained = max(1 - left.mean / total, 0.0) if total else 1.0
    return model.Proof(images=1, explained=round(explained, 4), remaining=left.figure())


def crop_side_gaps(side: CroppingSide) -> Iterator[Entry]:
    label, cropping, npu = side.side.info.label, side.cropping, side.known.npu
    if side.side.info.color_undecided:
        yield undecided_order(side.known)
    if white := cropping.assumed_white:
        yield NotChecked(
            Topic.NORMALIZATION, f"the range of the floats that {label} is given (0 to {white:g} was assumed)"
        )
    if cropping.whole_only:
        yield NotChecked(
            Topic.GEOMETRY, f"how boxes are rounded before {label}, which takes only whole numbers"
        )
    if cropping.is_feature_map:
        yield NotChecked(
            Topic.COLOR, f"the order and range of the channels that {label} is given, which it passes on"
        )
    elif npu.assumed:
        yield NotChecked(Topic.NORMALIZATION, f"the mean and std that follow {label} ({npu.source})")
    if cropping.recipe is None:
        yield NotChecked(
            Topic.GEOMETRY, f"the convention of {label}, which is no known one: only its crops were compared"
        )


def crop_pair_gaps(leftover: CropLeftover) -> Iterator[Entry]:
    if leftover.obstacle:
        yield NotChecked(Topic.RESAMPLER, f"how the crops are sampled, since {_OBSTACLES[leftover.obstacle]}")
    yield from (NotChecked(Topic.SOURCES, each) for each in leftover.failures)
    if leftover.has_too_few:
        yield Undecided(Topic.SOURCES, f"Too few boxes could be compared: {'; '.join(leftover.failures)}.")
    if leftover.skipped_edges:
        yield NotChecked(Topic.SOURCES, "boxes that cross the image's edge")


def crop_coverage(pair: CropPair, leftover: CropLeftover, origin: str) -> Iterator[Entry]:
    if pair.croppings[0].reading:
        yield Checked(f"boxes taken as {pair.given.order} in {units_words(pair.given)}, as {origin}")
    if pair.is_linear:
        yield Checked("channels, gain and offset, on solid colours")
    if pair.recipes:
        yield Checked("box order, units, rounding, grid, kernel and fit")
    if not leftover.obstacle:
        yield Checked(f"the crops of unseen boxes, on a {pair.size[0]}x{pair.size[1]} image")
    yield NotChecked(
        Topic.OTHER_CODE, "the code that makes the boxes, and code that runs after the crops are made"
    )
    yield NotChecked(Topic.SOURCES, "boxes less than three pixels wide or high")
    yield NotChecked(Topic.LAYOUT, "how the crops' layout is declared to the runtime")
