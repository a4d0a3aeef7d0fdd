"""One whole check: probe the sides, recover and compare them, and write the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from preproc_guard.arrays import Shape
from preproc_guard.compare.comparing import Comparison, compare, look_for_randomness
from preproc_guard.compare.unexplained import report_unreplayed_photos
from preproc_guard.errors import PreprocGuardError
from preproc_guard.expected_warnings import EXPECTED_WARNINGS_OFF
from preproc_guard.explain import coverage, figures
from preproc_guard.explain.previews import previews
from preproc_guard.findings.collector import Verdict, settle, verdict_of
from preproc_guard.findings.finding import Finding
from preproc_guard.identify.first_layer import FirstLayers, Simulator, assume_missing_constants
from preproc_guard.identify.photo_run import PhotoProgress, PhotoResults, investigate, run_photos
from preproc_guard.identify.photos_only.preparing import fit_sides
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import NO_NPU, ProbedSide
from preproc_guard.identify.yuv import frame_findings, study_frames, takes_frames
from preproc_guard.parallel import usable_cores
from preproc_guard.probes.frames import size_of
from preproc_guard.probes.images import Photo
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.probe import SourceSize
from preproc_guard.reports.model import ProbeFigures, Report, SideSummary
from preproc_guard.sides.base import BlockingFaultError, Side, shape_of
from preproc_guard.sides.frames import FrameSide
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.images import InputImage

_PREVIEWS = 3


@dataclass(frozen=True)
class CheckRequest:
    sides: Mapping[str, Side]
    """By "spec", "train" and "deploy". The others are held to the first."""
    settings: CheckSettings
    spec: Spec | None = None
    npu: NpuStage | None = None
    """The deployed side's constants, where the user or a model file states them."""
    model: Shape | None = None
    photos: Sequence[Photo] = ()
    source_size: SourceSize | None = None
    simulator: Simulator | None = None
    jobs: int = field(default_factory=usable_cores)
    progress: PhotoProgress | None = None
    wants_previews: bool = False


def diagnose(request: CheckRequest) -> tuple[Report, list[Comparison]]:
    """The report holds the probes' own findings. `conclude` gives it its verdict."""
    try:
        with np.errstate(all="ignore"), EXPECTED_WARNINGS_OFF:
            report, comparisons = _diagnose_any_source(request)
    except BlockingFaultError as error:
        sides = {
            n: SideSummary(label=side.info.label, form=side.info.form) for n, side in request.sides.items()
        }
        gap = "Everything else: this fault leaves no whole picture to measure."
        return Report(verdict="mismatch", findings=(error.finding,), not_checked=(gap,), sides=sides), []
    own = [finding for side in request.sides.values() for finding in side.info.findings]
    return report.model_copy(update={"findings": (*report.findings, *own)}), comparisons


def _diagnose_any_source(request: CheckRequest) -> tuple[Report, list[Comparison]]:
    deployed = request.sides["deploy"]
    deployed.expect(request.model)
    spec = request.spec
    camera = spec.source if spec else None
    if spec and camera:
        request = replace(request, source_size=request.source_size or size_of(camera))
        deployed.expect(shape_of(spec))
    with TemporaryDirectory(prefix="preproc-guard-") as temporary:
        folder = Path(temporary)
        if camera and deployed.info.answers_probes and takes_frames(deployed, camera, folder):
            request = replace(request, sides={**request.sides, "deploy": FrameSide(deployed, camera)})
            return _diagnose_frames(request, camera, folder)
        return _diagnose(request, folder)


def _diagnose_frames(request: CheckRequest, camera: Camera, folder: Path) -> tuple[Report, list[Comparison]]:
    subject = ProbedSide("deploy", request.sides["deploy"])
    reading = study_frames(subject, camera, folder)
    gaps = ["Your images, since deployment takes camera frames."] if request.photos else []
    request = replace(request, photos=())
    report, comparisons = _diagnose(request, folder, camera, compares=not reading.is_misread)
    if reading.hides_the_rest:
        gaps.append("Everything after the frame's decoding: mend that first, and make the dumps again.")
    elif reading.is_misread:
        # The figures stay those of the frames as the camera gives them.
        with TemporaryDirectory(dir=folder) as other:
            mended, comparisons = _diagnose(request, Path(other), reading.taken_for)
        report = mended.model_copy(update={"probes": report.probes, "previews": report.previews})
    update = {
        "findings": (*frame_findings(reading, subject, request.settings.tolerance), *report.findings),
        "checked": (*report.checked, *reading.checked()),
        "not_checked": (*gaps, *reading.gaps(), *report.not_checked),
    }
    return report.model_copy(update=update), comparisons


def _diagnose(
    request: CheckRequest, folder: Path, camera: Camera | None = None, compares: bool = True
) -> tuple[Report, list[Comparison]]:
    recorded = fit_sides(request.sides, request.photos)
    sides = {**request.sides, **(recorded.fitted_sides if recorded else {})}
    subjects = [ProbedSide(name, side) for name, side in sides.items()]
    runner = ProbeRunner(subjects, folder, request.source_size, camera)
    runner.study_base(recorded.sizes[0] if recorded else size_of(camera) if camera else None)
    _attach_constants(subjects, request)
    layers = FirstLayers(subjects[0], request.settings.tolerance, request.simulator)
    runner.study_sizes(layers)
    if recorded:
        recorded.complete(runner)
    photos = {}
    if request.photos:
        photos = run_photos(subjects, layers, request.photos, request.jobs, request.progress)
    comparisons = [
        _compare(runner, subject, request.settings.tolerance, photos.get((subjects[0].name, subject.name)))
        for subject in subjects[1:]
        if compares and not any(each.is_random for each in subjects)
    ]
    if any(subject.is_random for subject in subjects):
        comparisons = []
    if camera:
        subjects[-1].failures.clear()
    report = _report(runner, layers, photos, comparisons)
    if request.wants_previews:
        worst = [photo for photo, _ in photos[("train", "deploy")].worst[:_PREVIEWS]] if photos else []
        others: list[InputImage] = [*request.photos[:_PREVIEWS], *runner.probes([HOLDOUT], runner.base)]
        shown = tuple(islice(previews(subjects[0], subjects[-2:], layers, worst or others), len(worst) or 1))
        report = report.model_copy(update={"previews": shown})
    return recorded.restate(report, subjects, layers) if recorded else report, comparisons


def _report(
    runner: ProbeRunner,
    layers: FirstLayers,
    photos: Mapping[tuple[str, str], PhotoResults],
    comparisons: Sequence[Comparison],
) -> Report:
    subjects, scene = runner.subjects, f"{HOLDOUT}-{runner.base}"
    profiles = {p.subject.name: p for each in comparisons for p in (each.pair.expected, each.pair.observed)}
    return Report(
        verdict="inconclusive",
        findings=tuple(finding for each in comparisons for finding in each.pair.findings),
        undecided=tuple(dict.fromkeys(coverage.undecided(subjects, comparisons))),
        checked=tuple(coverage.checked(comparisons)),
        not_checked=tuple(
            dict.fromkeys([*_photo_gaps(photos), *coverage.not_checked(subjects, comparisons)])
        ),
        tolerance=layers.tolerance,
        sides={each.name: figures.side_summary(each, profiles.get(each.name)) for each in subjects},
        probes=ProbeFigures(
            red_image={each.name: figures.red_image(each) for each in subjects},
            sad=figures.sad(runner.all_stats.get(("train", "deploy"), {}), photos.get(("train", "deploy"))),
            tensor_statistics={
                each.name: figures.tensor_statistics(each, each.sample, layers, scene) for each in subjects
            },
        ),
        proof=figures.proof(comparisons),
    )


def conclude(report: Report, more: Sequence[Finding], gaps: Sequence[str], settings: CheckSettings) -> Report:
    """Add what was found without probing, and decide."""
    findings = settle([*report.findings, *more], settings)
    verdict = verdict_of(findings, bool(report.undecided), settings)
    has_photos = bool(report.probes and report.probes.sad.images)
    return report.model_copy(
        update={
            "verdict": verdict,
            "findings": findings,
            "not_checked": (*gaps, *report.not_checked),
            "next_steps": tuple(_next_steps(verdict, has_photos)),
        }
    )


def _attach_constants(subjects: Sequence[ProbedSide], request: CheckRequest) -> None:
    for subject in subjects:
        stated = request.npu if subject.name == "deploy" else None
        subject.npu = stated or subject.side.info.npu or NO_NPU
    if request.npu:
        counts = {len(request.npu.mean), len(request.npu.std)} - {1}
        if counts - {subject.sample.shape.channels for subject in subjects}:
            raise PreprocGuardError(
                f"The NPU's constants from {request.npu.source} are for {max(counts)} channels, "
                f"but the input has {subjects[0].sample.shape.channels}."
            )
    assume_missing_constants(subjects[0], list(subjects[1:]), request.spec)


def _compare(
    runner: ProbeRunner, subject: ProbedSide, tolerance: float, photos: PhotoResults | None
) -> Comparison:
    tagged = photos.tagged if photos else []
    comparison = compare(runner, subject, tolerance, tagged)
    if photos and photos.suspects and not comparison.has_error and comparison.pair.both_resize:
        investigate(runner, subject, [photo for photo, _ in photos.suspects])
        comparison = compare(runner, subject, tolerance, tagged)
    if photos:
        report_unreplayed_photos(comparison.pair, photos.suspects)
    if comparison.has_error or comparison.pair.undecided:
        look_for_randomness(runner, comparison)
    return comparison


def _photo_gaps(photos: Mapping[tuple[str, str], PhotoResults]) -> Iterator[str]:
    skipped = photos[("train", "deploy")].skipped if photos else []
    if skipped:
        yield f"{len(skipped)} of your images. {skipped[0]}"


def _next_steps(verdict: Verdict, has_photos: bool) -> Iterator[str]:
    if verdict != "match":
        return
    if not has_photos:
        yield "Run again with --images on your own photos, and --source-size at your camera's size."
    yield "If accuracy is still low, `preproc-guard impact` with --onnx and --images measures quantisation."
    yield "If that costs little, look at the code that decodes the outputs."
