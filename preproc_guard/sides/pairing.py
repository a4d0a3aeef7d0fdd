"""Finding which file in a folder is the dump of which image.

The dump of `cat.jpg` may be `cat.bin` or `cat.jpg.bin`. It may also carry a prefix or suffix that the
other dumps share, as `input_cat_640.raw` does. Images in the folder are skipped if it also holds other
dumps. Two files that fit one image equally are an error. Subfolders are not searched.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

from preproc_guard.errors import SideError
from preproc_guard.probes.patterns import EXIF, HOLDOUT, MEASURING, SOLIDS, TINT, TINTS
from preproc_guard.probes.photos import IMAGE_SUFFIXES

_PROBE_NAME = re.compile(rf"(?:{'|'.join([*SOLIDS, *TINTS, TINT, *MEASURING, HOLDOUT, EXIF])})-\d+x\d+")
_WORD = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)

_Affixes = tuple[str, str]
_Match = tuple[_Affixes, str, Path]


def pair_probes(files: Sequence[Path]) -> dict[str, Path]:
    """By the probe's name. That is unmistakable, so counters and sizes round it may vary."""
    matches = []
    for file in files:
        if found := _PROBE_NAME.search(file.name):
            before, after = (re.sub(r"\d+", "#", each) for each in _affixes(file.name, *found.span()))
            matches.append(((before, after), found[0], file))
    return _commonest(matches)


def pair_names(files: Sequence[Path], names: Collection[str]) -> dict[str, Path]:
    """By name, in files that all put the same text round it."""
    matches = [
        (_affixes(file.name, start, end), file.name[start:end], file)
        for file in files
        for start, end in _spans(file.name)
        if file.name[start:end] in names
    ]
    usual = {affixes for affixes in {match[0] for match in matches} if _is_usual(affixes, files)}
    return _commonest(match for match in matches if match[0] in usual)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Every run of whole words, so that `1` is not found in `10`."""
    return combinations([0, *(word.end() for word in _WORD.finditer(text))], 2)


def _affixes(name: str, start: int, end: int) -> _Affixes:
    """What stands round a stem, less the suffixes of the image and of the dump."""
    after = re.sub(r"\.[A-Za-z]\w*$", "", name[end:])
    suffix = re.match(r"\.[A-Za-z]+", after)
    return name[:start], after[suffix.end() :] if suffix and suffix[0].lower() in IMAGE_SUFFIXES else after


def _is_usual(affixes: _Affixes, files: Sequence[Path]) -> bool:
    """`black_cat.bin`, alone among other names, is not the dump of `cat.jpg`."""
    before, after = affixes
    return 4 * sum(file.name.startswith(before) and after in file.name for file in files) > len(files)


def _commonest(matches: Iterable[_Match]) -> dict[str, Path]:
    groups: dict[tuple[_Affixes, bool], dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for affixes, name, file in matches:
        groups[affixes, file.suffix.lower() in IMAGE_SUFFIXES][name].append(file)
    if not groups:
        return {}
    # Images beside other files are the inputs, or pictures of the results.
    ranks = {key: (not key[1], len(group), key[0] == ("", "")) for key, group in groups.items()}
    first, *others = sorted(groups, key=ranks.__getitem__, reverse=True)
    rivals = [groups[key] for key in others if ranks[key] == ranks[first]]
    for name, found in groups[first].items():
        if len(choices := [*found, *(file for rival in rivals for file in rival.get(name, ()))]) > 1:
            raise SideError(
                f"Both {choices[0].name} and {choices[1].name} may be the dump of {name}. "
                "Keep only the input buffers in the folder."
            )
    return {name: found[0] for name, found in groups[first].items()}
