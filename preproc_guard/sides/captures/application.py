"""An unmodified C or C++ application as a side. It runs once for each image, and its inputs are captured.

It is forked before `main` for each image, and stopped at its inference. Two first runs show which of the
first 24 frames holds the image. They are stopped once 3 s pass with no new frame. A later frame that holds
another picture is checked too, as is every image of a batch. Of several models, the one of training's size
is taken.
"""

import copy
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from preproc_guard.errors import ImageError, SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.mock.lines import SourceLines
from preproc_guard.mock.rga import RgaMode
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.sides.base import BlockingFaultError, Failure, LaterCall, Output, Role, Side, SideInfo
from preproc_guard.sides.buffers.files import Dump, load_dump
from preproc_guard.sides.buffers.side import BufferSide
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.captures import rga_use
from preproc_guard.sides.captures.choosing import (
    CaptureEntry,
    Wanted,
    choose_frames,
    later_frames,
    left_out,
    read_entries,
)
from preproc_guard.sides.captures.format import SUFFIX
from preproc_guard.sides.captures.mock_board import Deployment, MockBoard
from preproc_guard.sides.captures.reacting import reaction_of
from preproc_guard.sides.captures.reader import CaptureReader
from preproc_guard.sides.captures.refusals import lacking, misfits, refused_calls
from preproc_guard.sides.captures.starting import SECOND_MAIN, Start
from preproc_guard.sides.program import format_hint, refuse_missing, refuse_shell_syntax
from preproc_guard.sides.running import CALL_SECONDS, time_limit
from preproc_guard.words import some
from preproc_guard.worker.applications import ApplicationRunner
from preproc_guard.worker.errors import NoAnswerError
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.naming import shown
from preproc_guard.worker.processes import TIMEOUT_VARIABLE, Ending, last_words
from preproc_guard.worker.programs import INPUTS, placeholders
from preproc_guard.worker.reactions import Question, Reaction
from preproc_guard.worker.recording import Recording

_FRAMES_SEARCHED = 24
_QUIET_SECONDS = 3.0
_LOCATED = ("fed", "refused", "shape", "picture")
_MOCKED = "The real runtime: the program ran over a mock of it, which runs no model."
_PIPELINE = "Any scaling or colour conversion in the program's GStreamer pipeline: probes came after it."
_GUESSED_AGAIN = "Whether the program takes the real model's outputs: they were made up until it went on."
_MADE_UP = {
    "folder": "What the folder {} holds: it is missing, so the program found probes there.",
    "labels": "The labels in {}: it is missing, so they were made up.",
}


class ApplicationSide(BufferSide):
    """Two first runs show which frame holds the image. Each later run is stopped at that frame."""

    def __init__(
        self,
        argv: Sequence[str],
        label: str,
        role: Role,
        stated: Stated,
        wanted: Wanted,
        deployment: Deployment,
        guarded: Sequence[str] = (),
        may_answer: bool = False,
    ) -> None:
        refuse_shell_syntax(argv)
        refuse_missing(argv[0])
        self._start, given = Start(argv, deployment.sysroot), placeholders(argv) & {*INPUTS}
        self._runner = runner = ApplicationRunner(
            self._start.argv, time_limit(CALL_SECONDS), guarded, may_answer
        )
        with ExitStack() as refused:
            refused.enter_context(closing(runner))
            runner.environment = self._start.environment(runner.environment, runner.folder, not given)
            refused.pop_all()
        decodes = "image" in given or not given
        info = SideInfo(label, "program", reads_files=decodes, may_refuse_png=decodes, picks_model=True)
        super().__init__(
            replace(info, is_offline=runner.is_offline, can_react=self._start.is_mocked), role, stated
        )
        self.learn(takes_any_image=True)
        self._wanted, self._folder = wanted, runner.folder / "captures"
        self._board, self._rga, self._lines = (
            MockBoard(deployment, self._folder),
            rga_use.RgaUse(),
            SourceLines(),
        )
        self._named_sizes = list(deployment.source_sizes)
        self._target: CaptureEntry | None = None
        self._later: list[CaptureEntry] = []

    def close(self) -> None:
        self._runner.close()

    def answer(self, image: InputImage) -> Output | Failure:
        result, info = super().answer(image), self.info
        kept = [each for each in info.findings if each.code not in rga_use.CODES]
        if any(each.code == "model.call" and each.severity == "error" for each in kept):
            kept = [each for each in kept if each.code != "unexplained.refused"]
        self.learn(findings=(), rga_sizes=frozenset(self._rga.resized_at))
        self.learn(fallback_sizes=frozenset(self._rga.fell_back_at))
        self._add([*kept, *self._rga.findings(self._board.platform, self._named_sizes)])
        for gap in self._rga.gaps():
            self.skip(gap.topic, gap.text)
        return result

    def react(self, image: InputImage, question: Question) -> Reaction | None:
        if not self._target or not self.info.can_react:
            return None
        header = self._target.header
        settings = {"SKIP": header.frame, "FRAMES": 0, "STOP": ""}
        recording = self._run(image, settings, answers={header.model: question})
        return replace(
            reaction_of(recording), received=self._board.received(header.model, question, recording)
        )

    def later_calls(self, image: InputImage) -> list[LaterCall]:
        return [
            LaterCall(self._at(each), f"In frame {each.header.frame + 1} of its run", True)
            for each in self._later
        ]

    def _at(self, frame: CaptureEntry) -> Side:
        """It shares this side's program and files."""
        other = copy.copy(self)
        other._target, other._later = frame, []
        other._capture_reader = CaptureReader(other, self._role, self._stated)
        return other

    def _name_dump(self, image: InputImage) -> str:
        return "what it handed to the runtime"

    def _fetch(self, image: InputImage) -> Dump | Failure:
        try:
            target = self._target or self._search(image)
            if isinstance(target, Failure):
                return target
            self._target, header = target, target.header
            recording, entries = self._record(
                image, {"SKIP": header.frame, "FRAMES": 1, "STOP": header.model}
            )
        except (ImageError, NoAnswerError) as error:
            return Failure(str(error))
        self._note(recording, image)
        if entry := next((each for each in entries if each.stream == target.stream), None):
            return load_dump(entry.file)
        return (
            Failure(f"it did not run {header.model_name}.")
            if entries
            else self._why_nothing(image, recording)
        )

    def _search(self, image: InputImage) -> CaptureEntry | Failure:
        # Another model may use up its frames before the wanted one has run.
        settings = {"SKIP": 0, "FRAMES": _FRAMES_SEARCHED, "STOP": int(not self._wanted.model)}
        entries: list[CaptureEntry] = []
        for witness in self._witnesses(image)[:2]:
            recording, recorded = self._record(witness, settings, self._has_gone_quiet)
            first = recording
            while not (recorded or entries or recording.timed_out_after) and self._board.guess_again():
                recording, recorded = self._record(witness, settings, self._has_gone_quiet)
            if not recorded:
                self._note(first, image)
                return self._why_nothing(witness, first)
            entries += recorded
        # Of several models, the one that takes training's picture is the one that is meant.
        shape = self.info.model_shape
        fitting = [each for each in entries if shape and each.header.input.image_shape == shape]
        chosen = choose_frames(fitting if fitting and self._wanted == Wanted() else entries, self._wanted)
        self._later = later_frames(entries, chosen[0])
        for gap in left_out([each for each in entries if each.stream != chosen[0].stream], chosen):
            self.skip(gap.topic, gap.text)
        text = f"What one frame leaves for the next: {self._noun} was started anew for each image."
        self.skip(Topic.SEQUENCE, text)
        self._describe(recording, chosen[0].header.model)
        return chosen[0]

    def _describe(self, recording: Recording, model: str) -> None:
        """From a run that went on past the inference."""
        fed = [each for each in recording.of_kind("fed") if each["model"] == model]
        self.learn(location=fed[-1]["location"] if fed else None, unread_model=self._board.unread.get(model))
        sources = {each["source"] for each in recording.of_kind("read")}
        if sources - {"file"}:
            self.learn(reads_files=False, may_refuse_png=False)
        if "pipeline" in sources:
            self.skip(Topic.OTHER_CODE, _PIPELINE)
        if self._start.is_mocked:
            self.skip(Topic.HARDWARE, _MOCKED)
            self.skip(Topic.RESULTS, "What the program makes of the results of the inference.")
        for each in recording.of_kind("made up"):
            self.skip(Topic.OTHER_INPUTS, _MADE_UP[each["what"]].format(each["path"]))
        if self._board.has_guessed_again:
            self.skip(Topic.MODEL, _GUESSED_AGAIN)
        for function, why in lacking(recording).items():
            self.skip(Topic.OTHER_CODE, f"What depends on {function}: {why}.")
        self._add(refused_calls(recording, has_gone_on=True, guessed=self._board.guessed))
        for call in misfits(recording, self._board.guessed):
            self.skip(Topic.MODEL, f"Whether {call} fits the real model.")

    def _note(self, recording: Recording, image: InputImage) -> None:
        """From a run that got no further than the inference."""
        for function, why in lacking(recording).items():
            if not function.startswith("rknn_") or not self._captures():
                raise SideError(f"{self.info.label} calls {function} before its inference, and {why}.")
        size = image.size if isinstance(image, Probe) else SourceSize(*image.pixels().shape[1::-1])
        self._named_sizes += [size] * (isinstance(image, Photo) and size not in self._named_sizes)
        self._rga.note(recording, size)

    def _add(self, findings: Iterable[Finding]) -> None:
        own = (
            f.model_copy(update={"side": self._role, "location": f.location or self.info.location})
            for f in findings
        )
        self.learn(findings=(*self.info.findings, *own))

    def _record(
        self,
        image: InputImage,
        settings: Mapping[str, object],
        watch: Callable[[], Callable[[], bool]] = lambda: bool,
    ) -> tuple[Recording, list[CaptureEntry]]:
        def inputs_under(mode: RgaMode) -> set[int]:
            self._run(image, settings, watch(), mode=mode)
            return {each.digest for each in read_entries(self._captures())}

        recording = self._run(image, settings, watch())
        if self._rga.settle(recording, inputs_under):
            return self._record(image, settings, watch)
        # A refused input often ends the application, and is just what is to be found.
        return recording, read_entries(self._captures())

    def _run(
        self,
        image: InputImage,
        settings: Mapping[str, object],
        must_stop: Callable[[], bool] = bool,
        answers: Mapping[str, Question] | None = None,
        mode: RgaMode | None = None,
    ) -> Recording:
        for file in self._captures():
            file.unlink()
        given = {
            f"CAPTURE_{name}": value for name, value in {**settings, "DIR": self._folder, "NAME": ""}.items()
        }
        # What the program makes of designed outputs must not rest on a guess.
        guesses = {"MAKES_UP_LABELS": 1, "FORGIVES_OUTPUTS": self._board.forgives_outputs}
        given |= {name: int(value and not answers) for name, value in guesses.items()}
        recording = self._runner.run(
            image,
            {**given, "CAPTURE_MODEL": 1, "RGA_MODE": int(self._rga.mode if mode is None else mode)},
            lambda name, so_far: self._board.supply(name, so_far, self.info.model_shape, answers or {}),
            must_stop,
            next((each.seconds for each in (answers or {}).values()), None),
        )
        for event in (each for each in recording.events if each["kind"] in _LOCATED):
            line = self._lines.of(event["caller"])
            event["location"] = line and shown(line)
        return recording

    def _captures(self) -> list[Path]:
        return [file for file in self._folder.glob(f"*{SUFFIX}") if not file.name.startswith(".")]

    def _has_gone_quiet(self) -> Callable[[], bool]:
        """For an application that waits, after its frames, for a key or a client."""
        first_seen: dict[int, float] = {}

        def has_gone_quiet() -> bool:
            count, now = len(self._captures()), time.monotonic()
            return count > 0 and now - first_seen.setdefault(count, now) > _QUIET_SECONDS

        return has_gone_quiet

    def _why_nothing(self, image: InputImage, recording: Recording) -> Failure:
        output = last_words(recording.output)
        if recording.timed_out_after is not None:
            raise SideError(
                f"Stopped {self.info.label} on {image.name}, as it gave the runtime no input in "
                f"{self._runner.seconds:g} s ({TIMEOUT_VARIABLE} sets the limit).{output}"
            )
        if not self._has_answered:
            self._start.refuse_if_not_loaded(recording.output)
            # After such a call, later ones fail through no fault of the program.
            for call in misfits(recording, self._board.guessed):
                why = "".join(f" {each}." for each in self._board.unread.values())
                raise SideError(
                    f"{self.info.label} stopped at {call}. The mock runtime had to make up the model's "
                    f"tensors or chip, and the program expects others.{why} Put the real model where it "
                    "looks."
                )
            for finding in refused_calls(recording, has_gone_on=False, guessed=self._board.guessed):
                raise BlockingFaultError(finding.model_copy(update={"side": self._role}))
        if recording.status == 0 and not recording.of_kind("model"):
            return Failure(
                "it exited with code 0, and no input was recorded. Only a program that links the RKNN "
                "runtime dynamically can be seen. Any other needs {output}, a file for the model's "
                f"input.{output}"
            )
        hint = "" if self._has_answered else self._hint(recording)
        return Failure(f"it {Ending(recording.status, b'').in_words} before any input.{output}{hint}")

    def _hint(self, recording: Recording) -> str:
        has_image = bool(placeholders(self._start.argv) or recording.of_kind("read"))
        hint = format_hint(self.info) * has_image
        if devices := list(dict.fromkeys(each["path"] for each in recording.of_kind("absent device"))):
            lack = f"It opens {some(devices, 3)}, which this machine lacks. If it cannot go on without"
        elif has_image:
            return hint
        else:
            lack = "It opened no image file and no cv::VideoCapture. If its frames come another way"
        return f"\n{lack}, {SECOND_MAIN} the code that infers.{hint}"
