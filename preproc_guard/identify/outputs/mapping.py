"""Following planted boxes, keypoints and masks back to the source, at sizes that tell maps apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.detector import PlantedObject
from preproc_guard.identify.outputs import scenes
from preproc_guard.identify.outputs.asking import Asker, Reading, Reply, Sighting
from preproc_guard.identify.outputs.placing import Landing, place
from preproc_guard.identify.outputs.recovered import Misreading, OpenQuestion
from preproc_guard.identify.outputs.views import ResultView, mask_views
from preproc_guard.pixels.affine import mapped, mapped_points
from preproc_guard.pixels.regions import from_edges, to_edges
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.roi import BoxOrder

# Each takes a run, and a fit to their centres needs this many.
_FEWEST_ALONE = 4
_KEYPOINTS_FOLLOWED = 3


@dataclass
class Followed:
    placements: list[Landing] = field(default_factory=list)
    misreadings: list[Misreading] = field(default_factory=list)
    lost_at: list[SourceSize] = field(default_factory=list)
    gaps: set[OpenQuestion] = field(default_factory=set)


def follow_objects(
    asker: Asker, reading: Reading, view: ResultView, label: int, top: float, is_alone: bool
) -> Followed:
    """`view` is where its boxes were seen. A side that `is_alone` reports one object at a time."""
    head, followed = reading.head, Followed()
    for scenery in asker.mapping_sceneries:
        objects = scenes.spread(head, scenery.region, label, _FEWEST_ALONE if is_alone else None)
        if is_alone:
            sighting = asker.one_by_one(reading, objects, scenery, top)
        else:
            sighting = asker.follow(reading, objects, scenery, top=top, wants_pictures=bool(head.masks))
        boxes = _trusted([each for each in sighting.placements() if _is_like(each.view, view)])
        if not boxes and (misreading := _sizes_as_corners(sighting, view)):
            followed.misreadings.append(misreading)
        elif not boxes:
            followed.lost_at.append(scenery.source)
        followed.placements += boxes
        if head.keypoints:
            points = np.concatenate(
                [each.keypoints[:_KEYPOINTS_FOLLOWED] for each in objects if each.keypoints is not None]
            )
            found = sighting.placements(points, "keypoints")
            followed.placements += _trusted([each for each in found if _is_like(each.view, view, True)])
        if head.masks and not is_alone:
            followed.placements += _trusted(list(_masks(asker, reading, sighting)))
    subjects = {each.subject for each in followed.placements}
    followed.gaps |= {OpenQuestion.KEYPOINTS} if head.keypoints and "keypoints" not in subjects else set()
    followed.gaps |= {OpenQuestion.MASKS} if head.masks and "masks" not in subjects else set()
    if head.has("angle"):
        _follow_angles(asker, reading, scenes.rotated(head, asker.home.region, label), top, followed)
    return followed


def place_masks(reply: Reply, without: Reply, planted: Array, blur: float) -> Iterator[Landing]:
    """As changed regions of a picture, or as outlines that are drawn only with them."""
    outlines = [new_in(view, without) for view in reply.views if view.medium == "drawn"]
    for view in (*mask_views(reply.reaction, without.reaction, reply.canvas), *outlines):
        yield place(reply.scenery, "masks", view, planted, [view.boxes] * len(planted), blur)


def new_in(view: ResultView, without: Reply) -> ResultView:
    """Without what the side reports anyway."""
    old = next((each for each in without.views if each.key == view.key), None)
    if old is None:
        return view
    boxes, points = (
        np.reshape([row for row in ours.tolist() if tuple(row) not in known], (-1, ours.shape[1]))
        for ours, known in (
            (view.boxes, set(map(tuple, old.boxes))),
            (view.points, set(map(tuple, old.points))),
        )
    )
    return replace(view, boxes=boxes, points=points)


def _masks(asker: Asker, reading: Reading, sighting: Sighting) -> Iterator[Landing]:
    reply = sighting.replies[0]
    objects = [each for each, its in zip(sighting.objects, sighting.replies, strict=True) if its is reply]
    bare = reading.outputs([replace(each, mask=None) for each in objects])
    without = asker.ask(bare, reply.scenery, wants_pictures=True)
    return place_masks(reply, without, np.array([each.mask for each in objects]), reading.head.mask_stride)


def _is_like(view: ResultView, known: ResultView, for_points: bool = False) -> bool:
    has_format = view.order == ("xyxy" if for_points else known.order) and view.in_shares == known.in_shares
    return view.medium == known.medium and has_format


def _trusted(placements: Sequence[Landing]) -> list[Landing]:
    """A wrong map must account for every shape. The right one may miss some, since a side may filter them."""
    return [
        each
        for each in placements
        if each.is_complete or (each.kind == "right" and 2 * each.count >= len(each.seen))
    ]


def _sizes_as_corners(sighting: Sighting, view: ResultView) -> Misreading | None:
    """It maps a centre and a size back as if they were two points, so the pad is taken off the size."""
    matrix, boxes = sighting.replies[0].scenery.from_model, np.array([each.box for each in sighting.objects])
    orders: tuple[BoxOrder, ...] = ("cxcywh", "xywh")
    for order in orders:
        numbers = mapped_points(matrix, from_edges(boxes, order).reshape(-1, 2, 2)).reshape(-1, 4)
        limits = np.tile(sighting.replies[0].scenery.source, 2)
        for each in (numbers, numbers.clip(0, limits)):
            planted = mapped(np.linalg.inv(matrix), to_edges(each, order))
            if any(found.is_complete for found in sighting.placements(planted, is_free=False)):
                shift = float(np.abs(mapped(matrix, planted) - mapped(matrix, boxes)).max())
                return Misreading("sizes-as-corners", details=(order,), location=view.location, shift=shift)
    return None


def _follow_angles(
    asker: Asker, reading: Reading, objects: list[PlantedObject], top: float, followed: Followed
) -> None:
    reply = asker.ask(reading.outputs(scenes.ranked(objects, top)))
    (middle, edge), region = objects, asker.home.region

    def where(planted: PlantedObject) -> Landing | None:
        found = Sighting(reading.head, [planted], [reply]).best(
            planted.corners, "rotated boxes", is_free=False
        )
        return found if found and found.is_complete else None

    def blame(misreading: Misreading, planted: PlantedObject, other: PlantedObject) -> bool:
        if found := where(other):
            apart = np.abs(planted.corners[:, None] - other.corners).max(axis=2).min(axis=1).max()
            shift = float(apart * asker.home.scale)
            followed.misreadings.append(replace(misreading, location=found.view.location, shift=shift))
        return found is not None

    if where(middle):
        clamped = replace(edge, box=edge.box.clip(np.tile(region[:2], 2), np.tile(region[2:], 2)))
        if where(edge) or blame(Misreading("clamps-upright"), edge, clamped):
            return
    angles = {"sign": -middle.angle, "units": np.radians(middle.angle), "degrees": np.degrees(middle.angle)}
    if not any(
        blame(Misreading("angle", details=(how,)), middle, replace(middle, angle=angle))
        for how, angle in angles.items()
    ):
        followed.gaps.add(OpenQuestion.ANGLES)
