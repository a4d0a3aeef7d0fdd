"""The measurements that every report shows, whatever its verdict."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.comparing import Comparison
from preproc_guard.compare.unexplained import sum_on_scenes
from preproc_guard.explain.words import (
    ORIENTATIONS,
    color_words,
    outline_words,
    overall_words,
    pad_words,
    resampler_words,
)
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.measure.grids import Shift, line_of, placement_of
from preproc_guard.identify.measure.kernel_shape import fit_kernel
from preproc_guard.identify.measure.traces import AxisTrace
from preproc_guard.identify.photo_run import PhotoResults
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.reports import model
from preproc_guard.spec.geometry import AxisPlan
from preproc_guard.targets.rknn.stage import NO_NPU

_WORST_SHOWN = 5


def probe_figures(
    runner: ProbeRunner, layers: FirstLayers, photos: PhotoResults | None, fitted_to: Photo | None
) -> model.ProbeFigures:
    """Where a side was only `fitted_to` photos, just what the real side gave is shown."""
    image, statistics = fitted_to.name if fitted_to else f"{HOLDOUT}-{runner.base}", {}
    for side in runner.sides:
        buffer = side.run([fitted_to])[0] if fitted_to else side.known.sample
        if isinstance(buffer, Buffer):
            statistics[side.name] = tensor_statistics(
                image, buffer.output.array, layers.planes(side.known, buffer)
            )
    return model.ProbeFigures(
        red_image={side.name: red_image(side.known) for side in runner.sides},
        sad=_sad({} if fitted_to else runner.differences.get(("train", "deploy"), {}), photos),
        tensor_statistics=statistics,
    )


def red_image(side: Recovered) -> model.RedImage:
    if side.transform:
        levels = 255 * side.transform.mix[:, 0]
    elif side.responses:
        rise = side.responses["red"] - side.responses["grey0"]
        levels = 255 * rise / (np.abs(rise).max() or 1)
    else:
        return model.RedImage(channel=None, levels=())
    lit = np.flatnonzero(levels > 127)
    channel = int(lit[0]) if len(lit) == 1 and len(levels) > 1 else None
    return model.RedImage(channel=channel, levels=tuple(np.round(levels, 1) + 0.0))


def tensor_statistics(image: str, array: Array, planes: Iterable[Array]) -> model.TensorStatistics:
    """`array` is what the side gave, and `planes` what the first layer sees of it."""
    planes = [np.nan_to_num(plane) for plane in planes]
    figures = {
        name: tuple(float(f"{getattr(plane, name)():.5g}") for plane in planes)
        for name in ("mean", "std", "min", "max")
    }
    return model.TensorStatistics(image=image, shape=array.shape, dtype=str(array.dtype), **figures)


def _sad(probes: Mapping[Probe, DiffStats], photos: PhotoResults | None) -> model.Sad:
    worst = sorted(((probe.name, stats) for probe, stats in probes.items()), key=lambda each: -each[1].mean)
    on_probes = sad_group(len(probes), DiffStats.total(probes.values()), worst) if probes else None
    if photos is None:
        return model.Sad(probes=on_probes)
    worst = [(str(photo.file), stats) for photo, stats in photos.worst]
    on_images = sad_group(len(photos.means), photos.total, worst, photos.skipped)
    if photos.means:
        least, median, p90, p99, most = np.quantile(photos.means, (0, 0.5, 0.9, 0.99, 1)).round(3)
        quantiles = {"min": least, "median": median, "p90": p90, "p99": p99, "max": most}
        spread = model.Distribution(**quantiles, images_beyond_tolerance=photos.beyond_tolerance)
        on_images = on_images.model_copy(update={"distribution": spread})
    return model.Sad(probes=on_probes, images=on_images)


def sad_group(
    count: int, total: DiffStats, worst: Sequence[tuple[str, DiffStats]], skipped: Sequence[str] = ()
) -> model.SadGroup:
    return model.SadGroup(
        count=count,
        total=total.figure(),
        worst=tuple(model.ImageDiff(name=n, difference=t.figure()) for n, t in worst[:_WORST_SHOWN]),
        skipped=tuple(skipped),
    )


def proof(comparisons: Sequence[Comparison]) -> model.Proof | None:
    leftovers = [comparison.leftover for comparison in comparisons]
    if not any(leftover.images for leftover in leftovers):
        return None
    left = sum(leftover.sum_beyond_noise for leftover in leftovers)
    whole = sum(sum_on_scenes(each.direct) for each in comparisons)
    remaining = DiffStats.total(leftover.remaining for leftover in leftovers)
    # Tensors of two shapes have no sum of differences, so count the values that the replay reproduces.
    unexplained = left / max(whole, left) if whole else remaining.beyond_tolerance / remaining.count
    images = max(leftover.images for leftover in leftovers)
    return model.Proof(images=images, explained=round(1 - unexplained, 4), remaining=remaining.figure())


def side_summary(side: Recovered, recovered: dict[str, str] | None = None) -> model.SideSummary:
    """`recovered` holds its fields in words, where it was compared."""
    npu = side.npu.for_channels(side.sample.shape.channels)
    return model.SideSummary(
        label=side.info.label,
        form=side.info.form,
        npu=None if side.npu is NO_NPU else model.NpuConstants.of(npu),
        recovered=recovered or {},
        geometry=tuple(_geometry(size, side.sizes.get(size)) for size in side.results if recovered),
        kernel=_kernel(side.sizes),
    )


def _kernel(sizes: Mapping[SourceSize, RecoveredSize]) -> model.FittedKernel | None:
    """At the widest source that shows it, where resamplers differ most."""
    for source in sorted(sizes, reverse=True):
        size = sizes[source]
        if size.plan.resizes and (shape := fit_kernel(size.x, size.plan.x)):
            return model.FittedKernel(
                source=source,
                offsets=tuple(shape.offsets.round(3)),
                weights=tuple(shape.weights.round(4) + 0.0),
                width=round(shape.width, 2),
                shift=round(shape.shift, 2) + 0.0,
            )
    return None


def recovered_words(side: Recovered) -> dict[str, str]:
    array = side.sample.output.array
    fields = {"array": f"{array.dtype} {array.shape}"}
    if side.transform:
        fields["color"] = color_words(side.transform)
        if side.has_gain:
            fields["normalize"] = overall_words(side)
    if side.sizes and side.resizes:
        fields["geometry"] = outline_words(side.outline)
        resizing = [size for size in side.sizes.values() if size.plan.resizes]
        if resizing:
            fields["interpolation"] = " or, by size, ".join(dict.fromkeys(map(resampler_words, resizing)))
    if padded := side.widest_pad or next((size for size in side.sizes.values() if size.border), None):
        fields["pad"] = pad_words(padded)
    if side.sizes:
        turns = dict.fromkeys(ORIENTATIONS[size.orientation] for size in side.sizes.values())
        fields["orientation"] = " or, by size, ".join(turns)
    if side.applies_exif is not None:
        fields["exif"] = "applied" if side.applies_exif else "ignored"
    return fields


def _geometry(source: SourceSize, size: RecoveredSize | None) -> model.SizeGeometry:
    if size is None:
        return model.SizeGeometry(source=source, x=None, y=None, resamplers=())
    shifts = size.sampling.shifts or (None, None)
    return model.SizeGeometry(
        source=source,
        x=_axis(size, size.x, size.plan.x, shifts[0]),
        y=_axis(size, size.y, size.plan.y, shifts[1]),
        resamplers=() if size.is_unknown else size.sampling.resamplers,
    )


def _axis(size: RecoveredSize, trace: AxisTrace, plan: AxisPlan, shift: Shift | None) -> model.AxisGeometry:
    line = trace.line
    if not size.is_unknown:
        line = shift.line(plan) if shift else line_of(plan, placement_of(size.resampler))
    first, last = trace.picture.start, trace.picture.stop - 1
    return model.AxisGeometry(step=round(line.step, 8), origin=round(line.origin, 5), first=first, last=last)
