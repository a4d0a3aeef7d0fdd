"""A finding, as every report holds it."""

from typing import Any, Literal

from pydantic import Field, computed_field

from preproc_guard.records import Record

Severity = Literal["error", "warning"]


class DiffSize(Record):
    """Absolute differences between two tensors, in grey levels."""

    sum: float
    mean: float
    max: float
    share_beyond_tolerance: float


class Excerpt(Record):
    """A line of source, and the characters in it that are at fault."""

    text: str
    start: int
    end: int


class Finding(Record):
    """One root cause. Match on `code` or `family`: the sentences may be reworded in any release."""

    code: str
    """`family` or `family.detail`, such as `normalization.units`."""
    severity: Severity
    summary: str
    expected: str
    observed: str
    evidence: str
    fix: str
    side: str | None = None
    """Which side departs: "train" or "deploy"."""
    size: DiffSize | None = None
    """What this cause alone does, on the probe where it does most."""
    box_shift_px: float | None = None
    """How far a box edge moves, in source pixels. With `--roi`, the most over the boxes tried."""
    at_source_size: Literal["shown", "hidden"] | None = None
    """Whether the fault shows at your `--source-size`."""
    location: str | None = None
    """The faulty line, as file:line."""
    location_is_cause: bool | None = None
    """False where that is only the inference call, the function, or the place at which the fault shows."""
    excerpt: Excerpt | None = None
    call: str | None = None
    """The inference call, as file:line."""
    allowed: bool = False
    """Whether `--allow` lowered it to a warning."""
    is_later: bool = Field(False, exclude=True, repr=False)
    """It is of a later inference than the one that was traced."""
    fields: tuple[tuple[str, str], ...] = Field((), exclude=True, repr=False)
    """For a C program: what to set in the struct that declares its input."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def family(self) -> str:
        """The part of `code` before its dot."""
        return self.code.partition(".")[0]


def make_finding(
    code: str, summary: str, expected: str, observed: str, evidence: str, fix: str, **more: Any
) -> Finding:
    """An error of the deployed side, unless `more` says otherwise."""
    texts = {"summary": summary, "expected": expected, "observed": observed, "evidence": evidence, "fix": fix}
    return Finding(code=code, **texts, **{"severity": "error", "side": "deploy", **more})
