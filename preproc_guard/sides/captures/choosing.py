"""Choosing, among all that an application ran, the input and the frame that hold the image.

Captures that have a name are paired by it. Of a run's frames, the first that changes with the image is
taken, so a warm-up is skipped. Two runs on one name are an error.

Others are paired by order, with the lines of an `order.txt` beside them, or else with `--images`. That
allows blank warm-up frames at the start, and the same number of repeats of every image. Any other count is
an error. `--model` takes the name of the model's file, or of its copy.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath

from preproc_guard.errors import SideError
from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.sides.captures.format import Header, load_capture
from preproc_guard.text import decode_text

ORDER_FILE = "order.txt"

Stream = tuple[str, int]
"""A model's id, and the index of one of its inputs."""


@dataclass(frozen=True)
class Wanted:
    """As --model and --input name them."""

    model: str | None = None
    input_name: str | None = None


@dataclass(frozen=True)
class CaptureEntry:
    """A capture without its bytes."""

    file: Path
    header: Header
    digest: int
    is_blank: bool
    """One value throughout, as in a warm-up."""

    @property
    def stream(self) -> Stream:
        return self.header.model, self.header.input.index


def read_entries(files: Iterable[Path]) -> list[CaptureEntry]:
    """In the order of their recording."""
    entries = []
    for capture in map(load_capture, files):
        # Values of any type repeat after four bytes, whatever was declared.
        is_blank = bool((capture.data[4:] == capture.data[:-4]).all())
        entries.append(
            CaptureEntry(capture.file, capture.header, zlib.crc32(capture.data.tobytes()), is_blank)
        )
    starts: dict[str, int] = {}
    for entry in sorted(entries, key=lambda each: each.header.time_ns):
        starts.setdefault(entry.header.run, len(starts))
    return sorted(entries, key=lambda each: (starts[each.header.run], each.file.name))


def choose_frames(entries: Sequence[CaptureEntry], wanted: Wanted) -> list[CaptureEntry]:
    """One for each run, of which each read one image: the first that changes with it, so no warm-up."""
    slots: dict[tuple[Stream, int], list[CaptureEntry]] = defaultdict(list)
    for entry in _candidates(entries, wanted):
        slots[entry.stream, entry.header.frame].append(entry)
    is_alone = len({each.header.name or each.header.run for each in entries}) == 1
    for slot in slots.values():
        if len({each.digest for each in slot}) > 1 or (is_alone and not slot[0].is_blank):
            return slot
    if unread := next(
        (each.header for slot in slots.values() for each in slot if not each.header.bytes), None
    ):
        raise SideError(
            f"Nothing could be read of the {unread.declared.size:,} bytes that it gave to {unread.call}. "
            "Check the buffer's address and size."
        )
    raise SideError(
        "What it hands to the runtime is the same for every image, or blank. If the recorded frames are all "
        "warm-up, skip them with PREPROC_GUARD_CAPTURE_SKIP."
    )


def later_frames(entries: Sequence[CaptureEntry], chosen: CaptureEntry) -> list[CaptureEntry]:
    """The first of each other picture that its run made of the image, for the same input."""
    own = [each for each in entries if each.stream == chosen.stream and not each.is_blank]
    others = {each.digest for each in own if each.header.run != chosen.header.run}
    firsts = {each.digest: each for each in reversed(own) if each.digest not in {*others, chosen.digest}}
    return sorted(firsts.values(), key=lambda each: each.header.frame)


def name_captures(
    files: Sequence[Path], photos: Sequence[str], wanted: Wanted
) -> tuple[dict[str, Path], list[NotChecked]]:
    """The capture of each image by its file's name, and what that leaves unchecked."""
    entries = read_entries(files)
    order = files[0].with_name(ORDER_FILE)
    if all(each.header.name for each in entries) and not order.exists():
        _refuse_repeats(entries)
        chosen = choose_frames(entries, wanted)
        return {each.header.name: each.file for each in chosen}, left_out(entries, chosen)
    names, source = (_listed(order), ORDER_FILE) if order.exists() else (list(photos), "--images")
    if not names:
        raise SideError(
            "Its captures do not all say which image they are of. Set PREPROC_GUARD_CAPTURE_NAME for each "
            f"run, or list the images in the order of their frames in {order}, or give them with --images."
        )
    chosen = _in_order(_candidates(entries, wanted), names, source)
    gap = f"That the application read the images in the order of {source}: its frames were paired so."
    paired = {name: each.file for name, each in zip(names, chosen, strict=True)}
    return paired, [NotChecked(Topic.SOURCES, gap), *left_out(entries, chosen)]


def left_out(entries: Sequence[CaptureEntry], chosen: Sequence[CaptureEntry]) -> list[NotChecked]:
    return [NotChecked(Topic.OTHER_INPUTS, text) for text in _others(entries, chosen)]


def _others(entries: Sequence[CaptureEntry], chosen: Sequence[CaptureEntry]) -> Iterator[str]:
    model, index = chosen[0].stream
    if models := {each.header.model_name: None for each in entries if each.header.model != model}:
        yield f"The application's other models: {', '.join(models)}. Pick one with --model."
    own = [each for each in entries if each.header.model == model]
    if inputs := {_input_name(each): None for each in own if each.header.input.index != index}:
        yield f"The other inputs of {chosen[0].header.model_name}: {', '.join(inputs)}."
    seen = {each.digest for each in chosen}
    if any(each.stream == (model, index) and not each.is_blank and each.digest not in seen for each in own):
        yield (
            f"Frames that differ from the one checked, which is frame {chosen[0].header.frame} of its run, "
            "counted from 0. PREPROC_GUARD_CAPTURE_SKIP picks a later one."
        )


def _input_name(entry: CaptureEntry) -> str:
    return entry.header.input.name or str(entry.header.input.index)


def _candidates(entries: Sequence[CaptureEntry], wanted: Wanted) -> Sequence[CaptureEntry]:
    if wanted.model:
        models = ", ".join({each.header.model_name: None for each in entries})
        name = Path(wanted.model).name
        entries = [e for e in entries if name in (e.header.model_name, e.header.model_copy_name)]
        if not entries:
            raise SideError(f"It ran no model called {wanted.model}, only {models}.")
    inputs = ", ".join({f"{_input_name(each)} {list(each.header.input.dims)}": None for each in entries})
    if wanted.input_name:
        entries = [e for e in entries if wanted.input_name in (_input_name(e), str(e.header.input.index))]
    if images := [each for each in entries if each.header.input.image_shape]:
        return images
    called = f" called {wanted.input_name}" if wanted.input_name else ""
    raise SideError(f"It fed no input{called} that takes an image, only {inputs}.")


def _refuse_repeats(entries: Sequence[CaptureEntry]) -> None:
    """Captures from before a change to the application must not be mixed with those from after it."""
    runs: dict[str, str] = {}
    for header in (each.header for each in entries):
        if runs.setdefault(header.name, header.run) != header.run:
            raise SideError(f"It holds two runs on {header.name}. Empty the folder, and capture again.")


def _listed(order: Path) -> list[str]:
    try:
        lines = decode_text(order.read_bytes()).splitlines()
    except OSError as error:
        raise SideError(f"{order} cannot be read: {error.strerror}.") from error
    names = [PurePosixPath(line.strip()).name for line in lines if line.strip()]
    if len(set(names)) < len(names):
        raise SideError(f"{order} lists an image twice.")
    return names


def _in_order(entries: Sequence[CaptureEntry], names: Sequence[str], source: str) -> list[CaptureEntry]:
    """A warm-up may come first, and each image may be run the same number of times."""
    pictured = next((each for each in entries if not each.is_blank), entries[0])
    frames = [each for each in entries if each.stream == pictured.stream]
    for start in range(len(list(takewhile(lambda each: each.is_blank, frames))) + 1):
        rest = frames[start:]
        times, spare = divmod(len(rest), len(names))
        if (
            spare
            or not times
            or any(each.digest != rest[at - at % times].digest for at, each in enumerate(rest))
        ):
            continue
        # Otherwise a warm-up would make up for a frame that is missing at the end.
        if all("grey" in name or not each.is_blank for name, each in zip(names, rest[::times], strict=True)):
            return rest[::times]
    raise SideError(
        f"Its {len(frames)} frames of {pictured.header.model_name} cannot be paired by order with the "
        f"{len(names)} images of {source}. Capture one frame for each image, in an empty folder: "
        "PREPROC_GUARD_CAPTURE_FRAMES and PREPROC_GUARD_CAPTURE_SKIP say which."
    )
