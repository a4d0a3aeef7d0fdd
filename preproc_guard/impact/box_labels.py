"""Each photo's true boxes, from a COCO JSON file or a folder of YOLO text files."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.label_lists import as_typed
from preproc_guard.impact.labels import LARGEST_LIST, names_in
from preproc_guard.pixels.affine import bounds_of
from preproc_guard.pixels.regions import from_edges, to_edges
from preproc_guard.text import read_text

# Labelling tools let a box stick out of the picture a little.
_LARGEST_SHARE = 1.5


class TrueBox(NamedTuple):
    label: int
    box: tuple[float, ...]
    """Left, top, width and height."""
    is_crowd: bool = False


@dataclass(frozen=True)
class BoxLabels:
    by_photo: Mapping[Path, Sequence[TrueBox]]
    description: str
    in_shares: bool


def read_box_labels(
    source: Path, photos: Sequence[Path], classes: str | None, count: int | None
) -> BoxLabels:
    """`classes` is the value of --classes, and `count` the model's number of classes where it shows."""
    labels = _yolo(source, photos) if source.is_dir() else _coco(source, photos, classes, count)
    used = {each.label for boxes in labels.by_photo.values() for each in boxes}
    if not used:
        raise PreprocGuardError(f"{source} gives a box to none of the images, such as {photos[0]}.")
    if count is not None and max(used) >= count:
        raise PreprocGuardError(
            f"{source} gives class {max(used)}, but the model's classes are 0 to {count - 1}."
        )
    return labels


def _yolo(folder: Path, photos: Sequence[Path]) -> BoxLabels:
    """A photo without a file holds no object."""
    files = defaultdict(list)
    for file in sorted(folder.rglob("*.[tT][xX][tT]")):
        files[as_typed(Path(file.stem))].append(file)
    by_photo = {}
    for photo in photos:
        named = files[as_typed(Path(photo.stem))]
        fitting = (
            named if len(named) < 2 else [each for each in named if each.parent.name == photo.parent.name]
        )
        if named and len(fitting) != 1:
            raise PreprocGuardError(
                f"{folder} holds {len(named)} files for {photo}. Name the folder of one split."
            )
        by_photo[photo] = _yolo_boxes(fitting[0]) if fitting else []
    return BoxLabels(by_photo, f"YOLO files in {folder}", in_shares=True)


def _yolo_boxes(file: Path) -> list[TrueBox]:
    boxes = []
    for number, line in enumerate(read_text(file, max_bytes=LARGEST_LIST).split("\n"), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            label, values = float(words[0]), np.array(words[1:], float)
            is_outline = len(values) > 4 and not len(values) % 2
            is_sound = label >= 0 and label.is_integer() and len(values) >= 4
        except ValueError:
            is_sound = False
        if not is_sound:
            raise PreprocGuardError(
                f"{file}, line {number}: expected a class, then centre x, centre y, width and height, "
                "with spaces between."
            )
        # Keypoints follow a box in threes, the last of which is 0, 1 or 2.
        is_outline &= not (len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2})
        edges = bounds_of(values.reshape(-1, 2)) if is_outline else to_edges(values[:4], "cxcywh")
        if not (np.abs(edges) <= _LARGEST_SHARE).all():
            raise PreprocGuardError(
                f"{file}, line {number}: YOLO's numbers are shares of the picture, 0 to 1."
            )
        boxes.append(TrueBox(int(label), tuple(from_edges(edges, "xywh").tolist())))
    return boxes


def _coco(file: Path, photos: Sequence[Path], classes: str | None, count: int | None) -> BoxLabels:
    try:
        document = json.loads(read_text(file, max_bytes=4 * LARGEST_LIST))
        names = {int(each["id"]): str(each["name"]) for each in document["categories"]}
        ids = defaultdict(list)
        for image in document["images"]:
            path = as_typed(Path(image["file_name"].replace("\\", "/")))
            ids[path.name].append((path, image["id"]))
        rows = defaultdict(list)
        for each in document["annotations"]:
            left, top, width, height = map(float, each["bbox"])
            box, is_crowd = (left, top, width, height), bool(int(each.get("iscrowd") or 0))
            if not np.isfinite(box).all():
                raise ValueError(f"image {each['image_id']} has the box {each['bbox']}")
            rows[each["image_id"]].append((int(each["category_id"]), box, is_crowd))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise PreprocGuardError(
            f"{file} is not a COCO file with images, "
            f"annotations and categories ({type(error).__name__}: {error}). "
            "A detector's labels are such a file, or a folder of YOLO text files."
        ) from None
    used = {row[0] for each in rows.values() for row in each}
    indices, how = _category_indices(names, used, classes, count)
    if unknown := used - indices.keys():
        raise PreprocGuardError(
            f"{file} has the category {names.get(min(unknown), min(unknown))}, which has no index when {how}."
        )
    by_photo = {}
    for photo in photos:
        typed = as_typed(photo.absolute())
        named = ids[typed.name]
        fitting = named if len(named) < 2 else [each for each in named if typed.match(str(each[0]))]
        if len(fitting) == 1:
            by_photo[photo] = [
                TrueBox(indices[label], box, crowd) for label, box, crowd in rows[fitting[0][1]]
            ]
    return BoxLabels(by_photo, f"{file}, with its categories {how}", in_shares=False)


def _category_indices(
    names: Mapping[int, str], used: set[int], classes: str | None, count: int | None
) -> tuple[dict[int, int], str]:
    if classes == "numbers":
        return {each: each for each in names}, "read as indices"
    if classes not in (None, "sorted"):
        known = names_in(Path(classes), count)
        return {
            each: known[name] for each, name in names.items() if name in known
        }, f"in the order of {classes}"
    ordered = sorted(names, key=names.__getitem__) if classes else sorted(names)
    if count is not None and len(ordered) == count + 1 and min(names) not in used:
        ordered.remove(min(names))  # Roboflow adds a parent of all categories.
    if count is not None and len(ordered) != count:
        raise PreprocGuardError(
            f"The labels have {len(names)} categories, and the model {count} classes. "
            "Pass --classes FILE, with one "
            "name per line in the model's order, or --classes numbers if each id is its index."
        )
    return {
        each: at for at, each in enumerate(ordered)
    }, "sorted by name" if classes else "in the order of their ids"
