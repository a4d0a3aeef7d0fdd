"""A detector's outputs as boxes in the source, and how one row's boxes compare with the reference's."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.impact.intervals import Mean, Share
from preproc_guard.impact.metric import Geometry
from preproc_guard.impact.replaying.recipes import Replayer
from preproc_guard.impact.report import DetectionFigures
from preproc_guard.impact.scene import ComparedSides, PhotoPair
from preproc_guard.pixels.affine import mapped, to_source
from preproc_guard.pixels.regions import from_edges

# ultralytics' defaults: the score to show a box at, the least for mAP, and NMS. Then COCO's limits.
SHOWN, _LEAST_SCORE, _NMS_IOU = 0.25, 0.001, 0.7
SAME_IOU, _MOST_BOXES = 0.5, 100
_MOST_CANDIDATES = 3000


@dataclass(frozen=True)
class Detections:
    """The surest first, in source pixels."""

    boxes: Array
    scores: Array
    labels: Array


class Detector:
    def __init__(self, head: DetectorHead, sides: ComparedSides) -> None:
        self.head = head
        train = Replayer(sides.pair.expected, sides.train)
        deploy = Replayer(sides.pair.observed, sides.deploy, train) if sides.pair.observed.sizes else train
        self._replayers = {"train": train, "deploy": deploy}

    @classmethod
    def of(cls, model: ModelOutputs, sides: ComparedSides) -> "Detector | None":
        """Of several heads, the first under which a usual box fits in the input."""
        run = [each.examples[0] for each in model.tensors]
        for head in model.detectors() if sides.pair.expected.sizes else ():
            sizes = from_edges(head.decode(run)[0], "xywh")[:, 2:]
            if head.has("angle"):
                return None
            if (np.median(sizes, axis=0) <= model.size).all():
                return cls(head, sides)
        return None

    def detect(self, outputs: Sequence[Array], scene: PhotoPair, geometry: Geometry) -> Detections:
        """Mapped back rightly for the side whose resize placed the picture."""
        with np.errstate(all="ignore"):
            boxes, scores, labels = self.head.decode(outputs)
        usable = np.flatnonzero((scores >= _LEAST_SCORE) & np.isfinite(boxes).all(axis=1))
        kept = usable[np.argsort(-scores[usable], kind="stable")[:_MOST_CANDIDATES]]
        if len(kept) and not self.head.is_list:
            sized = from_edges(boxes[kept], "xywh").tolist()
            survivors = cv2.dnn.NMSBoxesBatched(
                sized, scores[kept].tolist(), labels[kept].tolist(), 0, _NMS_IOU
            )
            kept = kept[np.sort(np.ravel(survivors)).astype(int)]
        kept, replayer = kept[:_MOST_BOXES], self._replayers[geometry]
        pixels, usual = getattr(scene, geometry).photo.pixels(), replayer.usual
        plan = replayer.for_size_of(replayer.upright(pixels)).plan
        matrix = to_source(plan, usual.orientation, usual.rotated_last)
        limits = np.tile(pixels.shape[1::-1], 2)
        return Detections(mapped(matrix, boxes[kept]).clip(0, limits), scores[kept], labels[kept])


class DetectionTotals:
    def __init__(self) -> None:
        self._kept = self._lost = self._added = 0
        self._iou = Mean(0, 1)

    def add(self, reference: Detections, found: Detections) -> None:
        """A box counts as gone only below half the threshold, so that a score at the edge is no change."""
        overlaps = _ious(reference.boxes, found.boxes) * (reference.labels[:, None] == found.labels)
        overlaps *= (reference.scores[:, None] >= SHOWN / 2) & (found.scores >= SHOWN / 2)
        is_new = found.scores >= SHOWN
        for row, score in zip(overlaps, reference.scores, strict=True):
            if row.max(initial=0) < SAME_IOU:
                self._lost += int(score >= SHOWN)
                continue
            best = row.argmax()
            if score >= SHOWN:
                self._kept += 1
                self._iou.add(float(row[best]))
            overlaps[:, best], is_new[best] = 0, False
        self._added += int(is_new.sum())

    def figures(self) -> DetectionFigures:
        same = Share(self._kept, self._kept + self._lost + self._added).estimate()
        return DetectionFigures(
            kept=self._kept, lost=self._lost, added=self._added, same=same, iou=self._iou.estimate()
        )


def _ious(ones: Array, others: Array) -> Array:
    sides = np.minimum(ones[:, None, 2:], others[:, 2:]) - np.maximum(ones[:, None, :2], others[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas = [(each[:, 2:] - each[:, :2]).prod(axis=1) for each in (ones, others)]
    # Two boxes that lie wholly in the pad are clipped to the same line.
    is_same = (ones[:, None] == others).all(axis=2)
    return np.where(is_same, 1, shared / (areas[0][:, None] + areas[1] - shared).clip(1e-9))
