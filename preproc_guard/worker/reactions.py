"""Designed outputs for a script's models, and what the script did with them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, Sequence

from .naming import shown
from .recording import Recording

Delivery = Literal["steps", "uint8", "int8", "float32", "planes"]
"""How the mock runtime writes outputs, whatever a C program asked for. "steps" are quantised already."""


@dataclass(frozen=True)
class Question:
    outputs: Sequence[Any]
    delivery: Delivery | None = None
    wants_pictures: bool = False
    """Keep each picture that is shown, saved or returned."""
    notes_cuts: bool = False
    """Sample each picture that is resized or warped."""
    traces_arithmetic: bool = False
    mask_label: int | None = None
    """Note any resize that blends a mask of this label and 0."""
    seconds: float | None = None
    """A decoder may take minutes over outputs that it misreads."""


@dataclass(frozen=True)
class Sampled:
    """A picture, by its samples at `inside.canvases.places`."""

    shape: tuple[int, ...]
    samples: Any
    location: str | None = None
    warped: tuple[int, ...] | None = None
    """The width and height of the picture that it was warped out of."""


@dataclass(frozen=True)
class DrawnShape:
    canvas: tuple[int, ...]
    form: str
    """One of "rectangle", "polygon", "line" and "point"."""
    points: list[list[float]]
    is_filled: bool
    location: str | None


@dataclass(frozen=True)
class Reaction:
    was_answered: bool
    ending: str
    """Completes the sentence "The script ..."."""
    crash: str | None
    crash_location: str | None
    was_held_back: bool
    """It was stopped before it could act outside its mirror, or for taking too long."""
    shapes: list[DrawnShape]
    canvases: list[Sampled]
    cuts: list[Sampled]
    pictures: list[Sampled]
    """These hold every pixel."""
    labels: list[str]
    printed: str
    returned: str
    name_lists: list[list[str]]
    arithmetic: dict[int, list[tuple[float, float]]]
    """By output: each gain and offset that was applied to it."""
    blended_at: list[str | None]
    handed: frozenset[tuple[str, str]] = frozenset()
    """The types and layouts in which a C program asked for its outputs."""
    received: Sequence[Any] = ()
    """The outputs as it got them, if it asked for 8 bits."""

    @property
    def is_quantized(self) -> bool:
        return any("int8" in kind for kind, _ in self.handed)

    @classmethod
    def of(cls, recording: Recording) -> Reaction:
        events = recording.of_kind
        crash = next(iter(events("crashed")), {})
        arithmetic: dict[int, list[tuple[float, float]]] = {}
        for index, gain, offset in (each["origin"] for each in events("arithmetic")):
            arithmetic.setdefault(index, []).append((gain, offset))
        return cls(
            was_answered=recording.call is not None,
            ending=recording.ending,
            crash=crash.get(
                "error", recording.ending if recording.crashed and not recording.timed_out_after else None
            ),
            crash_location=_place(crash),
            was_held_back=bool(events("held back")) or recording.timed_out_after is not None,
            shapes=[
                DrawnShape(
                    tuple(each["canvas"]), each["form"], each["points"], each["is_filled"], _place(each)
                )
                for each in events("shape")
            ],
            canvases=list(map(_sampled, events("canvas"))),
            cuts=list(map(_sampled, events("cut"))),
            pictures=list(map(_sampled, events("picture"))),
            labels=[each["text"] for each in events("label")],
            printed=recording.printed,
            returned="\n".join(each["text"] for each in events("returned")),
            name_lists=[each["names"] for each in events("names")],
            arithmetic=arithmetic,
            blended_at=list(map(_place, events("blended"))),
            handed=frozenset((each["type"], each["format"]) for each in events("output")),
        )


def _place(event: dict[str, Any]) -> str | None:
    return shown(event["location"]) if event.get("location") else None


def _sampled(event: dict[str, Any]) -> Sampled:
    warped = tuple(event["warped"]) if "warped" in event else None
    return Sampled(tuple(event.get("shape", event["array"].shape)), event["array"], _place(event), warped)
