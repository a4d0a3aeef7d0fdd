"""The measurements that every report shows, whatever its verdict."""

from collections.abc import Mapping, Sequence

import numpy as np

from preproc_guard.compare.channels import color_words
from preproc_guard.compare.comparing import Comparison
from preproc_guard.compare.interpolation import resampler_words
from preproc_guard.compare.normalization import overall_words
from preproc_guard.compare.orientation import turn_words
from preproc_guard.compare.padding import pad_words
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.geometry import Profile, RecoveredSize
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.measure.grids import Shift, line_of, placement_of
from preproc_guard.identify.measure.kernel_shape import fit_kernel
from preproc_guard.identify.measure.traces import AxisTrace
from preproc_guard.identify.photo_run import PhotoResults
from preproc_guard.identify.probed_side import NO_NPU, ProbedSide
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.reports import model
from preproc_guard.spec.geometry import AxisPlan
from preproc_guard.spec.resamplers import RESAMPLERS

_WORST_SHOWN = 5


def red_image(subject: ProbedSide) -> model.RedImage:
    if subject.transform:
        levels = 255 * subject.transform.mix[:, 0]
    elif subject.responses:
        rise = subject.responses["red"] - subject.responses["grey0"]
        levels = 255 * rise / (np.abs(rise).max() or 1)
    else:
        return model.RedImage(channel=None, levels=())
    lit = np.flatnonzero(levels > 127)
    channel = int(lit[0]) if len(lit) == 1 and len(levels) > 1 else None
    return model.RedImage(channel=channel, levels=tuple(np.round(levels, 1) + 0.0))


def tensor_statistics(
    subject: ProbedSide, buffer: Buffer, layers: FirstLayers, image: str
) -> model.TensorStatistics:
    planes = [np.nan_to_num(plane) for plane in layers.planes(subject, buffer)]
    array = buffer.output.array
    mean, std, low, high = (
        tuple(float(f"{measure(plane):.5g}") for plane in planes)
        for measure in (np.mean, np.std, np.min, np.max)
    )
    return model.TensorStatistics(
        image=image,
        shape=array.shape,
        dtype=str(array.dtype),
        mean=mean,
        std=std,
        min=low,
        max=high,
    )


def sad(probes: Mapping[Probe, DiffStats], photos: PhotoResults | None) -> model.Sad:
    worst = sorted(((probe.name, tally) for probe, tally in probes.items()), key=lambda each: -each[1].mean)
    on_probes = _group(len(probes), DiffStats.total(probes.values()), worst) if probes else None
    if photos is None:
        return model.Sad(probes=on_probes)
    worst = [(str(photo.file), tally) for photo, tally in photos.worst]
    on_images = _group(len(photos.means), photos.total, worst, photos.skipped)
    if photos.means:
        least, median, p90, p99, most = np.quantile(photos.means, (0, 0.5, 0.9, 0.99, 1)).round(3)
        spread = model.Distribution(
            min=least,
            median=median,
            p90=p90,
            p99=p99,
            max=most,
            images_beyond_tolerance=photos.beyond_tolerance,
        )
        on_images = on_images.model_copy(update={"distribution": spread})
    return model.Sad(probes=on_probes, images=on_images)


def _group(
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
    whole = sum(t.sum for each in comparisons for probe, t in each.direct.items() if probe.pattern == HOLDOUT)
    remaining = DiffStats.total(leftover.remaining for leftover in leftovers)
    # Tensors of two shapes have no sum of differences, so count the values that the replay reproduces.
    unexplained = left / max(whole, left) if whole else remaining.beyond_tolerance / remaining.count
    return model.Proof(
        images=max(leftover.images for leftover in leftovers),
        explained=round(1 - unexplained, 4),
        remaining=remaining.figure(),
    )


def side_summary(subject: ProbedSide, profile: Profile | None) -> model.SideSummary:
    info, npu = subject.side.info, subject.npu.for_channels(subject.sample.shape.channels)
    constants = model.NpuConstants(
        mean_values=npu.mean, std_values=npu.std, source=npu.source, assumed=npu.assumed
    )
    sizes = profile.sizes if profile else {}
    return model.SideSummary(
        label=info.label,
        form=info.form,
        npu=None if subject.npu is NO_NPU else constants,
        recovered=_recovered(profile) if profile else {},
        geometry=tuple(_geometry(size, sizes.get(size)) for size in subject.results if profile),
        kernel=_kernel(sizes),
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


def _recovered(profile: Profile) -> dict[str, str]:
    subject = profile.subject
    array = subject.sample.output.array
    fields = {"array": f"{array.dtype} {array.shape}"}
    if subject.transform:
        fields["color"] = color_words(subject.transform)
        if subject.transform.cast != "truncated":
            fields["normalize"] = overall_words(subject)
    if profile.sizes and subject.resizes:
        fields["geometry"] = str(profile.outline)
        resizing = [size for size in profile.sizes.values() if size.plan.resizes]
        if resizing:
            fields["interpolation"] = " or, by size, ".join(dict.fromkeys(map(resampler_words, resizing)))
    if padded := profile.widest_pad or next((size for size in profile.sizes.values() if size.border), None):
        fields["pad"] = pad_words(padded)
    if profile.sizes:
        turns = dict.fromkeys(turn_words(size.orientation) for size in profile.sizes.values())
        fields["orientation"] = " or, by size, ".join(turns)
    if subject.applies_exif is not None:
        fields["exif"] = "applied" if subject.applies_exif else "ignored"
    return fields


def _geometry(source: SourceSize, size: RecoveredSize | None) -> model.SizeGeometry:
    if size is None:
        return model.SizeGeometry(source=source, x=None, y=None, resamplers=())
    shifts = size.sampling.shifts or (None, None)
    is_known = size.sampling.certainty != "unknown"
    return model.SizeGeometry(
        source=source,
        x=_axis(size, size.x, size.plan.x, shifts[0]),
        y=_axis(size, size.y, size.plan.y, shifts[1]),
        resamplers=size.sampling.resamplers if is_known else (),
    )


def _axis(size: RecoveredSize, trace: AxisTrace, plan: AxisPlan, shift: Shift | None) -> model.AxisGeometry:
    line = trace.line
    if size.sampling.certainty != "unknown":
        line = shift.line(plan) if shift else line_of(plan, placement_of(RESAMPLERS[size.recipe.resampler]))
    return model.AxisGeometry(
        step=round(line.step, 8),
        origin=round(line.origin, 5),
        first=trace.picture.start,
        last=trace.picture.stop - 1,
    )
