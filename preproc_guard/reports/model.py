"""The immutable report behind the terminal, the JSON and the exit code."""

from typing import Literal

from pydantic import Field

from preproc_guard.errors import MismatchError
from preproc_guard.findings.collector import Verdict
from preproc_guard.findings.finding import DiffSize, Finding
from preproc_guard.records import Record
from preproc_guard.targets.rknn.stage import NpuStage

_EXIT_CODES: dict[Verdict, int] = {"match": 0, "mismatch": 1, "inconclusive": 3}


class AxisGeometry(Record):
    """Output pixels `first` to `last` hold picture, and pixel i samples the source at origin + i * step."""

    step: float
    origin: float
    first: int
    last: int


class SizeGeometry(Record):
    source: tuple[int, int]
    """Width and height."""
    x: AxisGeometry | None
    y: AxisGeometry | None
    resamplers: tuple[str, ...]
    """Those that give the side's pixels at this size."""


class FittedKernel(Record):
    """A resampler's horizontal weights, fitted to its output for noise."""

    source: tuple[int, int]
    offsets: tuple[float, ...]
    """Source pixels from where the half-pixel grid puts the sample."""
    weights: tuple[float, ...]
    width: float
    """At half its height, in source pixels."""
    shift: float


class NpuConstants(Record):
    mean_values: tuple[float, ...]
    std_values: tuple[float, ...]
    source: str
    """Where they were read."""
    assumed: bool
    """True if nothing stated them."""

    @classmethod
    def of(cls, npu: NpuStage) -> "NpuConstants":
        return cls(mean_values=npu.mean, std_values=npu.std, source=npu.source, assumed=npu.assumed)


class SideSummary(Record):
    label: str
    form: str
    """Which form of side it was taken for."""
    npu: NpuConstants | None = None
    recovered: dict[str, str] = Field(default_factory=dict)
    """What the side was measured to do, field by field, in words."""
    geometry: tuple[SizeGeometry, ...] = ()
    """One for each probed source size."""
    kernel: FittedKernel | None = None


class RedImage(Record):
    channel: int | None
    """Where a pure red input arrives. None for a grey model, or where it arrives in no single channel."""
    levels: tuple[float, ...]
    """Each channel's response, 0 to 255."""


class ImageDiff(Record):
    name: str
    difference: DiffSize


class Distribution(Record):
    """Of each image's mean difference, in grey levels."""

    min: float
    median: float
    p90: float
    p99: float
    max: float
    images_beyond_tolerance: int
    """Those in which more than 0.1% of the values are beyond it."""


class SadGroup(Record):
    count: int
    total: DiffSize
    worst: tuple[ImageDiff, ...]
    skipped: tuple[str, ...] = ()
    """Images that could not be compared, each with its reason."""
    distribution: Distribution | None = None


class Sad(Record):
    probes: SadGroup | None
    """Which probes are asked depends on the sides. None where their shapes differ."""
    images: SadGroup | None = None
    """For `--images`."""


class TensorStatistics(Record):
    """Shape and type are of the array that the side gives. The rest is per channel, at the first layer."""

    image: str
    shape: tuple[int, ...]
    dtype: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    min: tuple[float, ...]
    max: tuple[float, ...]


class ProbeFigures(Record):
    red_image: dict[str, RedImage]
    """By side: where a pure red input arrives."""
    sad: Sad
    """Absolute differences at the first layer."""
    tensor_statistics: dict[str, TensorStatistics]
    """By side."""


class Proof(Record):
    """The recovered specs, replayed on images that took no part in the fit."""

    images: int
    explained: float
    """The share of the difference between the sides that the replay reproduces, 0 to 1."""
    remaining: DiffSize


class View(Record):
    """One side's first-layer tensor, shown as the model takes it."""

    picture: bytes
    """PNG."""
    channels: tuple[str, ...]
    """What the model takes each channel for."""
    histograms: tuple[tuple[float, ...], ...]
    """Per channel, the share of values in equal bins from 0 to 255. The end bins hold all beyond."""


class Preview(Record):
    name: str
    views: dict[str, View]
    """By "train" and "deploy"."""
    difference: DiffSize | None = None
    heat_map: bytes | None = None
    """PNG, in OpenCV's inferno colours from 0 to `hottest` grey levels. None where the shapes differ."""
    hottest: float | None = None


class OutputsPicture(Record):
    """Rows are x1, y1, x2, y2 or x, y, in source pixels."""

    subject: str
    source: tuple[int, int]
    planted: tuple[tuple[float, ...], ...]
    seen: tuple[tuple[float, ...], ...]


class OutputsSummary(Record):
    head: str | None
    seen_as: str | None
    """Where the results were found: "drawn", "shown", "printed", "returned" or "cropped"."""
    pictures: tuple[OutputsPicture, ...] = ()


class Report(Record):
    """What `check` returns. It is frozen, and its attributes are the keys of `--json`."""

    schema_version: Literal[1] = Field(1, alias="schema")
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    """One for each root cause, worst first."""
    undecided: tuple[str, ...] = ()
    """Why the verdict is, or would otherwise be, inconclusive."""
    assumed: tuple[str, ...] = ()
    """What a match rests on, or would rest on."""
    checked: tuple[str, ...] = ()
    """Sentences on what was compared."""
    not_checked: tuple[str, ...] = ()
    """Sentences on what the verdict does not cover."""
    next_steps: tuple[str, ...] = ()
    """Sentences on what to run next."""
    tolerance: float | None = None
    """In grey levels."""
    sides: dict[str, SideSummary] = Field(default_factory=dict)
    """By "train" and "deploy", and "spec" where both are compared with one."""
    probes: ProbeFigures | None = None
    """The three measurements: red image, SAD and tensor statistics."""
    proof: Proof | None = None
    outputs: OutputsSummary | None = None
    """With `--outputs`."""
    previews: tuple[Preview, ...] = Field((), exclude=True, repr=False)
    """Only made for a page, and never part of the JSON."""

    @property
    def exit_code(self) -> int:
        """0 for `match`, 1 for `mismatch` and 3 for `inconclusive`, as the command exits."""
        return _EXIT_CODES[self.verdict]

    def raise_for_mismatch(self) -> None:
        """Raise an AssertionError on any verdict but `match`."""
        if self.verdict == "match":
            return
        lines = [
            f"{finding.severity}[{finding.code}]: {finding.summary}\n  fix: {finding.fix}"
            for finding in self.findings
        ]
        raise MismatchError("\n".join([f"preprocessing check: {self.verdict}", *lines, *self.undecided]))


class EditedLines(Record):
    """Lines of a file that are replaced, without their line ends."""

    file: str
    line: int
    """The first of the `old` ones, or the one that `new` goes before."""
    old: tuple[str, ...]
    new: tuple[str, ...]


class Withheld(Record):
    code: str
    reason: str


class FixReport(Report):
    """What `fix` gives. The keys of a check describe the code as it is with the edits."""

    fixed: tuple[Finding, ...] = ()
    """The findings that are gone."""
    unverified: tuple[str, ...] = ()
    """The codes that a C program has edits for. They stay among the findings until it is rebuilt."""
    withheld: tuple[Withheld, ...] = ()
    """The errors that have no edit, with the reason."""
    edits: tuple[EditedLines, ...] = ()
    diff: str = ""
    """The unified diff."""
    apply_in: str = "."
    """The folder that the diff's paths start from."""
    written: bool = False
    """Whether `--write` applied it."""
    convert_again: bool = False
    """Whether the model must be converted again."""
    new_dependencies: tuple[str, ...] = ()
    """Packages that the patched code newly needs."""
    raw_diff: bytes = Field(b"", exclude=True, repr=False)

    @property
    def exit_code(self) -> int:
        """0 where nothing is left, and else 1."""
        return int(self.verdict != "match")
