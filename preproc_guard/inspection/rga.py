"""Whether RGA can turn a source into the model's input in one job."""

import math
from collections.abc import Iterator
from functools import partial

from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.collector import Collector, Topic, Undecided
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.probes.frames import size_of
from preproc_guard.probes.probe import SourceSize
from preproc_guard.reports.model import Report
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.geometry import Plan, plan_geometry
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.spec.platforms import RgaLimits, chip

_DOCUMENTED = "From Rockchip's RGA documentation, not from a board."
_finding = partial(make_finding, side=None)


def judge_for_rga(spec: Spec, source: SourceSize | None, settings: CheckSettings) -> Report:
    """`source` is a packed RGB source. Without it, the spec's camera frames are the source."""
    camera = None if source else spec.source
    source = source or (size_of(camera) if camera else None)
    if source is None:
        raise PreprocGuardError("Give --source-size, or add a `source` section to the spec.")
    limits = chip(spec.rknn.platform).rga
    if limits is None:
        text = f"Rockchip's RGA guide does not name the {spec.rknn.platform}, so its limits are unknown."
        return Report(**Collector(Undecided(Topic.HARDWARE, text)).conclusion(settings))
    turned = source.rotated() if axes_of(spec.orientation)[0] else source
    plan = plan_geometry(spec.resize, spec.size, *turned)
    found = Collector(
        *_stride("source", camera.padded.width if camera else source.width, limits),
        *_stride("model's input", spec.size.width, limits),
        *_too_large("source", source, limits.largest_source),
        *_too_large("model's input", _size(spec), limits.largest_result),
        *_scale(plan, source, limits),
        *_decoding(camera),
        *(_odd_window(plan) if camera else ()),
    )
    found.check(f"RGA's documented limits on {spec.rknn.platform}, from {source} to {_size(spec)}")
    found.skip(Topic.RESAMPLER, "RGA's pixels. It shrinks by averaging, with weights that are not published.")
    step = "Measure RGA's resampler on the board: `preproc-guard device verify`, or dumps of the probes."
    return Report(**found.conclusion(settings), next_steps=(step,))


def _size(spec: Spec) -> SourceSize:
    return SourceSize(spec.size.width, spec.size.height)


def _stride(buffer: str, pitch: int, limits: RgaLimits) -> Iterator[Finding]:
    multiple = limits.stride_multiple
    if pitch % multiple:
        lower, upper = pitch - pitch % multiple, pitch + -pitch % multiple
        widths = f"{lower} or {upper}" if lower else str(upper)
        yield _finding(
            "stride.rga",
            f"RGA cannot take the {buffer}, whose rows are {pitch} pixels apart.",
            f"a width stride that is a multiple of {multiple}",
            str(pitch),
            _DOCUMENTED,
            f"Give that buffer a width stride of {upper}, or make it {widths} pixels wide.",
        )


def _too_large(buffer: str, size: SourceSize, largest: tuple[int, int]) -> Iterator[Finding]:
    if size.width > largest[0] or size.height > largest[1]:
        limit = f"at most {SourceSize(*largest)}"
        summary = f"The {buffer} is larger than RGA takes."
        yield _finding("geometry.rga-size", summary, limit, str(size), _DOCUMENTED, f"Make it {limit}.")


def _decoding(camera: Camera | None) -> Iterator[Finding]:
    if camera and (camera.matrix, camera.range) == ("bt709", "full"):
        yield _finding(
            "color-space.rga",
            "RGA lists no mode that decodes BT.709 at full range.",
            "BT.601 at either range, or BT.709 at limited range",
            "BT.709 at full range",
            _DOCUMENTED,
            "Have the camera give limited range, or decode on the CPU with the code from `emit --to c`.",
        )


def _scale(plan: Plan, source: SourceSize, limits: RgaLimits) -> Iterator[Finding]:
    scale = max((plan.x.scale, plan.y.scale), key=lambda each: max(each, 1 / each))
    factor, limit = max(scale, 1 / scale), limits.scale_on_every_core
    if factor <= limit:
        return
    is_possible = factor <= limits.scale_on_some_core
    change = limit / factor if scale < 1 else factor / limit
    whole, multiple = math.floor if scale < 1 else math.ceil, limits.stride_multiple
    fitting = SourceSize(
        multiple * whole(source.width * change / multiple), 2 * whole(source.height * change / 2)
    )
    yield _finding(
        "geometry.rga-scale",
        f"The picture {'shrinks' if scale < 1 else 'grows'} {factor:.1f} times, "
        + ("which only the RGA2 core can do." if is_possible else "which RGA cannot do in one job."),
        f"at most {limit} times",
        f"{factor:.1f} times",
        _DOCUMENTED,
        f"Use a source of {'at most' if scale < 1 else 'at least'} {fitting}. "
        "Two jobs would also fit, but they resample twice.",
        severity="warning" if is_possible else "error",
    )


def _odd_window(plan: Plan) -> Iterator[Finding]:
    """RGA crops in the source, where NV12 needs even offsets and sizes."""
    window = []
    for axis in (plan.x, plan.y):
        first = max(round(-axis.origin / axis.scale), 0)
        window.append((first, min(round((axis.size - axis.origin) / axis.scale), axis.source) - first))
    (left, width), (top, height) = window
    if any(value % 2 for value in (left, top, width, height)):
        even = [value - value % 2 for value in (width, height, left, top)]
        yield _finding(
            "geometry.rga-even",
            "The part of the frame that the spec keeps has an odd size or offset, and RGA needs even ones.",
            "even sizes and offsets",
            f"{width}x{height} at ({left}, {top})",
            _DOCUMENTED,
            "Crop {}x{} at ({}, {}), which moves the picture by about a source pixel.".format(*even),
            severity="warning",
        )
