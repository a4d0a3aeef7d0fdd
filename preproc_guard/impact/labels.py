"""Each photo's true class, from class folders or a list, as an index of the model's output.

With `--classes FILE`, the index is the line's place, and a name matches a whole line or its first word, as
in `n01440764 tench`. Numbers are taken as they are, but a full set of 11 or more folders is refused if it
sorts otherwise, since `ImageFolder` puts `10` before `2`. As many names as the model has classes are
sorted, as `ImageFolder` sorts them. Any others are refused until `--classes` is given.

A list's columns are parted by spaces, a tab, a comma or a semicolon. Where several hold a number, a header
must call the right one `label` or `class`. Photos without a label are skipped. A folder given as
`--images` is used by itself if it has one subfolder for each of the model's classes.

The labels are not trusted if training is right no more than twice as often as chance, and on at most half
of the photos. A detector's labels are not trusted below an mAP of 0.02.
"""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.label_lists import as_typed, read_label_list
from preproc_guard.text import read_text

LARGEST_LIST = 256 * 2**20
_HOW_TO_SAY = (
    "Pass --classes FILE, with one name per line in the model's order; --classes sorted, for the order of "
    "torchvision's ImageFolder; or --classes numbers, if each name is its index."
)


@dataclass(frozen=True)
class NamedClasses:
    """As the user wrote them, before they become indices."""

    source: str
    by_photo: Mapping[Path, str]
    names: Collection[str]
    """Of all classes in the source, whether or not a photo in use has them."""
    are_folders: bool


@dataclass(frozen=True)
class Labels:
    by_photo: Mapping[Path, int]
    description: str


def read_classes(source: Path, photos: Sequence[Path]) -> NamedClasses:
    found = class_folders(source, photos) if source.is_dir() else _listed(source, photos)
    if not found.by_photo:
        raise PreprocGuardError(f"{source} gives a class to none of the images, such as {photos[0]}.")
    return found


def class_folders(root: Path, photos: Sequence[Path]) -> NamedClasses:
    top = _absolute(root)
    names = {each.name for each in root.iterdir() if each.is_dir() and not each.name.startswith(".")}
    inside = {
        photo: path.relative_to(top).parts[0] for photo in photos if top in (path := _absolute(photo)).parents
    }
    by_photo = {photo: name for photo, name in inside.items() if name in names}
    return NamedClasses(f"the folders in {root}", by_photo, names, are_folders=True)


def index_classes(named: NamedClasses, classes: str | None, count: int | None) -> Labels:
    """`classes` is the value of --classes, and `count` the model's number of classes where it shows."""
    classes = classes or _evident_order(named, count)
    if classes == "sorted":
        if count is not None and len(named.names) != count:
            raise PreprocGuardError(
                f"The model has {count} classes, and there are {len(named.names)} in {named.source}, "
                "so sorting them does not give its order. Pass --classes FILE, with one name per line."
            )
        indices, how = {name: index for index, name in enumerate(sorted(named.names))}, "sorted by name"
    elif classes == "numbers":
        indices, how = {name: int(name) for name in named.names if name.isdecimal()}, "read as indices"
    else:
        indices, how = names_in(Path(classes), count), f"in the order of {classes}"
    used = sorted(set(named.by_photo.values()))
    for name in used:
        if name not in indices:
            raise PreprocGuardError(f"The class '{name}', from {named.source}, has no one index when {how}.")
        if count is not None and indices[name] >= count:
            raise PreprocGuardError(
                f"{named.source} gives class {indices[name]}, but the model's classes are 0 to {count - 1}."
            )
    examples = ", ".join(f"{name} = {indices[name]}" for name in used[:3]) + ", ..." * (len(used) > 3)
    by_photo = {photo: indices[name] for photo, name in named.by_photo.items()}
    return Labels(by_photo, f"{named.source}, {how} ({examples})")


def _evident_order(named: NamedClasses, count: int | None) -> str:
    is_complete = len(named.names) == count
    words = sorted(name for name in named.names if not name.isdecimal())
    if not words:
        sorts_alike = all(int(name) == index for index, name in enumerate(sorted(named.names)))
        if sorts_alike or not (named.are_folders and is_complete):
            return "numbers"
        problem = "Read as numbers they give other indices than sorted as text, where 10 comes before 2"
    elif not named.are_folders and 2 * len(words) < len(named.names):
        problem = f"Most are numbers, but '{words[0]}' is not"
    elif is_complete:
        return "sorted"
    else:
        problem = (
            f"There are {len(named.names)} names, and the model has {count or 'an unknown number of'} classes"
        )
    raise PreprocGuardError(
        f"Cannot tell the model's index for each class in {named.source}. {problem}.\n{_HOW_TO_SAY}"
    )


def names_in(file: Path, count: int | None) -> dict[str, int]:
    """A line's first word also names it, as in `n01440764 tench`. A name on two lines names neither."""
    lines = [line.strip() for line in read_text(file, max_bytes=LARGEST_LIST).split("\n") if line.strip()]
    if count is not None and len(lines) != count:
        raise PreprocGuardError(f"{file} names {len(lines)} classes, but the model has {count}.")
    indices: dict[str, int] = {}
    for names in ([line.split()[0].rstrip(",:") for line in lines], lines):
        times = Counter(names)
        indices.update({name: index for index, name in enumerate(names) if times[name] == 1})
    return indices


def _listed(file: Path, photos: Sequence[Path]) -> NamedClasses:
    entries = read_label_list(read_text(file, max_bytes=LARGEST_LIST), str(file))
    beside = {as_typed(_absolute(file.parent / path)): path for path in entries}
    claims = {
        photo: entry for photo in photos if (entry := _entry_for(as_typed(_absolute(photo)), beside, entries))
    }
    for entry, times in Counter(claims.values()).items():
        if times > 1:
            raise PreprocGuardError(f"{entry}, in {file}, fits {times} of the images. Write its folder too.")
    by_photo = {photo: entries[entry] for photo, entry in claims.items()}
    return NamedClasses(str(file), by_photo, set(entries.values()), are_folders=False)


def _entry_for(photo: Path, beside: Mapping[Path, Path], entries: Collection[Path]) -> Path | None:
    """The entry that leads to the photo from the list's folder, else the longest that its path ends with."""
    endings = (Path(*photo.parts[start:]) for start in range(len(photo.parts)))
    return beside.get(photo) or next((ending for ending in endings if ending in entries), None)


def _absolute(path: Path) -> Path:
    # Data sets are often folders of links, whose targets say nothing of the class.
    return Path(os.path.normpath(path.absolute()))
