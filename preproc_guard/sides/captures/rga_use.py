"""What an application asks of RGA, and what comes of the jobs that the chip would refuse."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.mock.rga import RgaMode
from preproc_guard.probes.probe import SourceSize
from preproc_guard.words import some
from preproc_guard.worker.recording import Recording

_RULES = {
    "stride": (
        "stride.rga",
        "Give that buffer an aligned wstride, or fall back to the CPU for such a source.",
    ),
    "even": ("geometry.rga-even", "Round the rectangle's size and offset down to even numbers."),
    "size": ("geometry.rga-size", "Use a smaller source, or fall back to the CPU for such a one."),
    "scale": ("geometry.rga-scale", "Resize in two jobs, or fall back to the CPU for such a source."),
    "argument": (
        "stride.rga",
        "Give RGA the buffer's true size, strides and format, and a rectangle inside it.",
    ),
}
CODES = frozenset(["interpolation.fallback", *(code for code, _ in _RULES.values())])
# Cameras give such widths, and every RGA takes them.
_USUAL_MULTIPLE = 16


class RgaUse:
    def __init__(self) -> None:
        self.mode, self._copes = RgaMode.STRICT, dict[tuple[Any, ...], bool]()
        self._refused: dict[SourceSize, dict[str, Any]] = {}
        self._ran_at: set[SourceSize] = set()
        self.resized_at: set[SourceSize] = set()
        self.fell_back_at: set[SourceSize] = set()
        self._fills_in_colour = False

    def settle(self, recording: Recording, inputs_under: Callable[[RgaMode], object]) -> bool:
        """Whether to run again. Unless the program copes, the limits are lifted, to check the rest.

        It copes with a refusal if its input does not depend on what the refused job left behind.
        """
        new = {_site(each) for each in _refusals(recording)} - self._copes.keys()
        if not new:
            return False
        # One that waits for the refused job would only do so again.
        dark = recording.timed_out_after is None and inputs_under(RgaMode.BLACKENS_REFUSED)
        copes = bool(dark) and dark == inputs_under(RgaMode.WHITENS_REFUSED)
        self._copes |= dict.fromkeys(new, copes)
        self.mode = self.mode if copes else RgaMode.IGNORES_LIMITS
        return True

    def note(self, recording: Recording, size: SourceSize) -> None:
        """Of a run that was stopped at the inference, so that all its jobs came before it."""
        jobs = recording.of_kind("rga")
        if fatal := next((each for each in _refusals(recording) if not self._copes.get(_site(each))), None):
            self._refused[size] = fatal
        elif jobs:
            self._ran_at.add(size)
        if any(each["resizes"] for each in jobs):
            self.resized_at.add(size)
        if any(each["name"] == "rga" for each in recording.of_kind("device")) and not jobs:
            self.fell_back_at.add(size)
        colors = (each["color"].to_bytes(4, "little") for each in recording.of_kind("rga fill"))
        self._fills_in_colour |= any(len(set(each[:3])) > 1 for each in colors)

    def findings(self, platform: str, named: Sequence[SourceSize]) -> Iterator[Finding]:
        if self.fell_back_at and not self._ran_at:
            yield make_finding(
                "interpolation.fallback",
                "The program found no RGA here, so its CPU code was checked, which a board may not run.",
                "the resize that the board runs",
                "its fallback",
                "It has librga linked in statically, so the mock cannot take that library's place.",
                "To check the RGA path, build it with `preproc-guard mock-sdk`, or link librga.so.",
                severity="warning",
            )
        is_always = not self._ran_at and any(size.width % _USUAL_MULTIPLE == 0 for size in self._refused)
        for rule, (code, fix) in _RULES.items():
            sizes = [size for size, event in self._refused.items() if event["rule"] == rule]
            sizes.sort(key=lambda size: (size not in named, size.width % _USUAL_MULTIPLE > 0))
            is_sure = bool(sizes) and (sizes[0] in named if named else is_always)
            # Few sources are as small or as long as the probes that break the other limits.
            if is_sure or (sizes and not named and rule in ("stride", "even")):
                event = self._refused[sizes[0]]
                yield make_finding(
                    code,
                    f"RGA refuses {event['function']}{' for some sources' * (not is_always)}, and the "
                    "program has no other way to its input.",
                    f"a job within the limits of the {platform}",
                    f"for a {sizes[0]} source, {event['why']}",
                    f"By Rockchip's RGA guide, not by a board, it refuses {some(sizes, 3)}. The rest was "
                    "checked as if it did not."
                    + " --source-size says whether yours is such a one."
                    * (not is_sure),
                    fix,
                    severity="error" if is_sure else "warning",
                    location=event.get("location"),
                )

    def gaps(self) -> Iterator[NotChecked]:
        if self.resized_at:
            text = "RGA's exact resampling: its weights are not published, and the mock has its own."
            yield NotChecked(Topic.RESAMPLER, text)
        if self._fills_in_colour:
            text = "The order of bytes in RGA's fill colour: red was taken as the lowest, as samples have it."
            yield NotChecked(Topic.COLOR, text)


def _refusals(recording: Recording) -> list[dict[str, Any]]:
    refused = recording.of_kind("refused")
    return [each for each in refused if each["rule"] in _RULES and not each["function"].startswith("rknn_")]


def _site(event: dict[str, Any]) -> tuple[Any, ...]:
    return *event["caller"], event["rule"]
