"""Whether a second model's crops hold the planted object, and put its landmarks where the spec does."""

from collections.abc import Iterator, Sequence

import numpy as np

from preproc_guard.findings.collector import Checked, Entry, NotChecked, Topic
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.identify.outputs.recovered import SeenCrop
from preproc_guard.pixels.affine import bounds_of, mapped_points
from preproc_guard.spec.model import Spec

# In the crop's pixels. Landmarks are planted in whole pixels, and the crop is placed to about one.
_SAME_LANDMARK = 2.5
# Of the planted box. An aligned face or a square crop leaves out some of it.
_LEAST_COVERED = 0.3


def crop_findings(detector: str, crops: Sequence[SeenCrop], spec: Spec | None) -> Iterator[Entry]:
    yield NotChecked(
        Topic.OTHER_INPUTS,
        f"The crops' places in frames of other sizes: check {detector} with --model and --outputs.",
    )
    if not crops:
        yield NotChecked(
            Topic.GEOMETRY, f"Any crop: after {detector}, none was seen, so the whole frame was probed."
        )
        return
    yield Checked(
        f"crops of what was planted in {detector}, "
        f"at {', '.join(dict.fromkeys(str(each.size) for each in crops))}"
    )
    if any(each.is_warp for each in crops):
        yield NotChecked(
            Topic.RESAMPLER, "The resampler of the warp that cuts the crop: probes came after it."
        )
    known = [each for each in crops if each.planted and each.to_frame is not None]
    if not known:
        yield NotChecked(Topic.GEOMETRY, "The crop's margin: the detector's own box is not known.")
    missed = [finding for each in known if (finding := _misplaced(each))]
    yield from missed[:1]
    if spec and spec.align and not missed:
        yield _alignment(known[0] if known else None, spec)


def _misplaced(crop: SeenCrop) -> Finding | None:
    assert crop.planted and crop.to_frame is not None
    box = crop.planted.box
    cut = bounds_of(mapped_points(crop.to_frame, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * crop.size))
    shared = (np.minimum(box[2:], cut[2:]) - np.maximum(box[:2], cut[:2])).clip(0).prod()
    if shared >= _LEAST_COVERED * min((box[2:] - box[:2]).prod(), (cut[2:] - cut[:2]).prod()):
        return None
    expected, observed = (str(np.rint(each).astype(int).tolist()) for each in (box, cut))
    return make_finding(
        "mapping.crop",
        "The crop for the second model misses the detected object.",
        expected,
        observed,
        "The frame had the detector's own size, so the box needed no mapping.",
        "crop = frame[y1:y2, x1:x2]  # rows first",
        box_shift_px=round(float(np.abs(box - cut).max()), 2),
        location=crop.location,
    )


def _alignment(crop: SeenCrop | None, spec: Spec) -> Entry:
    assert spec.align
    template = np.reshape(spec.align.points(spec.size), (-1, 2))
    points = crop.planted.keypoints if crop and crop.planted else None
    if crop is None or crop.to_frame is None or points is None or points.shape != template.shape:
        return NotChecked(
            Topic.GEOMETRY, f"The alignment: no {len(template)} landmarks could be planted in the detector."
        )
    zoom = np.divide((spec.size.width, spec.size.height), crop.size)
    placed = mapped_points(np.linalg.inv(crop.to_frame), points + 0.5) * zoom - 0.5
    error = float(np.abs(placed - template).max())
    if error <= _SAME_LANDMARK:
        return Checked("the landmarks' alignment")
    return make_finding(
        "mapping.alignment",
        "Deployment aligns faces to other points than the spec."
        if crop.is_warp
        else "Deployment cuts out a face's box, and does not align it.",
        f"landmarks at {np.rint(template).astype(int).tolist()}",
        f"at {np.rint(placed).astype(int).tolist()}",
        f"A tilted face was planted. In the model's input, a landmark lies {error:.1f} pixels off.",
        'faces = pre.aligned(frame, landmarks, color="bgr")',
        location=crop.location,
    )
