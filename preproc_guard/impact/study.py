"""Sending every photo through every row, one photo at a time, and writing the report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.api.arguments import Arguments
from preproc_guard.errors import ImageError, PreprocGuardError
from preproc_guard.explain.heads import head_words
from preproc_guard.impact.box_labels import BoxLabels, read_box_labels
from preproc_guard.impact.detections import SHOWN, Detector
from preproc_guard.impact.judging import Judge
from preproc_guard.impact.labels import Labels, class_folders, index_classes, read_classes
from preproc_guard.impact.mean_ap import require_pycocotools
from preproc_guard.impact.metric import Metric, counts_in_hundredths
from preproc_guard.impact.outputs import ModelOutput, describe_outputs
from preproc_guard.impact.report import ImpactReport, ModelSummary, OutputSummary, PhotoSample, Row, Task
from preproc_guard.impact.rows import RowTotals, plan_rows
from preproc_guard.impact.scene import ComparedSides
from preproc_guard.impact.simulation import Simulation
from preproc_guard.inspection.model_outputs import OutputSources
from preproc_guard.probes.photos import Photo
from preproc_guard.progress import doing
from preproc_guard.reports.model import Report
from preproc_guard.spec.outputs import OutputsSection
from preproc_guard.targets.conversion.onnx_model import OnnxModel
from preproc_guard.words import some


@dataclass(frozen=True)
class Settings:
    onnx: Path
    labels: Path | None = None
    classes: str | None = None
    metric: str | None = None
    max_drop: float | None = None
    task: Task | None = None
    output_name: str | None = None
    max_images: int | None = None
    calibration: Sequence[str] = ()
    config: Mapping[str, Any] = field(default_factory=dict)
    simulator: bool = True
    wants_previews: bool = False
    feed: Sequence[str] = ()


_FEW_PHOTOS = 100
_MOST_SKIPPED_KEPT = 10
# Any trained detector is above this, and one with mixed-up labels below.
_LEAST_MEAN_AP = 0.02


class Study:
    def __init__(
        self,
        arguments: Arguments,
        settings: Settings,
        model: OnnxModel,
        sides: ComparedSides,
        check: Report,
        photos: Sequence[Photo],
        stated: OutputsSection | None = None,
    ) -> None:
        self._sides = sides
        self._settings, self._model, self._check, self._photos = settings, model, check, photos
        train = sides.pair.expected
        sample = train.sample
        model.settle_layout(
            sample.shape, "nchw" if sample.image.dtype.kind in "ui" else sample.layout or "nchw"
        )
        examples = dict(zip(model.outputs, model.run(train.first_layer(sample.image)), strict=True))
        self._outputs = describe_outputs(examples, sample.shape, settings.task, settings.output_name)
        self._main = next((each for each in self._outputs if each.task != "other"), None)
        self._warnings = [
            (
                f"The input {name} was filled with {some(values.ravel()[:2].tolist(), 2)}. "
                "Give its values with --feed."
            )
            for name, values in model.assumed.items()
        ]
        self._detector = None
        if not (self._main or settings.task or settings.output_name):
            self._detector = Detector.of(
                OutputSources(sample.shape, None, model, (), stated, model.layout).outputs(), sides
            )
        self._boxes = self._find_boxes()
        self._labels = None if self._detector else self._find_labels(arguments)
        self._count = 0
        self._skipped: list[str] = []

    def measure(self, simulation: Simulation | str, metric: Metric | None) -> list[Row]:
        totals: list[RowTotals] = []
        for plan in plan_rows(self._sides, self._check.findings, self._model, simulation):
            labelled, reference = self._main if self._labels else None, totals[0] if totals else None
            totals.append(
                RowTotals(plan, self._outputs, labelled, metric, reference, self._detector, self._boxes)
            )
        for number, photo in enumerate(self._photos, 1):
            doing("Running the model", f"{number} of {len(self._photos)}")
            try:
                self._add(photo, totals)
            except ImageError as error:
                self._skipped = [*self._skipped, str(error)][:_MOST_SKIPPED_KEPT]
        if not self._count:
            raise ImageError(f"None of the {len(self._photos)} images worked. {self._skipped[0]}")
        return [each.row(self._count) for each in totals]

    def _add(self, photo: Photo, totals: Sequence[RowTotals]) -> None:
        labels = self._labels or self._boxes
        if labels and photo.file not in labels.by_photo:
            raise ImageError(f"{photo.file}: it has no label.")
        scene = self._sides.answers(photo)
        reference = self._model.run(scene.train.tensor)
        if not all(np.isfinite(each).all() for each in reference):
            raise ImageError(f"{photo.file}: the model's output is not finite, even on the training side.")
        self._count += 1
        for each in totals:
            each.add(scene, reference, self._labels.by_photo[photo.file] if self._labels else None)

    def report(self, rows: Sequence[Row], simulation: Simulation | str) -> ImpactReport:
        main = self._main.name if self._main else None
        judged = rows
        if self._is_near_chance(rows[0]):
            judged = [row.model_copy(update={"accuracy": None, "mean_ap": None}) for row in rows]
        if rows[0].detections and not rows[0].detections.kept:
            judged = [row.model_copy(update={"detections": None}) for row in judged]
            self._warnings.append(
                f"The reference finds no box with a score of {SHOWN}, so plain errors are judged."
            )
        judge = Judge(judged, main, self._check.findings, self._sides.refusals, self._settings.max_drop)
        doubts = list(self._doubts(rows, simulation))
        verdict, reason = judge.verdict(doubts)
        # The first doubt is the reason for an inconclusive verdict.
        further = doubts[1:] if verdict == "inconclusive" else doubts
        warnings = [*self._warnings, *(f"{doubt[0].upper()}{doubt[1:]}." for doubt in further)]
        if self._count < _FEW_PHOTOS:
            warnings.append(
                f"With fewer than {_FEW_PHOTOS} photos the intervals are wide: "
                f"here one photo is {100 / self._count:.1f} points."
            )
        return ImpactReport(
            verdict=verdict,
            reason=reason,
            fix_first=judge.fix_first(),
            max_drop=judge.max_drop,
            model=ModelSummary(
                path=str(self._model.path),
                input=self._model.input,
                layout=self._model.layout,
                outputs=tuple(OutputSummary(name=o.name, shape=o.shape, task=o.task) for o in self._outputs),
                main_output=main,
                head=head_words(self._detector.head) if self._detector else None,
            ),
            sample=PhotoSample(
                images=self._count,
                skipped=len(self._photos) - self._count,
                skipped_examples=tuple(self._skipped),
                labels=next((each.description for each in (self._labels, self._boxes) if each), None),
                metric=self._metric_words(rows[0]),
                calibration=None if isinstance(simulation, str) else self._calibration_words(simulation),
            ),
            rows=tuple(rows),
            warnings=(*warnings, *(() if isinstance(simulation, str) else simulation.notes)),
            next_steps=(self._layer_analysis(),) * judge.blames_conversion,
            check=self._check,
        )

    def _layer_analysis(self) -> str:
        inputs = [str(self._photos[0].file), *(f"{name}.npy" for name in self._model.others)]
        return f"To find the layer, add this after rknn.build: rknn.accuracy_analysis(inputs={inputs})"

    def _find_boxes(self) -> BoxLabels | None:
        settings, head = self._settings, self._detector.head if self._detector else None
        if head and not head.knows_anchors:
            self._warnings.append(
                "The boxes were decoded with YOLOv5's usual anchors. "
                "State any others as `outputs.anchors` in the spec."
            )
        if head is None or settings.labels is None:
            return None
        require_pycocotools()
        files = [photo.file for photo in self._photos]
        return read_box_labels(
            settings.labels, files, settings.classes, None if head.is_list else head.classes
        )

    def _find_labels(self, arguments: Arguments) -> Labels | None:
        settings, files = self._settings, [photo.file for photo in self._photos]
        classifiers = [each for each in self._outputs if each.task == "classify"]
        if settings.labels:
            named = read_classes(settings.labels, files)
        else:
            roots = [Path(each) for each in arguments.image_paths]
            found = class_folders(roots[0], files) if len(roots) == 1 and roots[0].is_dir() else None
            if found is None or len(found.by_photo) < len(files):
                if settings.classes:
                    raise PreprocGuardError("--classes needs --labels, or class folders as --images.")
                return None
            if not settings.classes and [each.class_count for each in classifiers] != [len(found.names)]:
                if classifiers:
                    self._warnings.append(f"To take {found.source} as classes, name it with --labels too.")
                return None
            named = found
        return index_classes(named, settings.classes, _only(classifiers).class_count)

    def _doubts(self, rows: Sequence[Row], simulation: Simulation | str) -> Iterator[str]:
        yield from (reason.rstrip(".") for reason in self._check.undecided)
        shown = {each.code for each in self._sides.pair.differences}
        is_converted = bool(rows[-1].images)
        families = {"quantization"} if is_converted else set()
        if is_converted and not isinstance(simulation, str) and simulation.own_samples:
            families.add("calibration")
        if (mean_ap := rows[0].mean_ap) and self._is_near_chance(rows[0]):
            yield (
                f"the training side itself has an mAP of only {mean_ap.value.value:.3f}, "
                "so the labels may not be in the model's order (see --classes)"
            )
        for finding in self._check.findings:
            if finding.severity == "error" and finding.code not in shown and finding.family not in families:
                yield f"no row holds {finding.code}, so your deployment may lose more than the table shows"
        if (accuracy := rows[0].accuracy) and self._is_near_chance(rows[0]):
            yield (
                f"the training side itself is right on only {accuracy.value.value:.0%} of the photos, "
                "so the labels may not be in the model's order (see --classes)"
            )
        for row in rows:
            was_tried = row.kind == "deployed" or (
                row.kind == "deployed-int8" and not isinstance(simulation, str)
            )
            if was_tried and row.images < self._count and not self._sides.refusals:
                yield f"'{row.title}' was not measured" + " on every photo" * bool(row.images)

    def _is_near_chance(self, reference: Row) -> bool:
        if reference.mean_ap:
            return reference.mean_ap.value.value < _LEAST_MEAN_AP
        classes = (self._main and self._main.class_count) or math.inf
        return bool(reference.accuracy and reference.accuracy.value.value <= min(2 / classes, 0.5))

    def _metric_words(self, reference: Row) -> str | None:
        if reference.metric is None:
            return None
        point = "0.01" if counts_in_hundredths(reference.metric.value.value) else "1"
        return f"{self._settings.metric}, where higher is better and one point is {point}"

    def _calibration_words(self, simulation: Simulation) -> str | None:
        if not simulation.calibrated_on:
            return None
        given = self._settings.calibration
        which = f"photos from {', '.join(given)}" if given else "of the measured photos"
        words = f"{simulation.calibrated_on} {which}, as training prepares them, for {simulation.platform}"
        if simulation.own_samples:
            words += f"; as deployed, on {len(simulation.own_samples)} samples of your conversion"
        options = ", ".join(f"{name}={value!r}" for name, value in simulation.adopted.items())
        return words + f"; with your {options}" * bool(options)


def _only(classifiers: Sequence[ModelOutput]) -> ModelOutput:
    if not classifiers:
        raise PreprocGuardError(
            "Labels are for a classifier or a known detector, and the outputs look like neither. Name a "
            "classifier's with --output-name and --task classify, or score other models with --metric."
        )
    if len(classifiers) > 1:
        names = ", ".join(each.name for each in classifiers)
        raise PreprocGuardError(f"Say with --output-name which output the labels are for: {names}.")
    return classifiers[0]
