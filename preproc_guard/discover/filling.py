"""Values for a program's arguments: from its README, from the files that are present, or by their kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from preproc_guard.discover.models import InputSize, model_size
from preproc_guard.discover.parameters import CommandParameter, Purpose, purpose_of
from preproc_guard.discover.tree import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    Neighbourhoods,
    ProjectTree,
    located,
    nearest_first,
    relative,
    words_of,
)
from preproc_guard.spec.platforms import DEFAULT_PLATFORM

_PICTURES = ("image", "folder", "source", "video", "camera")
_SUFFIXES: dict[Purpose, tuple[str, ...]] = {
    "model": (".rknn",),
    "onnx": (".onnx",),
    "image": IMAGE_SUFFIXES,
    "folder": IMAGE_SUFFIXES,
    "video": VIDEO_SUFFIXES,
    "labels": (".txt", ".names"),
    "list": (".txt",),
    "config": (".yaml", ".yml", ".json", ".toml", ".ini"),
}
_NAMED: dict[Purpose, str] = {
    "labels": "label|names|class|coco|synset|dict",
    "list": "dataset|calib|subset",
    "config": "config|cfg|setting",
}
# `check` needs none of these files to exist, unless the program itself looks first.
_STAND_INS: dict[Purpose, str] = {
    "model": "model.rknn",
    "onnx": "model.onnx",
    "image": "image.jpg",
    "video": "video.mp4",
}
# Choices that select RKNN, where a script has several backends.
_ON_THE_NPU = ("rknnlite", "rknn", "npu")
# The size of most detectors, for a program that must be told one.
_USUAL_SIZE = InputSize(640, 640)


@dataclass
class FilledArguments:
    words: list[str] = field(default_factory=list)
    values: dict[Purpose, str] = field(default_factory=dict)
    """What the program will use, which may be its own default."""
    unknown: list[str] = field(default_factory=list)
    """Required arguments for which there is no value."""
    absent: list[str] = field(default_factory=list)
    """Files that it is given, and that do not exist."""


@dataclass(frozen=True)
class ArgumentFiller:
    tree: ProjectTree
    near: Neighbourhoods
    program: Path
    cwd: Path
    usage: Sequence[Sequence[str]] = ()
    reads_files: bool = True
    """It decodes image files, and not only video."""
    converts: bool = False
    """Its model is the one before conversion."""
    picks_by_suffix: bool = False
    """It runs ONNX or RKNN, as its model's name ends."""
    image: str | None = None
    """What to give as any picture, in place of a file."""
    size: InputSize | None = None
    """The one in its code."""

    def fill(self, parameters: Sequence[CommandParameter]) -> FilledArguments:
        filled = FilledArguments()
        groups: set[str | None] = set()
        positions = [each for each in parameters if not each.flag]
        given: dict[CommandParameter, list[str]] = {}
        # Of arguments that could each supply the picture, an image file is the surest.
        for each in sorted(parameters, key=lambda each: (not each.is_required, _rank(each.purpose))):
            if each.group and each.group in groups:
                continue
            purpose = self._purpose(each)
            shown = self._shown(each, positions)
            value = self._required(each, purpose, shown, filled) if each.is_required else None
            value = value or self._replacement(each, purpose, shown, filled)
            if value is not None:
                given[each] = [value] * each.count
                groups.add(each.group)
            used = value or each.default
            if isinstance(used, str) and not each.choices:
                filled.values.setdefault(purpose, used)
                is_file = purpose in _SUFFIXES and used != self.image and (value or purpose == "model")
                filled.absent += [used] * bool(is_file and not located(used, self.cwd))
        for each in parameters:
            if each in given:
                filled.words += [*filter(None, [each.flag]), *given[each]]
        return filled

    def _purpose(self, parameter: CommandParameter) -> Purpose:
        purpose = parameter.purpose
        if parameter.choices or parameter.count == 0:
            return "chip" if purpose == "chip" else "other"
        if parameter.is_number:
            return purpose if purpose in ("size", "camera") else "other"
        if self.converts and purpose in ("model", "source"):
            is_result = re.search(r"rknn", f"{parameter.name} {parameter.default}", re.I)
            return "output" if is_result else "onnx"
        if purpose == "source":
            default = located(parameter.default, self.cwd) if isinstance(parameter.default, str) else None
            return "folder" if default and default.is_dir() else "image" if self.reads_files else "video"
        return "model" if purpose == "onnx" and not self.converts and "model" in parameter.name else purpose

    def _shown(self, parameter: CommandParameter, positions: list[CommandParameter]) -> list[str]:
        """Its values in the usage lines."""
        found = []
        for words in self.usage:
            words = [part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word])]
            if parameter.flag in words[:-1]:
                found.append(words[words.index(parameter.flag) + 1])
            elif not parameter.flag:
                flags = [at for at, word in enumerate(words) if word.startswith("-")]
                found += words[: min(flags, default=None)][positions.index(parameter) :][:1]
        return [each for each in found if each and not each.startswith("--")]

    def _required(
        self, parameter: CommandParameter, purpose: Purpose, shown: list[str], filled: FilledArguments
    ) -> str:
        choices = [str(each) for each in parameter.choices]
        if choices:
            return next(
                (each for each in [*_ON_THE_NPU, *shown, DEFAULT_PLATFORM, "image"] if each in choices),
                choices[0],
            )
        if parameter.purpose == "source" and (value := self._named_alike(parameter.name)):
            return value
        if self.image and purpose in _PICTURES and purpose not in ("folder", "camera"):
            return self.image
        if purpose in _STAND_INS:
            fitting = [each for each in [*shown, parameter.default] if str(each).endswith(_SUFFIXES[purpose])]
            return self._present(purpose, shown) or next(iter(fitting), _STAND_INS[purpose])
        if purpose == "output":
            is_folder = re.search("dir|folder", f"{parameter.name} {parameter.help}")
            return "." if is_folder else "out.rknn" if self.converts else "out.jpg"
        if purpose == "camera" or re.search(r"(core|npu|device)_?(id|index)$", parameter.name):
            return "0"
        if value := self._present(purpose, shown) if purpose in _SUFFIXES else next(iter(shown), None):
            return value
        if purpose == "chip":
            return DEFAULT_PLATFORM
        if purpose == "size":
            model = located(filled.values.get("model", ""), self.cwd)
            size = (model and model_size(model)) or _USUAL_SIZE
            return str(size.height if "height" in parameter.name else size.width)
        if isinstance(parameter.default, str | int | float):
            return str(parameter.default)
        if re.search("thresh|conf|iou|nms", parameter.name, re.I):
            return "0.5"
        if parameter.is_number or parameter.count == 0:
            return "1"
        filled.unknown.append(parameter.flag or parameter.name)
        return re.sub(r"\W+", "_", parameter.name).strip("_").upper() or "VALUE"

    def _replacement(
        self, parameter: CommandParameter, purpose: Purpose, shown: list[str], filled: FilledArguments
    ) -> str | None:
        """For an optional argument whose default is nothing, another backend, or a file that is not here."""
        default = parameter.default
        if default not in _ON_THE_NPU and (
            backends := [each for each in _ON_THE_NPU if each in parameter.choices]
        ):
            return backends[0]
        takes_rknn = self.picks_by_suffix or "rknn" in parameter.help.lower()
        is_model = purpose in ("model", "onnx") and "onnx" not in parameter.name and not self.converts
        if is_model and takes_rknn and str(default).endswith((".onnx", ".pt")):
            converted = Path(default).with_suffix(".rknn")
            same = [each for each in self.tree.files(".rknn") if each.name == converted.name]
            return relative(nearest_first(same, self.program)[0], self.cwd) if same else str(converted)
        if purpose not in _SUFFIXES or not (default is None or isinstance(default, str)):
            return None
        if default and (located(default, self.cwd) or not re.search(r"[./]", default)):
            return None
        if purpose in _PICTURES:
            if filled.values.keys() & set(_PICTURES):
                return None
        elif not default and (purpose in filled.values or purpose not in ("model", "onnx")):
            return None
        if purpose == "onnx" and not self.converts:
            return None
        # One model cannot stand in for each of several.
        if purpose in filled.values and purpose in ("model", "onnx"):
            return None
        if self.image and purpose == "image":
            return self.image
        same_name = [Path(default).name] if default else []
        return self._present(purpose, [*same_name, *shown]) or (None if default else _STAND_INS.get(purpose))

    def _named_alike(self, name: str) -> str | None:
        """anchors.txt for `anchors_path`."""
        words = {each for each in words_of(name) if not purpose_of(each)}
        files = self.tree.files(*_SUFFIXES["labels"], *_SUFFIXES["config"]) if words else []
        alike = [each for each in files if words <= set(words_of(each.stem))]
        return next((relative(each, self.cwd) for each in nearest_first(alike, self.program)), None)

    def _present(self, purpose: Purpose, shown: Sequence[str]) -> str | None:
        """A file of that kind: the one that is shown, else one of the same name, else the nearest."""
        for each in shown:
            path = located(each, self.cwd)
            is_kind = path and (path.is_dir() if purpose == "folder" else path.suffix in _SUFFIXES[purpose])
            if is_kind and not Path(each).is_absolute():
                return each
        files = self.tree.files(*_SUFFIXES[purpose])
        if purpose == "video" and not files:  # The stand-in for VideoCapture opens anything.
            files = self.tree.files(*IMAGE_SUFFIXES)
        names = {Path(each).name for each in shown}
        if purpose not in _PICTURES:  # Any picture will do, but another example's model will not.
            files = [each for each in files if self.near.holds(self.program, each)]
        named = [each for each in files if each.name in names]
        fitting = named or [each for each in files if re.search(_NAMED.get(purpose, ""), each.name, re.I)]
        if purpose == "model" and self.size and len(fitting) > 1:
            # A model that was picked at random must not be the cause of a finding.
            fitting = [each for each in fitting if model_size(each) in (self.size, None)]
        for path in nearest_first(fitting, self.program)[:1]:
            return relative(path.parent if purpose == "folder" else path, self.cwd)
        return None


def _rank(purpose: Purpose) -> int:
    return _PICTURES.index(purpose) + 1 if purpose in _PICTURES else 0
