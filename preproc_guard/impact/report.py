"""The immutable result behind `impact`'s table, its JSON and its exit code."""

from typing import Literal

from pydantic import Field

from preproc_guard.records import Record
from preproc_guard.reports.model import Report

ImpactVerdict = Literal["pass", "measured", "fail", "inconclusive"]
RowKind = Literal["reference", "finding", "deployed", "float16", "int8", "deployed-int8"]
Task = Literal["classify", "segment", "other"]

_EXIT_CODES: dict[ImpactVerdict, int] = {"pass": 0, "measured": 0, "fail": 1, "inconclusive": 3}


class Estimate(Record):
    """A figure with its 95% interval, where one can be given.

    It is Wilson's for shares of photos, Student's for means, and Agresti and Min's paired interval for a
    drop in accuracy.
    """

    value: float
    low: float | None = None
    high: float | None = None


class Part(Record):
    """A slice of an output whose values are of another magnitude than its neighbours'.

    It is a run of channels whose values stay below 1/32 of the output's peak, or a run between such runs.
    """

    axis: int
    start: int
    stop: int
    peak: float
    """The largest magnitude that the reference gives here."""
    relative_error: float
    is_constant: bool
    """Every value came out the same, though the reference's vary."""

    @property
    def index(self) -> str:
        return f"[{':, ' * self.axis}{self.start}:{self.stop}]"


class OutputFigures(Record):
    """One output against the reference's. Shares are from 0 to 1."""

    name: str
    agreement: Estimate | None = None
    """The share of photos with the same top class, or of pixels with the same class."""
    top5: Estimate | None = None
    """The share of photos where the reference's top class is among the first five."""
    relative_error: Estimate | None = None
    """The norm of the difference over the norm of the reference, averaged over the photos."""
    cosine: Estimate | None = None
    parts: tuple[Part, ...] = ()
    incomparable: int = 0
    """Photos whose output has another shape or is not finite. They have no error or cosine."""


class Score(Record):
    value: Estimate
    drop: Estimate | None = None
    """Points below the reference, on the same photos."""


class DetectionFigures(Record):
    """One row's boxes against the reference's, summed over the photos.

    Outputs are decoded with NMS at 0.7 for each class, and mapped to the photo by the row's own resize. A
    box counts from a score of 0.25. Its match counts from 0.125, so that a score at the edge is no change.
    """

    kept: int
    """The reference's boxes that the row has too, of the same class and at an IoU of 0.5."""
    lost: int
    """Those that only the reference has."""
    added: int
    """Those that only the row has."""
    same: Estimate | None
    """The kept ones' share of all three."""
    iou: Estimate | None
    """The mean, of the kept ones."""


class Row(Record):
    kind: RowKind
    title: str
    code: str | None = None
    """Of the finding."""
    images: int = 0
    """0 for a row that was not measured. Its note says why."""
    note: str | None = None
    outputs: tuple[OutputFigures, ...] = ()
    accuracy: Score | None = None
    metric: Score | None = None
    detections: DetectionFigures | None = None
    mean_ap: Score | None = None
    """COCO's mAP over IoUs from 0.5 to 0.95, by pycocotools."""


class OutputSummary(Record):
    name: str
    shape: tuple[int, ...]
    task: Task


class ModelSummary(Record):
    path: str
    input: str
    layout: Literal["nchw", "nhwc"]
    outputs: tuple[OutputSummary, ...]
    main_output: str | None
    """The one whose agreement and accuracy are judged."""
    head: str | None = None
    """Of a detector whose boxes are compared."""


class PhotoSample(Record):
    images: int
    skipped: int = 0
    skipped_examples: tuple[str, ...] = ()
    labels: str | None = None
    """Where they came from, and how they became class indices."""
    metric: str | None = None
    calibration: str | None = None
    """Which photos calibrated the int8 model, and how many."""


class ImpactReport(Record):
    """What `impact --json` prints. Shares run from 0 to 1, and drops are in points."""

    schema_version: Literal[1] = Field(1, alias="schema")
    verdict: ImpactVerdict
    reason: str
    fix_first: str
    max_drop: float | None = None
    """In points. None where there was no limit."""
    model: ModelSummary | None = None
    sample: PhotoSample
    rows: tuple[Row, ...] = ()
    warnings: tuple[str, ...] = ()
    next_steps: tuple[str, ...] = ()
    check: Report
    """The diagnosis that the findings come from."""

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]
