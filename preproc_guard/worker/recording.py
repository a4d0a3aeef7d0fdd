"""What one run of a script on one image came to."""

from __future__ import annotations

import signal
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Outcome:
    events: list[dict[str, Any]] = field(default_factory=list)
    status: int = 0
    timed_out_after: float | None = None
    output: list[str] = field(default_factory=list)
    """Its last lines."""
    call: dict[str, Any] | None = None
    """The inference that it stopped at."""
    arrays: dict[int, Any] = field(default_factory=dict)
    """The inputs of that call which could be images, by position."""

    def of_kind(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["kind"] == kind]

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
