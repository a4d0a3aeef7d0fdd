"""A traced run: which expression had which value, in which call of which function."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.repair.sources import FUNCTIONS, PythonFile, Sources, name_of
from preproc_guard.worker.recording import Recording

Facts = dict[str, Any]
"""As `worker.inside.values` describes a value."""


@dataclass(eq=False)
class Scope:
    """One run of a function or a module."""

    trace: "TracedRun"
    source: PythonFile
    node: Any
    time: int
    process: str
    seen: dict[ast.AST, list["Seen"]] = field(default_factory=dict)

    def at(self, node: ast.AST, time: int) -> "Seen":
        """The node as it last was by then."""
        for each in reversed(self.seen.get(node, ())):
            if each.time <= time:
                return each
        with suppress(ValueError, TypeError):
            return Seen(self, node, time, {"plain": ast.literal_eval(node)})
        return Seen(self, node, time, {})

    @cached_property
    def mention(self) -> "Seen | None":
        """Where its function was last named in a call: as what is called, or as what a thread runs."""
        if not isinstance(self.node, FUNCTIONS):
            return None
        for each in self.trace.before(self.time):
            file, name = each.value.get("code", ("", ""))
            if name == self.node.name and self.trace.sources.get(file) is self.source:
                parent = each.source.parents[each.node]
                if isinstance(parent, ast.Call | ast.keyword):
                    return each
        return None

    @property
    def call(self) -> "Seen | None":
        if not (mention := self.mention):
            return None
        node = next(each for each in mention.source.around(mention.parent) if isinstance(each, ast.Call))
        return Seen(mention.scope, node, self.time, {})

    @property
    def stack(self) -> list["Scope"]:
        """Itself, and then its callers."""
        return [self, *(self.mention.scope.stack if self.mention else ())]


@dataclass(frozen=True, eq=False)
class Seen:
    scope: Scope
    node: Any
    time: int
    value: Facts

    @property
    def source(self) -> PythonFile:
        return self.scope.source

    @property
    def parent(self) -> Any:
        return self.source.parents[self.node]

    @property
    def text(self) -> str:
        return self.source.segment(self.node)

    def part(self, node: ast.AST) -> "Seen":
        return self.scope.at(node, self.time)

    @property
    def callee(self) -> str:
        """For a call: the function's own name, whatever it was imported as."""
        if not isinstance(self.node, ast.Call):
            return ""
        return str(self.part(self.node.func).value.get("name") or name_of(self.node))

    @property
    def numbers(self) -> Array | None:
        with suppress(ValueError, TypeError, KeyError):
            found = np.array(_plain(self.value))
            return found.astype(float) if found.dtype.kind in "uif" else None
        return None

    @property
    def pictures(self) -> list[Facts]:
        return list(_pictures(self.value))


def _plain(value: Facts) -> Any:
    return [_plain(each) for each in value["members"]] if "members" in value else value["plain"]


def _pictures(value: Facts) -> Iterator[Facts]:
    if "token" in value:
        yield value
    for each in value.get("members", ()):
        yield from _pictures(each)


class TracedRun:
    def __init__(self, recording: Recording, sources: Sources) -> None:
        self.sources, self.seen = sources, list[Seen]()
        self.start, self.inference = 0, -1
        """Times: when the image came, and when it reached the model."""
        scopes: dict[str, Scope] = {}
        for event in recording.events:
            kind, time = event["kind"], len(self.seen)
            if kind == "scope" and (source := sources.get(event["file"])) and event["node"] in source.nodes:
                process = event["scope"].partition(".")[0]
                scopes[event["scope"]] = Scope(self, source, source.nodes[event["node"]], time, process)
            elif kind == "value" and (scope := scopes.get(event["scope"])):
                if node := scope.source.nodes.get(event["node"]):
                    self.seen.append(Seen(scope, node, time, event["value"]))
                    scope.seen.setdefault(node, []).append(self.seen[-1])
            elif kind == "settled":
                self.start = time
            elif (
                kind == "call" and not event.get("skipped") and not event.get("doubt") and self.inference < 0
            ):
                self.inference = time
        self.inference = len(self.seen) if self.inference < 0 else self.inference
        self.scopes = list(scopes.values())

    def before(self, time: int) -> Iterator[Seen]:
        """The latest first."""
        return (self.seen[at] for at in range(min(time, len(self.seen)) - 1, -1, -1))

    def call_at(
        self, location: str | None, name: str | None = None, time: int | None = None, returned: bool = False
    ) -> Seen | None:
        """The last call on that line: of that name, or one that has `returned`, or else one that has not."""
        file, _, line = (location or "").rpartition(":")
        source = self.sources.get(file) if line.isdecimal() else None
        time = len(self.seen) if time is None else time
        for each in self.before(time) if source else ():
            call = each.parent if each.source is source else None
            is_there = isinstance(call, ast.Call) and call.lineno <= int(line) <= (call.end_lineno or 0)
            if call and is_there and call.func is each.node and name in (None, each.value.get("name")):
                ended = next((it.time for it in each.scope.seen.get(call, ()) if it.time > each.time), time)
                if name or returned or ended >= time:
                    return Seen(each.scope, call, ended, {})
        return None
