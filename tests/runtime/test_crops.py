"""The `roi` section and `Preprocessor.crops`, against the libraries whose conventions they name."""

import cv2
import numpy as np
import pytest
from PIL import Image

from preproc_guard import Preprocessor
from preproc_guard.errors import ImageError, SpecError
from preproc_guard.spec.fingerprint import fingerprint
from preproc_guard.spec.loading import load_spec, parse_spec
from preproc_guard.spec.writing import spec_to_yaml
from tests import region_sides as sides
from tests.region_sides import MEAN, SIZE, SLICE, STD, spec_text

IMAGE = np.random.default_rng(0).integers(0, 256, (97, 151, 3), np.uint8)
FEATURES = np.ascontiguousarray(IMAGE.transpose(2, 0, 1)[None], np.float32)
INSIDE = np.array([[10.3, 5.6, 120.7, 90.2], [40.5, 30.5, 52.5, 41.5], [3.9, 60.1, 149.2, 71.8]], np.float32)
CROSSING = np.array([[-12.4, -7.7, 60.2, 44.9], [100.6, 70.3, 170.1, 111.2]], np.float32)
ODD = np.array([[20.2, 20.3, 20.6, 20.5], [30, 30, 30, 30], [200, 200, 240, 230]], np.float32)
ALIGN = "order: xyxy, units: pixels, sampling: roi-align"
TENSORFLOW = "order: yxyx, units: normalised, sampling: crop-and-resize"
# A float32 position near 150 is good to about 2e-5 pixels on each axis, and noise rises by 255 a pixel.
FLOAT32_ROUNDING = 0.01


def make(*arguments, **keywords):
    return Preprocessor(parse_spec(spec_text(*arguments, **keywords)))


@pytest.mark.parametrize(
    ("rounding", "to_int"), [("truncate", int), ("round", round), ("half-up", lambda value: value + 0.5)]
)
def test_slices_are_opencvs(rounding, to_int):
    boxes = np.vstack([INSIDE, CROSSING])
    crops = make(SLICE.replace("truncate", rounding)).crops(IMAGE, boxes, "rgb")
    assert crops.dtype == np.uint8 and crops.flags.c_contiguous
    np.testing.assert_array_equal(crops, sides.slicing(to_int)(IMAGE, boxes))


def test_padded_slices_are_pillows():
    roi = SLICE.replace("truncate", "round, outside: pad")
    image, boxes = Image.fromarray(IMAGE), np.vstack([INSIDE, CROSSING, ODD[2:]]).tolist()
    crops = make(roi, "fit: stretch, interpolation: pillow-bilinear").crops(image, boxes)
    np.testing.assert_array_equal(crops, [np.asarray(sides.pillow(image, box)) for box in boxes])


def test_resize_applies_to_each_slice():
    crops = make(resize="fit: letterbox, interpolation: opencv-linear").crops(IMAGE, INSIDE, "rgb")
    np.testing.assert_array_equal(crops, [sides.letterboxing()(IMAGE, box) for box in INSIDE])


@pytest.mark.parametrize(
    ("roi", "box", "window"),
    [
        ("order: yxyx, units: normalized, rounding: truncate", [0.1, 0.2, 0.6, 0.9], (30, 9, 135, 58)),
        ("order: xywh, units: pixels, rounding: truncate", [10.7, 20.7, 50.7, 40.7], (10, 20, 61, 61)),
        ("order: xywh, units: pixels, rounding: truncate, round_sizes: true", [10.7] * 4, (10, 10, 20, 20)),
        ("order: cxcywh, units: pixels, rounding: outward", [50, 40, 21, 11], (39, 34, 61, 46)),
    ],
)
def test_box_formats(roi, box, window):
    left, top, right, bottom = window
    crops = make(f"sampling: slice, {roi}").crops(IMAGE, box, "rgb")
    np.testing.assert_array_equal(crops, [cv2.resize(IMAGE[top:bottom, left:right], SIZE)])


@pytest.mark.extras
@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize("ratio", [0, 1, 3])
def test_roi_align_is_torchvisions_and_onnxruntimes(aligned, ratio):
    import torch

    # Both libraries take no sample at all in an aligned box of no size when the ratio adapts.
    boxes = np.vstack([INSIDE, CROSSING, ODD[::2] if aligned and not ratio else ODD])
    crops = make(f"{ALIGN}, aligned: {aligned}, sampling_ratio: {ratio}").crops(IMAGE, boxes, "rgb")
    for truth in (
        sides.roi_align(aligned, ratio)(torch.from_numpy(FEATURES), [torch.from_numpy(boxes)]).numpy(),
        sides.onnx_roi_align(aligned, ratio)(FEATURES, boxes),
    ):
        np.testing.assert_allclose(crops, truth.transpose(0, 2, 3, 1), atol=FLOAT32_ROUNDING, rtol=0)


@pytest.mark.extras
@pytest.mark.parametrize("size", [SIZE, (1, 1), (5, 1)])
@pytest.mark.parametrize("outside", [0.0, 77.5])
def test_crop_and_resize_is_onnxruntimes(size, outside):
    boxes = (np.vstack([INSIDE, CROSSING, ODD]) / np.float32([151, 97, 151, 97]))[:, [1, 0, 3, 2]]
    crops = make(f"{TENSORFLOW}, outside_value: {outside}", size=size).crops(IMAGE, boxes, "rgb")
    truth = sides.plugin(size, outside)(FEATURES, boxes[None, :, :, None])[0]
    np.testing.assert_allclose(crops, truth.transpose(0, 2, 3, 1), atol=FLOAT32_ROUNDING, rtol=0)


def test_the_whole_image_keeps_its_corners_under_crop_and_resize():
    crop = make(TENSORFLOW).crops(IMAGE, [0, 0, 1, 1], "rgb")[0]
    np.testing.assert_allclose(crop[:: SIZE[1] - 1, :: SIZE[0] - 1], IMAGE[::96, ::150], atol=1e-3)


@pytest.mark.parametrize("roi", [SLICE, f"{ALIGN}, aligned: true"])
def test_colour_turn_and_host_normalising(roi):
    plain = make(roi).crops(IMAGE, INSIDE, "rgb")
    np.testing.assert_array_equal(make(roi, color="bgr").crops(IMAGE, INSIDE, "rgb"), plain[..., ::-1])
    on_host = make(roi, more="rknn: {normalize_on: host}").crops(IMAGE, INSIDE, "rgb")
    np.testing.assert_allclose(on_host, (plain - MEAN) / STD, atol=1e-5)
    turned = make(roi, size=SIZE[::-1], more="orientation: rotate-90").crops(IMAGE, INSIDE, "rgb")
    np.testing.assert_allclose(turned.astype(float), np.rot90(plain, -1, (1, 2)), atol=1)


def test_no_boxes_extra_columns_and_boxes_without_area():
    pre = make()
    for empty in ([], np.empty((0, 6))):
        assert pre.crops(IMAGE, empty, "rgb").shape == (0, 32, 40, 3)
    scored = np.hstack([INSIDE, np.full((3, 2), np.nan)])
    np.testing.assert_array_equal(pre.crops(IMAGE, scored, "rgb"), sides.slicing()(IMAGE, INSIDE))
    for crop, pixel in zip(pre.crops(IMAGE, ODD, "rgb"), IMAGE[[20, 30, 96], [20, 30, 150]], strict=True):
        assert (crop == pixel).all()


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[1, 2, 3]], r"shape \(1, 3\)"),
        (None, "rows of numbers"),
        ([[1, 2, 3, 4], [1, 2]], "rows of numbers"),
        ([[1, 2, 3, 4], [1, np.nan, 3, 4]], "Box 1 .* no place"),
        ([[50, 50, 20, 20]], "ends before it starts"),
        ([[0, 0, 1e6, 1e6]], "too large"),
    ],
)
def test_bad_boxes_are_named(boxes, message):
    for roi in (f"{SLICE}, outside: pad", f"{ALIGN}, aligned: true"):
        with pytest.raises(ImageError, match=message):
            make(roi).crops(IMAGE, boxes, "rgb")


def test_crops_need_a_roi_section():
    with pytest.raises(SpecError, match="no `roi` section"):
        Preprocessor(load_spec("imagenet")).crops(IMAGE, INSIDE, "rgb")


@pytest.mark.parametrize(
    ("roi", "message"),
    [
        (ALIGN, "roi.aligned` is required"),
        ("order: xyxy, units: pixels, sampling: slice", "roi.rounding` is required"),
        (f"{SLICE}, aligned: false", "no effect"),
        (f"{SLICE}, outside_value: 3", "outside: pad"),
    ],
)
def test_a_roi_that_leaves_doubt_is_refused(roi, message):
    with pytest.raises(SpecError, match=message):
        make(roi)


def test_the_section_is_written_and_only_its_sampling_is_hashed():
    rois = [
        SLICE,
        f"{SLICE}, round_sizes: true",
        f"{ALIGN}, aligned: false",
        f"{ALIGN}, aligned: true",
        TENSORFLOW,
    ]
    specs = [make(roi).spec for roi in rois]
    assert [parse_spec(spec_to_yaml(spec)) for spec in specs] == specs
    assert len({fingerprint(spec) for spec in (*specs, specs[0].model_copy(update={"roi": None}))}) == 6
    other_detector = make(SLICE.replace("xyxy", "yxyx").replace("pixels", "normalized")).spec
    assert fingerprint(other_detector) == fingerprint(specs[0])
