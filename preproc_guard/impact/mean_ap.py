"""COCO's mAP of one row, by pycocotools."""

import io
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any

import numpy as np

from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.box_labels import BoxLabels
from preproc_guard.impact.detections import Detections
from preproc_guard.pixels.regions import from_edges
from preproc_guard.probes.photos import Photo


def require_pycocotools() -> None:
    if find_spec("pycocotools") is None:
        raise PreprocGuardError("mAP needs pycocotools. Install it with: pip install 'preproc-guard[onnx]'")


class MeanAp:
    def __init__(self, labels: BoxLabels) -> None:
        self._labels, self.count = labels, 0
        self._truths: list[dict[str, Any]] = []
        self._results: list[Any] = []

    def add(self, found: Detections, photo: Photo) -> None:
        self.count += 1
        unit = np.tile(photo.pixels().shape[1::-1], 2) if self._labels.in_shares else 1
        for each in self._labels.by_photo[photo.file]:
            box = np.multiply(each.box, unit).tolist()
            place = {"id": len(self._truths) + 1, "image_id": self.count, "category_id": each.label}
            self._truths.append(
                {**place, "bbox": box, "area": box[2] * box[3], "iscrowd": int(each.is_crowd)}
            )
        numbers = np.full(len(found.scores), self.count)
        self._results.append(
            np.column_stack([numbers, from_edges(found.boxes, "xywh"), found.scores, found.labels])
        )

    def value(self) -> float:
        """Over IoUs from 0.5 to 0.95."""
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval

        results = np.concatenate(self._results)
        if not len(results) or not self._truths:
            return 0.0
        with redirect_stdout(io.StringIO()):
            truth = COCO()
            truth.dataset = {
                "info": {},
                "images": [{"id": each + 1} for each in range(self.count)],
                "categories": [{"id": each} for each in {box["category_id"] for box in self._truths}],
                "annotations": self._truths,
            }
            truth.createIndex()
            evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return max(float(evaluation.stats[0]), 0.0)
