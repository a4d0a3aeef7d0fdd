"""What the long work is at, for the command line to show."""

from typing import NamedTuple


class Activity(NamedTuple):
    step: str = "Working"
    detail: str = ""
    """What changes within a step, such as a count."""


current = Activity()


def doing(step: str, detail: str = "") -> None:
    """From any thread."""
    global current
    current = Activity(step, detail)
