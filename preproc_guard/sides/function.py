"""A Python function or callable object as a side. It runs in this process."""

from collections.abc import Sequence

from preproc_guard.errors import ImageError, SideError
from preproc_guard.probes.frames import CameraBuffer
from preproc_guard.probes.images import InputImage, Photo
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo, Takes
from preproc_guard.sides.feeding import Order
from preproc_guard.sides.results import NoImageError, extract
from preproc_guard.sides.targets import Target
from preproc_guard.sides.tracebacks import USER_ERRORS, describe
from preproc_guard.sides.trial import Convention, call, find_convention, find_frame_convention

AFTER_THE_FUNCTION = "Any code that runs after the function."


class FunctionSide(Side):
    def __init__(self, target: Target, label: str, role: Role, takes: Takes | None) -> None:
        self._target = target
        self._role = role
        self._takes = takes
        self._order: Order = "bgr" if takes == "bgr" else "rgb"
        self._convention: Convention | None = None
        self._conventions: dict[bool, Convention] = {}
        """For camera frames, and for images."""
        self._refused_sizes: dict[tuple[int, int], Failure] = {}
        self.info = SideInfo(label, "function", can_fork=True, location=target.location)
        if role == "deploy":
            self.info.not_checked.append(AFTER_THE_FUNCTION)

    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        # The user's code may change the current folder.
        anchored = [Photo(each.file.absolute()) if type(each) is Photo else each for each in stimuli]
        try:
            with self._target.surroundings():
                return [self._answer(stimulus) for stimulus in anchored]
        except SideError as error:
            raise SideError(f"Cannot use {self.info.label} as the {self._role} side. {error}") from error

    def assume_array_order(self, order: Order) -> None:
        if self._takes is None and not (self._convention and self._convention.order_is_known):
            self._order = order
            self._describe()

    def _answer(self, stimulus: InputImage) -> Output | Failure:
        try:
            convention = self._conventions.get(isinstance(stimulus, CameraBuffer)) or self._settle(stimulus)
            if isinstance(convention, Failure):
                return convention
            if convention is not self._convention:
                self._adopt(convention)
            argument = convention.way.argument(stimulus, self._order)
        except ImageError as error:
            return Failure(str(error))
        try:
            return extract(call(self._target, convention.way, argument), convention.route)
        except NoImageError as error:
            return Failure(f"it {error}")
        except USER_ERRORS as error:
            return Failure(f"it raised {describe(error)}")

    def _settle(self, stimulus: InputImage) -> Convention | Failure:
        """Code for one camera refuses other sizes, so each new size is tried until one works."""
        height, width = stimulus.pixels().shape[:2]
        size = height, width
        if isinstance(stimulus, CameraBuffer) and self._takes in (None, "frame", "path"):
            found = find_frame_convention(self._target, stimulus)
        elif isinstance(stimulus, CameraBuffer):
            return Failure(f"--{self._role}-takes says that it takes no frames")
        else:
            found = self._refused_sizes.get(size) or find_convention(self._target, self._takes, height, width)
            if isinstance(found, Failure):
                self._refused_sizes[size] = found
        if isinstance(found, Convention):
            self._conventions[isinstance(stimulus, CameraBuffer)] = found
        return found

    def _adopt(self, found: Convention) -> None:
        self._convention = found
        if found.order_is_known and self._takes is None:
            self._order = "rgb"
        self.info.color_undecided = not found.order_is_known
        self.info.reads_files = not found.way.has_channel_order
        if found.treats_arrays_differently:
            self.info.not_checked.append(
                f"{self.info.label} given an array, which it treats differently from a PIL image "
                f"(pass --{self._role}-takes bgr or rgb)."
            )
        self._describe()

    def _describe(self) -> None:
        if self._convention:
            assumed = "" if self._convention.order_is_known else " (assumed)"
            self.info.form = f"function, called with {self._convention.way.in_words(self._order)}{assumed}"
