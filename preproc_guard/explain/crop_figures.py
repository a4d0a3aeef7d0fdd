"""The three named probes for crops, and what each side was found to do."""

import numpy as np

from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.remainder import first_layer_levels
from preproc_guard.compare.boxes.sampling import edge_words
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.boxes.profile import NO_NPU, CroppingSide
from preproc_guard.identify.boxes.recipe import Slicer
from preproc_guard.probes import boxes as probes
from preproc_guard.reports import model
from preproc_guard.sides.base import Failure
from preproc_guard.spec.constants import numbers, tidy

_WORST = 3


def summary_of(side: CroppingSide) -> model.SideSummary:
    recovered = {"size": f"width {side.crop[0]}, height {side.crop[1]}"}
    if side.transform and side.is_linear:
        mean, std = tidy(*side.constants)
        recovered["channels"] = ", ".join(side.transform.names)
        recovered["normalization"] = f"mean {numbers(mean)}, std {numbers(std)}"
    if side.reading:
        recovered |= {"box order": side.reading.order, "box units": side.reading.units_words}
    if side.recipe:
        cutter = side.recipe.cutter
        recovered["sampling"] = str(cutter)
        recovered["fit"] = cutter.resize.fit if isinstance(cutter, Slicer) else "stretch"
        if side.knows_edges:
            recovered["outside"] = edge_words(cutter)
    npu = None
    if side.npu is not NO_NPU:
        stage = side.npu
        npu = model.NpuConstants(
            mean_values=stage.mean, std_values=stage.std, source=stage.source, assumed=stage.assumed
        )
    return model.SideSummary(label=side.label, form=side.form, npu=npu, recovered=recovered)


def probe_figures(pair: CropPair) -> model.ProbeFigures:
    """Each side is given the boxes in its own order and units, so a misread box is not in these figures."""
    sides, image = (pair.reference, pair.subject), probes.scene(pair.size, seed=1)
    boxes = [side.numbers(side.reading or pair.given, pair.inner_boxes(), pair.size) for side in sides]
    all_stats = {
        f"box {index + 1}": DiffStats.of(other - one, pair.tolerance)
        for index, (one, other) in enumerate(zip(*first_layer_levels(sides, image, boxes), strict=True))
        if not isinstance(one, Failure) and not isinstance(other, Failure) and one.shape == other.shape
    }
    worst = sorted(all_stats, key=lambda name: -all_stats[name].sum)[:_WORST]
    group = model.SadGroup(
        count=len(all_stats),
        total=DiffStats.total(all_stats.values()).figure(),
        worst=tuple(model.ImageDiff(name=name, difference=all_stats[name].figure()) for name in worst),
    )
    red, statistics = {}, {}
    for role, side, side_boxes in zip(("train", "deploy"), sides, boxes, strict=True):
        if side.transform and side.is_linear:
            levels = side.transform.mix[:, 0] * 255
            lit = np.flatnonzero(levels > 8)
            channel = int(lit[0]) if len(lit) == 1 and len(levels) > 1 else None
            red[role] = model.RedImage(channel=channel, levels=tuple(levels.round(1).tolist()))
        if crops := [crop for crop in side.crops(image, side_boxes) if not isinstance(crop, Failure)]:
            values = np.stack([side.first_layer(crop) for crop in crops]).astype(np.float64)
            figures = {
                name: tuple(getattr(values, name)(axis=(0, 1, 2)).round(5).tolist())
                for name in ("mean", "std", "min", "max")
            }
            statistics[role] = model.TensorStatistics(
                image="the crops of noise", shape=values.shape, dtype=str(crops[0].dtype), **figures
            )
    return model.ProbeFigures(
        red_image=red, sad=model.Sad(probes=group if all_stats else None), tensor_statistics=statistics
    )
