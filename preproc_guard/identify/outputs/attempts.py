"""One try at a way to write the outputs, and what came back from it."""

from dataclasses import dataclass

import numpy as np

from preproc_guard.heads.detector import OBJECTNESS
from preproc_guard.heads.tensors import logit
from preproc_guard.identify.outputs import variants
from preproc_guard.identify.outputs.asking import Reading, Reply, Sighting
from preproc_guard.identify.outputs.placing import Landing
from preproc_guard.identify.outputs.recovered import Misreading


@dataclass(frozen=True, eq=False)
class Attempt:
    reading: Reading
    sighting: Sighting
    found: Landing | None
    misreadings: tuple[Misreading, ...] = ()
    is_replayed: bool = False
    """The last misreading was not undone, so the boxes lie where it puts them."""

    @property
    def undone(self) -> tuple[Misreading, ...]:
        """The misreadings that its outputs were written for."""
        return self.misreadings[:-1] if self.is_replayed else self.misreadings

    @property
    def is_complete(self) -> bool:
        return bool(self.found and self.found.is_complete)

    @property
    def is_in_shares(self) -> bool:
        """Any side that passes boxes from 0 to 1 on as they are seems to report shares of the picture."""
        return bool(self.found and self.found.view.in_shares and self.reading.head.coding.unit)

    @property
    def reply(self) -> Reply:
        return self.sighting.replies[0]

    @property
    def shows_scores(self) -> bool:
        """Decoders show a product, or either of its factors."""
        if not self.found:
            return False
        has_factors = self.reading.head.has("objectness")
        return all(
            any(map(reply.shows, (each.score, *(each.score / OBJECTNESS, OBJECTNESS) * has_factors)))
            for each, reply, is_found in zip(
                self.sighting.objects, self.sighting.replies, self.found.is_found, strict=True
            )
            if is_found
        )

    @property
    def shows_logits(self) -> bool:
        """In place of the top score, or of either of its factors."""
        top = self.sighting.objects[0].score
        whole, one, other = logit(np.array([top, top / OBJECTNESS, OBJECTNESS]))
        products = (one * other, one * OBJECTNESS, other * top / OBJECTNESS)
        return any(map(self.reply.shows, (whole, one, other, *products)))


def judge(sighting: Sighting, may_replay: bool) -> tuple[Landing | None, Misreading | None]:
    """The right decoding if it finds as much as any other, under the right map if that does."""
    options: list[tuple[Landing | None, Misreading | None]] = [(sighting.best(is_free=False), None)]
    if not (options[0][0] and options[0][0].is_complete):
        replays = variants.replays(sighting.head, sighting.objects) if may_replay else ()
        options += [(sighting.best(boxes, is_free=False), misreading) for misreading, boxes in replays]
        if may_replay and not sighting.head.knows_anchors:
            for read, corners in (("xywh", [(0, 1)]), ("xyxy", [(0, 1), (0, 3), (2, 1), (2, 3)])):
                options.append(
                    (sighting.by_corners(corners), Misreading("box-format", details=("cxcywh", read)))
                )
        options.append((sighting.best(), None))
    return max(options, key=lambda each: each[0].count if each[0] else 0)
