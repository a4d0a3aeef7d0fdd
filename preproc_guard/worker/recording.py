"""What one run of a side on one image came to."""

from __future__ import annotations

import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .images import InputImage


@dataclass(frozen=True)
class RecordedModel:
    """What a script said of a model. A function or a program says nothing."""

    names: list[str] = field(default_factory=list)
    """The path that it was loaded from, then any that it was exported to."""
    runtime: str = ""
    file: str | None = None
    """The .rknn file, if it was loaded from one."""
    source: str | None = None
    input_names: list[str] | None = None
    input_shapes: list[Any] | None = None
    input_types: list[str] | None = None
    version: str | None = None
    """Of the runtime's real package, where it is installed."""
    is_simulated: bool = False
    config: dict[str, Any] | None = None
    """The arguments of rknn.config."""
    build: dict[str, Any] | None = None

    @classmethod
    def of(cls, notes: Mapping[str, Any]) -> RecordedModel:
        return cls(**_known(cls, notes))


@dataclass(frozen=True)
class Call:
    """One inference, or a function's or a program's one result."""

    inputs: Mapping[int, Any] = field(default_factory=dict)
    """By position: the arrays that could be images, or the bytes that a program wrote."""
    model: RecordedModel = field(default_factory=RecordedModel)
    input_count: int = 1
    data_format: Any = None
    data_type: Any = None
    pass_through: Any = None
    """These three are as declared: one value for all inputs, or a list."""
    refusal: dict[str, str] | None = None
    """Why the real library would not run it. `inside.refusals` has the rules."""
    location: str | None = None
    site: str = ""
    """Names the model and the call stack, the same in every run."""
    ordinal: int = 0
    doubt: str | None = None
    """Why another call might be the better one to check."""
    skipped: str | None = None
    """Why its inputs were not kept: "early", "unrelated" or "other"."""
    mark: str = ""
    """Names an early call's inputs."""
    shapes: list[list[int]] = field(default_factory=list)
    """Of another model's inputs."""

    @classmethod
    def of(cls, notes: Mapping[str, Any], inputs: Mapping[int, Any]) -> Call:
        return cls(
            **{**_known(cls, notes), "model": RecordedModel.of(notes.get("model", {})), "inputs": inputs}
        )

    def declared(self, name: str, position: int) -> Any:
        return for_input(getattr(self, name), position)


@dataclass
class Recording:
    calls: list[Call] = field(default_factory=list)
    """In order. A script's calls that are skipped for one reason at one place appear once."""
    call: Call | None = None
    """The one that holds the image."""
    failure: str = ""
    """Why there is none, where the ending does not say."""
    events: list[dict[str, Any]] = field(default_factory=list)
    status: int = 0
    timed_out_after: float | None = None
    output: list[str] = field(default_factory=list)
    """Its last lines."""
    printed: str = ""
    """All that followed a designed answer."""

    @classmethod
    def of(cls, value: Any, data_format: str | None = None) -> Recording:
        call = Call({0: value}, data_format=data_format)
        return cls([call], call)

    def of_kind(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["kind"] == kind]

    def skipped(self, *reasons: str | None) -> list[Call]:
        return [call for call in self.calls if call.skipped in reasons]

    @property
    def crashed(self) -> bool:
        return bool(self.of_kind("crashed")) or (self.status != 0 and not self.of_kind("stopped"))

    @property
    def ending(self) -> str:
        """Completes the sentence "The script ..."."""
        if self.timed_out_after is not None:
            return f"was still running after {self.timed_out_after:g} s"
        for event in self.of_kind("crashed"):
            return f"crashed with {event['error']}"
        for event in self.of_kind("stopped"):
            return f"was stopped {event['when']}"
        if self.status < 0:
            return f"crashed ({signal.strsignal(-self.status)})"
        return f"ended with exit code {self.status}" if self.status else "ended"


class Worker(ABC):
    """Runs one side. Close it after use."""

    @abstractmethod
    def record(self, image: InputImage) -> Recording:
        """Raises WorkerError if the side cannot run at all."""

    def close(self) -> None:  # noqa: B027
        """Release processes and files."""


def for_input(value: Any, position: int) -> Any:
    """An argument that is given once for all inputs, or as a list with an entry for each."""
    if not isinstance(value, list):
        return value
    return value[position] if position < len(value) else None


def _known(kind: Any, notes: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: notes[each.name] for each in fields(kind) if each.name in notes}
