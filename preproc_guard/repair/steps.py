"""The steps that led from the image to the model's input. Each is told by what it did to the probe."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.repair.origins import argument, binding
from preproc_guard.repair.trace import Facts, Seen, TracedRun

_READERS = {"imread", "imdecode", "open", "read", "retrieve", "read_image", "decode_image"}
_RESIZERS = {"resize", "Resize", "interpolate", "thumbnail", "warpAffine", "blobFromImage", "Compose", "fit"}
# Of a picture's values. One grey level is 1/255 of them, and its neighbours on a ramp differ by ten or so.
_SAME = 0.003


@dataclass(frozen=True, eq=False)
class ImageStep:
    seen: Seen
    """The expression that gave the picture, or the statement that changed it."""
    picture: Facts
    given: Seen | None = None
    """Where it took the picture before. None for the first step."""
    before: Facts | None = None
    canvas: Seen | None = None
    """What made the array that it pastes into."""

    @property
    def call(self) -> Seen:
        """A method that works in place is a statement."""
        node = self.seen.node
        return self.seen.part(node.value) if isinstance(node, ast.Expr) else self.seen

    @property
    def callee(self) -> str:
        return self.call.callee

    @property
    def is_pil(self) -> bool:
        return bool((self.before or self.picture)["library"] == "pil")

    @property
    def moves_axes(self) -> bool:
        if not self.before:
            return False
        return bool(self.before.get("channel_axis", 2) != self.picture.get("channel_axis", 2))

    @property
    def turns(self) -> bool:
        ours, theirs = _direction(self.picture), self.before and _direction(self.before)
        return bool(ours and theirs and ours != theirs)

    @property
    def is_geometric(self) -> bool:
        if not self.before or self.turns or self.callee in ("reshape", "view"):
            return False
        return self.before["size"][:2] != self.picture["size"][:2] or self.callee in _RESIZERS - {"Compose"}

    @property
    def resizes(self) -> bool:
        is_both = self.callee == "pad" and self.is_pil
        return self.is_geometric and (self.callee in _RESIZERS or is_both)

    @property
    def pads(self) -> bool:
        if not self.before or not self.is_geometric or (self.resizes and self.callee != "pad"):
            return False
        return (
            bool(self.canvas)
            or self.callee == "pad"
            or math.prod(self.picture["size"]) > math.prod(self.before["size"])
        )

    @property
    def casts(self) -> bool:
        return bool(self.before and self.before["dtype"] != self.picture["dtype"])

    @property
    def scales(self) -> bool:
        if self.operand:
            return True
        if not self.before or self.is_geometric or self.before["size"][2] != self.picture["size"][2]:
            return False
        ours, theirs = (np.sort(_samples(each)[0]) for each in (self.picture, self.before))
        return not self.turns and not self.moves_axes and not np.allclose(ours, theirs, rtol=10 * _SAME)

    @property
    def only_scales(self) -> bool:
        keeps_the_rest = self.before and all(
            self.before[key] == self.picture[key] for key in ("library", "dtype")
        )
        return bool(self.operand or (self.scales and keeps_the_rest))

    @property
    def operand(self) -> Seen | None:
        """The number that arithmetic combines the picture with."""
        node = self.seen.node
        if not isinstance(node, ast.BinOp | ast.AugAssign):
            return None
        others = (node.value,) if isinstance(node, ast.AugAssign) else (node.right, node.left)
        return next((each for each in map(self.seen.part, others) if not each.pictures), None)

    def argument(self, position: int, *names: str) -> Seen | None:
        return argument(self.call, position, *names) if self.callee else None


def _samples(picture: Facts) -> Array:
    return np.asarray(np.nan_to_num(np.array(picture["samples"], float)).reshape(len(picture["samples"]), -1))


def is_varied(picture: Facts) -> bool:
    return bool(np.ptp(_samples(picture)[:3], axis=0).any())


def blue_of(picture: Facts) -> int | None:
    """The channel in which the probe is flat."""
    spread = np.ptp(_samples(picture)[:3, :3], axis=0)
    is_clear = len(spread) == 3 and np.sort(spread)[1] > 2 * spread.min()
    return int(spread.argmin()) if is_clear else None


def _direction(picture: Facts) -> tuple[Any, ...] | None:
    """Which way the green ramp climbs, and then the red one."""
    samples, blue = _samples(picture), blue_of(picture)
    if blue not in (0, 2):
        return None
    slopes = (samples[1:3] - samples[0])[:, [1, 2 - (blue or 0)]].T
    return tuple((int(np.abs(each).argmax()), bool(each[np.abs(each).argmax()] > 0)) for each in slopes)


class ImagePath:
    def __init__(self, trace: TracedRun, location: str | None, values: int) -> None:
        """`location` is the inference's, and `values` how many the model is given."""
        self.trace, self.inference = trace, trace.call_at(location, time=trace.inference)
        self._first: dict[str, Seen] = {}
        for seen in trace.seen[: trace.inference]:
            for picture in seen.pictures:
                self._first.setdefault(picture["token"], seen)
        self.end, self.steps = self._last_picture(values), list[ImageStep]()
        held = self.end[1] if self.end else None
        while held and len(self.steps) < len(self._first):
            self.steps.insert(0, self._step(held["token"]))
            held = self.steps[0].before

    def where(self, quality: str) -> list[ImageStep]:
        return [each for each in self.steps if getattr(each, quality)]

    @property
    def swaps(self) -> list[ImageStep]:
        # After a reshape in place of a transpose, no channel holds one colour.
        whole = takewhile(
            lambda each: each.callee not in ("reshape", "view") or not each.moves_axes, self.steps
        )
        blues = [(step, blue_of(step.picture)) for step in whole]
        known = [each for each in blues if each[1] is not None]
        return [step for (_, earlier), (step, blue) in pairwise(known) if blue != earlier]

    def use_after(self, step: ImageStep) -> Seen | None:
        """Where that step's picture is next used. What is wrapped there changes no variable that holds it."""
        at, token = self.steps.index(step), step.picture["token"]
        use = self.steps[at + 1].given if at + 1 < len(self.steps) else self.end and self.end[0]
        while use and use.scope not in step.seen.scope.stack and isinstance(use.node, ast.Name):
            passed = binding(use.scope, use.node.id, use.time)
            if not passed or passed.scope is use.scope or not _holds(passed, token):
                break
            use = passed
        while use and isinstance(use.node, ast.List | ast.Tuple):
            use = next((each for each in map(use.part, use.node.elts) if _holds(each, token)), None)
        return use if use and use.value.get("token") == token and isinstance(use.node, ast.expr) else None

    def _last_picture(self, values: int) -> tuple[Seen, Facts] | None:
        near = list(_given_to(self.inference)) if self.inference else []
        earlier = (each for each in self.trace.before(self.trace.inference) if each.time >= self.trace.start)
        found = [
            (seen, each)
            for seen in (*near, *earlier)
            for each in seen.pictures
            if each["token"] in self._first
        ]
        fitting = (each for each in found if math.prod(each[1]["size"]) == values)
        return next(fitting, found[0] if found else None)

    def _step(self, token: str) -> ImageStep:
        seen = self._first[token]
        picture = next(each for each in seen.pictures if each["token"] == token)
        inputs = [
            (each, it) for each in _given_to(seen) for it in each.pictures if it["token"] != picture["token"]
        ]
        others = [each for each in inputs if each[1]["token"] != picture["was"]]
        given = next((each for each in others if is_varied(each[1])), None)
        if was := picture["was"]:
            own = next(
                (
                    (each, it)
                    for each in self.trace.before(seen.time)
                    for it in each.pictures
                    if it["token"] == was
                ),
                None,
            )
            if given and own:
                return ImageStep(seen, picture, *given, canvas=self._origin_of(was))
            given = own
        given = given or next(iter(others), None)
        if not given and seen.callee not in _READERS and is_varied(picture):
            # It came through a comprehension, another process, or a library's own container.
            earlier = (each for each in self.trace.before(seen.time) if each.time >= self.trace.start)
            found = (
                it
                for each in earlier
                for it in each.pictures
                if it["token"] != picture["token"] and is_varied(it)
            )
            return ImageStep(seen, picture, None, next(found, None))
        return ImageStep(seen, picture, *(given or ()))

    def _origin_of(self, token: str) -> Seen:
        """Passing over earlier pastes into a canvas that is kept."""
        seen = self._first[token]
        was = seen.value.get("was")
        is_pasted = any(map(is_varied, seen.pictures))
        return self._origin_of(was) if was and is_pasted else seen


def _holds(seen: Seen, token: str) -> bool:
    return any(each["token"] == token for each in seen.pictures)


def _given_to(seen: Seen) -> Iterator[Seen]:
    """The parts of an expression or a statement that could hold a picture."""
    node = seen.node.value if isinstance(seen.node, ast.Expr) else seen.node
    waiting: list[ast.AST] = (
        [node.value] if isinstance(node, ast.Assign | ast.AugAssign) else list(ast.iter_child_nodes(node))
    )
    while waiting:
        each = waiting.pop(0)
        is_method = isinstance(each, ast.Attribute) and each is getattr(node, "func", None)
        if is_method or isinstance(each, ast.keyword | ast.Starred | ast.List | ast.Tuple | ast.Dict):
            waiting[:0] = ast.iter_child_nodes(each)
        elif isinstance(each, ast.expr):
            yield seen.part(each)
