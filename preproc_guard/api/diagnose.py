"""One whole check: probe the sides, recover and compare them, and gather what was found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from preproc_guard.api.later_calls import later_calls, news_of
from preproc_guard.api.outputs import OutputsRequest, check_outputs, seems_a_detector
from preproc_guard.api.second_stage import reach_second_stage
from preproc_guard.compare.comparing import Comparison, compare
from preproc_guard.compare.frames import find_frame_faults
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.unexplained import find_in_photos
from preproc_guard.errors import SideError
from preproc_guard.expected_warnings import EXPECTED_WARNINGS_OFF
from preproc_guard.explain import coverage, figures
from preproc_guard.explain.findings import findings_of
from preproc_guard.explain.heads import outputs_summary
from preproc_guard.explain.previews import previews
from preproc_guard.findings.collector import Collector, NotChecked, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.identify.first_layer import FirstLayers, Simulator, attach_constants
from preproc_guard.identify.photo_run import (
    PhotoResults,
    investigate,
    repeat_photos,
    run_photos,
)
from preproc_guard.identify.photos_only.preparing import fall_back_to_photos, fit_sides
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.readings import look_for_randomness, look_for_rare_steps, readings
from preproc_guard.identify.yuv import study_frames, takes_frames
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.parallel import usable_cores
from preproc_guard.probes.frames import size_of
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import SourceSize
from preproc_guard.progress import doing
from preproc_guard.reports.model import Preview, Report, SideSummary
from preproc_guard.sides.base import BlockingFaultError, FrameSide, Side
from preproc_guard.sides.pass_through import PassThroughSide
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.words import counted
from preproc_guard.worker.images import InputImage

_PREVIEWS = 3
_NEXT_STEPS: tuple[str, ...] = (
    "Run again with --images on your own photos, and --source-size at your camera's size.",
    "If accuracy is still low, `preproc-guard impact` with --onnx and --images measures quantisation.",
)
_LOOK_AT_DECODING = "If that costs little, look at the code that decodes the outputs."
_TRY_OUTPUTS = (
    "Add --outputs to check the way back too: how the outputs are decoded and mapped to the source."
)
_BEYOND_THE_HOST = NotChecked(Topic.MODEL, "The model itself, its quantisation, and whatever the board adds.")


@dataclass(frozen=True)
class CheckRequest:
    sides: Mapping[str, Side]
    """By "spec", "train" and "deploy". The others are compared with the first."""
    settings: CheckSettings
    spec: Spec | None = None
    facts: ModelFacts = field(default_factory=ModelFacts)
    photos: Sequence[Photo] = ()
    source_sizes: tuple[SourceSize, ...] = ()
    simulator: Simulator | None = None
    jobs: int = field(default_factory=usable_cores)
    wants_previews: bool = False
    outputs: OutputsRequest | None = None


@dataclass(frozen=True)
class Diagnosis:
    found: Collector
    figures: dict[str, Any]
    """The report's fields that hold measurements."""
    sides: Sequence[ProbedSide] = ()
    pair: Pair | None = None
    """The reference and deployment, where they could be compared."""
    suggests_outputs: bool = False
    training: Pair | None = None
    """The spec and training, where there are three sides."""
    way_back: Pair | None = None
    """`pair`, with what --outputs found too."""

    def report(self, settings: CheckSettings, beyond: NotChecked = _BEYOND_THE_HOST) -> Report:
        found = Collector(*self.found.entries, beyond if self.sides else None)
        steps = _NEXT_STEPS if found.verdict(settings) == "match" else ()
        if steps and self.figures["probes"].sad.images:
            steps = steps[1:]
        if self.suggests_outputs:
            steps = (*steps, _TRY_OUTPUTS)
        elif steps and not self.figures.get("outputs"):
            steps = (*steps, _LOOK_AT_DECODING)
        return Report(**found.conclusion(settings), **self.figures, next_steps=steps)


def diagnose(request: CheckRequest) -> Diagnosis:
    try:
        with (
            np.errstate(all="ignore"),
            EXPECTED_WARNINGS_OFF,
            TemporaryDirectory(prefix="preproc-guard-") as folder,
        ):
            diagnosis = _diagnose_both_ways(request, Path(folder))
        diagnosis.found.add(*(finding for side in request.sides.values() for finding in side.info.findings))
    except BlockingFaultError as error:
        sides = {
            n: SideSummary(label=side.info.label, form=side.info.form) for n, side in request.sides.items()
        }
        gap = NotChecked(Topic.EVERYTHING, "Everything else: this fault leaves no whole picture to measure.")
        diagnosis = Diagnosis(Collector(error.finding, gap), {"sides": sides})
    diagnosis.found.add(*request.facts.judge(diagnosis.pair))
    return diagnosis


def _diagnose_both_ways(request: CheckRequest, folder: Path) -> Diagnosis:
    wanted, photos = request.outputs, request.photos
    if wanted is None:
        diagnosis = _diagnose_any_source(request, folder)
        pair = diagnosis.pair
        is_own = pair and not pair.observed.info.is_spec
        return replace(
            diagnosis, suggests_outputs=bool(pair and is_own and seems_a_detector(pair, request.facts))
        )
    script, stage = wanted.script, None
    if script and script.worker.runner.settings["model"]:
        stage = reach_second_stage(script, wanted.onnx, photos, request.spec, folder)
    if stage:
        # The photos and --onnx were the detector's.
        wanted, sides = (
            replace(wanted, onnx=None, is_second_stage=True, takes_crops=bool(stage.sizes)),
            {**request.sides, "deploy": stage.side},
        )
        request = replace(request, sides=sides, photos=(), source_sizes=stage.sizes or request.source_sizes)
    diagnosis = _diagnose_any_source(request, folder)
    diagnosis.found.add(*(stage.entries if stage else ()))
    side = diagnosis.sides[-1].side
    doing("Planting objects in the outputs")
    back = check_outputs(wanted, side, diagnosis.pair, request.facts, photos, folder, diagnosis.found)
    if not diagnosis.pair or not back or not back.observed.outputs:
        return diagnosis
    diagnosis.figures["outputs"] = outputs_summary(back.observed.outputs)
    return replace(
        diagnosis, way_back=replace(back, differences=(*diagnosis.pair.differences, *back.differences))
    )


def _diagnose_any_source(request: CheckRequest, folder: Path) -> Diagnosis:
    deployed, spec = request.sides["deploy"], request.spec
    deployed.expect(next(iter(request.facts.shapes), None))
    if spec and (camera := spec.source):
        request = replace(request, source_sizes=request.source_sizes or (size_of(camera),))
        deployed.expect(spec.shape)
        if deployed.info.answers_probes and takes_frames(deployed, camera, folder):
            request = replace(request, sides={**request.sides, "deploy": FrameSide(deployed, camera)})
            return _diagnose_frames(request, camera, folder)
    for side in request.sides.values():
        fall_back_to_photos(side, request.photos, request.source_sizes, folder)
    request = replace(
        request, sides={**request.sides, "deploy": PassThroughSide(deployed, request.facts.native_input)}
    )
    diagnosis = _diagnose(request, folder)
    if diagnosis.pair:
        _refuse_misread_dumps(diagnosis.pair)
        if deployed.info.answers_probes:
            _add_later_calls(diagnosis, request, folder)
    return diagnosis


def _refuse_misread_dumps(pair: Pair) -> None:
    """A shape that was guessed, and is not the model's, stands only if the probes come out whole in it."""
    for side in pair.sides:
        is_whole = any(size.sampling.certainty == "exact" for size in side.sizes.values()) and not side.steps
        if (guess := side.info.guessed_shape) and not is_whole and side.info.model_shape != side.shape:
            raise SideError(
                f"Cannot read the dumps of {side.info.label}: they seem to hold {guess}, which is not "
                "the model's "
                f"{side.info.model_shape}, and no probe comes out whole in that shape. Write the "
                "buffer alone, "
                "or pass --dump-size and --dump-dtype."
            )


def _add_later_calls(diagnosis: Diagnosis, request: CheckRequest, folder: Path) -> None:
    assert diagnosis.pair
    reference = diagnosis.sides[0]
    calls = later_calls(diagnosis.sides[-1], reference, folder, diagnosis.found)
    for call, other in calls:
        again = replace(
            request, sides={reference.name: other, "deploy": call.side}, photos=(), wants_previews=False
        )
        try:
            later = _diagnose(again, folder)
        except SideError as error:
            diagnosis.found.leave_open(
                Topic.OTHER_INPUTS, f"{call.where}, the array is another, and could not be probed. {error}"
            )
            continue
        known = [*diagnosis.found.of(Finding), *request.sides["deploy"].info.findings]
        diagnosis.found.add(
            *news_of(call, later.pair, [*later.found.of(Finding), *call.side.info.findings], known)
        )


def _diagnose_frames(request: CheckRequest, camera: Camera, folder: Path) -> Diagnosis:
    reading = study_frames(request.sides["deploy"], camera, folder)
    unused = [NotChecked(Topic.SOURCES, "Your images, since deployment takes camera frames.")] * bool(
        request.photos
    )
    request = replace(request, photos=())
    diagnosis = _diagnose(request, folder, camera, compares=not reading.is_misread)
    if reading.is_misread and reading.can_rewrite:
        # The figures stay those of the frames as the camera gives them.
        as_given = {name: diagnosis.figures[name] for name in ("probes", "previews")}
        with TemporaryDirectory(dir=folder) as other:
            diagnosis = _diagnose(request, Path(other), reading.taken_for)
        diagnosis.figures.update(as_given)
    pair = Pair(diagnosis.sides[0].known, diagnosis.sides[-1].known, request.settings.tolerance)
    pair = pair.searched(lambda each: find_frame_faults(each, reading))
    diagnosis.found.add(*findings_of(pair), *unused, *coverage.of_frames(reading))
    return diagnosis


def _diagnose(
    request: CheckRequest, folder: Path, camera: Camera | None = None, compares: bool = True
) -> Diagnosis:
    recorded = fit_sides(request.sides, request.photos)
    named = {**request.sides, **(recorded.fitted_sides if recorded else {})}
    sides = [ProbedSide(name, side) for name, side in named.items()]
    runner = ProbeRunner(sides, folder, () if recorded else request.source_sizes, camera)
    runner.study_base(recorded.sizes[0] if recorded else size_of(camera) if camera else None)
    attach_constants(sides, request.facts.npu, request.spec)
    layers = FirstLayers(sides[0].known, request.settings.tolerance, request.simulator)
    runner.study_sizes(layers)
    if recorded:
        recorded.complete(runner)
    photos = run_photos(sides, layers, request.photos, request.jobs) if request.photos else {}
    comparisons = [
        _compare(runner, probed, layers, photos.get((sides[0].name, probed.name), PhotoResults()))
        for probed in sides[1:]
        if compares and not any(each.known.is_random for each in sides)
    ]
    if any(each.known.is_random for each in sides):
        comparisons = []
    if camera:
        sides[-1].learn(failures={})
    pairs, on_photos = [each.pair for each in comparisons], photos.get(("train", "deploy"))
    found = Collector(*(finding for pair in pairs for finding in findings_of(pair)), *coverage.checked(pairs))
    if recorded:
        origin = f"By a fit to {counted(len(recorded.photos), 'photo')}: "
        found.revise(lambda each: each.model_copy(update={"evidence": origin + each.evidence}))
        found.add(*coverage.of_photos_only(recorded))
    for pair in pairs:
        results = photos.get((pair.expected.name, pair.observed.name))
        found.add(*coverage.of_named_sources(replace(pair, source_sizes=request.source_sizes), results))
    found.add(*(entry for probed in sides for entry in coverage.of_side(probed.known)))
    found.add(*(entry for each in comparisons for entry in coverage.of_comparison(each)))
    compared = {side.name: side for pair in pairs for side in pair.sides}
    measured = {
        "tolerance": layers.tolerance,
        "probes": figures.probe_figures(runner, layers, on_photos, recorded.photos[0] if recorded else None),
        "sides": {
            each.name: figures.side_summary(side, figures.recovered_words(side))
            if (side := compared.get(each.name))
            else figures.side_summary(each.known)
            for each in sides
        },
        "proof": None if recorded else figures.proof(comparisons),
        "previews": _previews(runner, layers, on_photos, request.photos) if request.wants_previews else (),
    }
    return Diagnosis(
        found, measured, sides, pairs[-1] if pairs else None, training=pairs[0] if pairs[1:] else None
    )


def _compare(
    runner: ProbeRunner, probed: ProbedSide, layers: FirstLayers, photos: PhotoResults
) -> Comparison:
    reference = runner.sides[0]

    def compared() -> Comparison:
        pairs = [
            Pair(*both, layers.tolerance, runner.source_sizes) for both in product(*readings(runner, probed))
        ]
        comparison = compare(pairs, dict(runner.differences.get((reference.name, probed.name), {})), photos)
        probed.learn(npu=comparison.pair.observed.npu)
        return comparison

    doing("Comparing the sides")
    if any(each.is_error for each in runner.differences.get((reference.name, probed.name), {}).values()):
        probed.side.expect_trace()
    comparison = compared()
    if photos.suspects and not comparison.pair.errors and comparison.pair.both_resize:
        repeat_photos((reference, probed), layers, photos.suspects)
        investigate(runner, probed, [photo for photo, _ in photos.suspects])
        comparison = compared()
    leftover = comparison.leftover
    pair = comparison.pair.searched(lambda each: find_in_photos(each, photos.suspects, leftover))
    if pair.errors or leftover.has_shared_step:
        for each, side in zip((reference, probed), pair.sides, strict=True):
            look_for_randomness(runner, each, side, leftover.odd_sizes)
    if not pair.errors:
        look_for_rare_steps(runner, probed)
    return replace(comparison, pair=pair)


def _previews(
    runner: ProbeRunner, layers: FirstLayers, results: PhotoResults | None, photos: Sequence[Photo]
) -> tuple[Preview, ...]:
    worst = [photo for photo, _ in results.worst[:_PREVIEWS]] if results else []
    others: list[InputImage] = [*photos[:_PREVIEWS], *runner.probes([HOLDOUT], runner.base)]
    return tuple(
        islice(previews(runner.sides[0].known, runner.sides[-2:], layers, worst or others), len(worst) or 1)
    )
