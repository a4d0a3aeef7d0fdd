"""The rows of the table: how each makes the model's outputs for a photo, and what it has measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding
from preproc_guard.impact.box_labels import BoxLabels
from preproc_guard.impact.detections import Detections, DetectionTotals, Detector
from preproc_guard.impact.mean_ap import MeanAp
from preproc_guard.impact.measures import AccuracyTotals, OutputTotals
from preproc_guard.impact.metric import Geometry, Metric, MetricTotals
from preproc_guard.impact.outputs import ModelOutput
from preproc_guard.impact.replaying.findings import Replays
from preproc_guard.impact.report import Estimate, Row, RowKind, Score
from preproc_guard.impact.scene import ComparedSides, NoFigureError, PhotoPair
from preproc_guard.impact.simulation import Simulation, simulate
from preproc_guard.targets.conversion.onnx_model import OnnxModel

RowRun = Callable[[PhotoPair, list[Array]], list[Array]]
"""From a photo and the reference's outputs to the row's own."""

# On fewer of the photos than this, a row cannot fairly stand beside the others.
_LEAST_SHARE = 0.9


@dataclass(frozen=True)
class RowPlan:
    kind: RowKind
    title: str
    prepare: Callable[[], RowRun]
    """Raises NoFigureError for a row that cannot be measured."""
    geometry: Geometry = "train"
    code: str | None = None


def plan_rows(
    sides: ComparedSides, findings: Sequence[Finding], model: OnnxModel, simulation: Simulation | str
) -> Iterator[RowPlan]:
    """In place of a simulation, a text says why there is none."""
    replays, is_int8 = Replays(sides), isinstance(simulation, str) or simulation.deploys_int8

    def alone(finding: Finding) -> RowRun:
        replay = replays.of(finding)
        return lambda scene, _: model.run(replay(scene))

    def require_acceptance() -> None:
        if sides.refusals:
            raise NoFigureError(f"RKNN would refuse the deployed array ({sides.refusals[0]})")

    def deployed() -> RowRun:
        require_acceptance()
        return lambda scene, _: model.run(scene.require_fitting_deployment().tensor)

    def simulator() -> Simulation:
        if isinstance(simulation, str):
            raise NoFigureError(simulation)
        return simulation

    def correct(quantized: bool) -> RowRun:
        constants = simulator().right_constants
        build = simulator().build(constants, quantized=quantized)
        return lambda scene, like: simulate(build, constants.host_for(scene.train.tensor), like)

    def deployed_int8() -> RowRun:
        require_acceptance()
        build = simulator().build(simulator().deployed_constants, quantized=is_int8, as_deployed=True)
        return lambda scene, like: simulate(build, scene.require_fitting_deployment().host, like)

    yield RowPlan("reference", "training (reference)", lambda: lambda _, outputs: outputs)
    for finding in {each.code: each for each in findings}.values():
        geometry: Geometry = "deploy" if finding.family == "geometry" else "train"
        yield RowPlan("finding", f"only {finding.code}", partial(alone, finding), geometry, finding.code)
    yield RowPlan("deployed", "deployed", deployed, "deploy")
    yield RowPlan("float16", "correct, simulator float16", partial(correct, False))
    yield RowPlan("int8", "correct, simulator int8", partial(correct, True))
    yield RowPlan(
        "deployed-int8", f"deployed, simulator {'int8' if is_int8 else 'float16'}", deployed_int8, "deploy"
    )


class RowTotals:
    def __init__(
        self,
        plan: RowPlan,
        outputs: Sequence[ModelOutput],
        labelled: ModelOutput | None,
        metric: Metric | None,
        reference: "RowTotals | None",
        detector: Detector | None = None,
        boxes: BoxLabels | None = None,
    ) -> None:
        self._plan, self._reference, self._detector = plan, reference or self, detector
        self._detections, self._mean_ap = DetectionTotals(), MeanAp(boxes) if boxes else None
        self._latest: Detections | None = None
        self._outputs = [OutputTotals(each) for each in outputs]
        self._accuracy = AccuracyTotals(outputs, labelled) if labelled else None
        self._metric: MetricTotals | None = (
            MetricTotals(metric, plan.geometry, reference._metric if reference else None) if metric else None
        )
        self._count = 0
        self._run: RowRun | None = None
        self._problem: str | None = None
        try:
            self._run = plan.prepare()
        except NoFigureError as error:
            self._problem = str(error)

    def add(self, scene: PhotoPair, reference: list[Array], label: int | None) -> None:
        if self._run is None:
            return
        file = scene.train.photo.file
        try:
            outputs = self._run(scene, reference)
            self._add_detections(outputs, scene)
        except NoFigureError as error:
            self._problem = self._problem or f"{error} (first on {file.name})"
            return
        self._count += 1
        for totals, ours, theirs in zip(self._outputs, reference, outputs, strict=True):
            totals.add(ours, theirs)
        if self._accuracy and label is not None:
            self._accuracy.add(reference, outputs, label)
        if self._metric:
            self._metric.add(outputs, file)

    def _add_detections(self, outputs: Sequence[Array], scene: PhotoPair) -> None:
        """The reference's come first for each photo."""
        self._latest = None
        if self._detector:
            self._latest = self._detector.detect(outputs, scene, self._plan.geometry)
            if self._reference._latest is None:
                raise NoFigureError("the reference's boxes could not be mapped to the photo")
            self._detections.add(self._reference._latest, self._latest)
            if self._mean_ap:
                self._mean_ap.add(self._latest, scene.train.photo)

    @cached_property
    def _mean_ap_value(self) -> float:
        return self._mean_ap.value() if self._mean_ap else 0.0

    def _mean_ap_score(self) -> Score:
        value, reference = self._mean_ap_value, self._reference
        is_comparable = reference is not self and reference._count == self._count
        drop = Estimate(value=100 * (reference._mean_ap_value - value)) if is_comparable else None
        return Score(value=Estimate(value=value), drop=drop)

    def row(self, photos: int) -> Row:
        plan, missed = self._plan, photos - self._count
        if self._count < _LEAST_SHARE * photos:
            where = f"on {missed} of the {photos} photos, " if self._count else ""
            return Row(kind=plan.kind, title=plan.title, code=plan.code, note=f"{where}{self._problem}")
        return Row(
            kind=plan.kind,
            title=plan.title,
            code=plan.code,
            images=self._count,
            note=f"without {missed} of the photos: {self._problem}" if missed else None,
            outputs=tuple(each.figures() for each in self._outputs),
            accuracy=self._accuracy.score(with_drop=plan.kind != "reference") if self._accuracy else None,
            metric=self._metric.score() if self._metric else None,
            detections=self._detections.figures() if self._detector else None,
            mean_ap=self._mean_ap_score() if self._mean_ap else None,
        )
