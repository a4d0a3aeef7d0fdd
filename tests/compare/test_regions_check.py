"""`check --roi` names each cause once, and nothing where the sides agree."""

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.errors import PreprocGuardError
from preproc_guard.spec.loading import load_spec, parse_spec
from preproc_guard.targets.rknn.stage import NpuStage
from tests import region_sides as sides
from tests.region_sides import MEAN, SIZE, SLICE, STD, letterboxing, slicing, spec_text

SPEC = parse_spec(spec_text())
LETTERBOX = parse_spec(spec_text(resize="fit: letterbox, interpolation: opencv-linear"))
right = slicing()


def check(reference, deploy, takes="rgb", npu=None, **options):
    spec, train = (None, reference) if callable(reference) else (preproc_guard.Preprocessor(reference), None)
    constants = {"mean_values": npu.mean, "std_values": npu.std} if npu else {}
    return preproc_guard.check(
        spec, train=train, deploy=deploy, deploy_takes=takes, roi=True, **constants, **options
    )


def codes(report):
    return sorted(finding.code for finding in report.findings)


def with_boxes(convert, crops=right):
    return lambda image, boxes: crops(image, convert(np.asarray(boxes, np.float32), *image.shape[1::-1]))


def with_margin(share):
    return with_boxes(lambda b, w, h: b + share * np.hstack([b[:, :2] - b[:, 2:], b[:, 2:] - b[:, :2]]))


def sizes_truncated(image, box):
    x, y, width, height = (int(value) for value in (box[0], box[1], box[2] - box[0], box[3] - box[1]))
    return cv2.resize(image[y : y + height, x : x + width], SIZE)


def whole_numbers_only(image, box):
    x1, y1, x2, y2 = box
    return cv2.resize(image[y1:y2, x1:x2], SIZE)


def warped(image, box):
    x1, y1, x2, y2 = box
    matrix = np.array([[(x2 - x1) / SIZE[0], 0, x1], [0, (y2 - y1) / SIZE[1], y1]])
    return cv2.warpAffine(image, matrix, SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


CORRECT = {
    "a batch": right,
    "one whole box": whole_numbers_only,
    "a list": lambda image, boxes: list(right(image, boxes)),
    "a dict": lambda image, boxes: {"boxes": boxes, "crops": right(image, boxes)},
    "normalised planes": lambda image, boxes: ((right(image, boxes) - MEAN) / STD).transpose(0, 3, 1, 2),
    "a score column": lambda image, rows: right(image, rows[rows[:, 4] > 0.5, :4]),
    "either units": with_boxes(lambda b, w, h: b * [w, h, w, h] if b.max() <= 1 else b),
}
FAULTS = {
    "geometry.box-order": with_boxes(lambda b, w, h: b[:, [1, 0, 3, 2]]),
    "geometry.box-units": with_boxes(lambda b, w, h: b * [w, h, w, h]),
    "geometry.rounding": slicing(round),
    "geometry.box-end": slicing(end=1),
    "geometry.size": slicing(size=SIZE[::-1]),
    "geometry.fit": letterboxing(),
    "interpolation.kernel": slicing(flag=cv2.INTER_CUBIC),
    "interpolation.grid": warped,
    "orientation.flip": lambda image, boxes: right(image, boxes)[:, :, ::-1],
    "channel-order.swapped": lambda image, boxes: right(image, boxes)[..., ::-1],
    "normalization.missing": lambda image, boxes: right(image, boxes) / 255,
    "normalization.values": lambda image, boxes: right(image, boxes) / 127.5 - 1,
    "dtype.signed": lambda image, boxes: right(image, boxes).view(np.int8),
    "unexplained": with_margin(0.1),
}


@pytest.mark.parametrize("style", CORRECT)
def test_correct_code_matches(style):
    report = check(SPEC, CORRECT[style])
    assert (report.verdict, codes(report)) == ("match", [])
    assert "opencv-linear" in report.sides["deploy"].recovered["sampling"]


@pytest.mark.parametrize("code", FAULTS)
def test_one_fault_gives_one_finding(code):
    assert codes(check(SPEC, FAULTS[code])) == [code]


def test_several_faults_come_apart():
    def deploy(image, boxes):
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) * (image.shape[1::-1] * 2)
        return slicing(round, cv2.INTER_AREA)(image, corners)

    report = check(SPEC, deploy, "bgr", npu=NpuStage(tuple(MEAN / 255), tuple(STD / 255), "the flags"))
    assert codes(report) == [
        "channel-order.swapped",
        "geometry.box-order",
        "geometry.box-units",
        "geometry.rounding",
        "interpolation.kernel",
        "normalization.units",
    ]
    assert report.proof.remaining.max <= 1
    assert [red.channel for red in report.probes.red_image.values()] == [0, 2]


def test_x_for_y_throughout_is_one_finding():
    assert codes(check(SPEC, lambda image, boxes: right(image.swapaxes(0, 1), boxes))) == [
        "geometry.box-order"
    ]


def test_a_batch_function_is_not_excused_by_single_boxes():
    assert codes(check(SPEC, lambda image, boxes: right(image, [boxes[0]] * len(boxes)))) == ["unexplained"]


def test_clipping_to_the_last_pixel_is_only_rounding():
    (finding,) = check(SPEC, with_boxes(lambda b, w, h: b.clip(0, [w - 1, h - 1] * 2))).findings
    assert (finding.code, round(finding.box_shift_px)) == ("geometry.rounding", 1)


def test_rounding_is_a_warning_with_its_shift():
    report = check(SPEC, sizes_truncated)
    (finding,) = report.findings
    assert (report.verdict, finding.observed) == ("match", "first corner and size truncated")
    assert finding.box_shift_px == pytest.approx(1, abs=0.03)
    assert check(SPEC, sizes_truncated, strict=True).verdict == "mismatch"


def test_allow_and_tolerance_lower_a_finding():
    cubic = FAULTS["interpolation.kernel"]
    for settings in ({"allow": ("interpolation",)}, {"tolerance": 60}):
        assert [finding.severity for finding in check(SPEC, cubic, **settings).findings] == ["warning"]


@pytest.mark.parametrize(
    ("deploy", "expected"),
    [
        (letterboxing(), []),
        (letterboxing(0), ["padding.value"]),
        (letterboxing(centred=False), ["geometry.anchor"]),
    ],
)
def test_letterboxed_slices(deploy, expected):
    assert codes(check(LETTERBOX, deploy)) == expected


def test_pillow_against_opencv_without_a_spec():
    report = check(sides.pillow, right)
    assert codes(report) == ["geometry.outside", "geometry.rounding", "interpolation.antialias"]
    assert "boxes taken as xyxy in pixels, as training reads them" in report.checked


def test_an_unknown_convention_is_compared_but_never_named():
    def whitened(crops):
        return lambda image, boxes: [(c - c.mean()) / max(c.std(), 1) for c in crops(image, boxes)]

    for same, other in ((with_margin(0.1), with_margin(0.2)), (whitened(right), whitened(slicing(round)))):
        assert codes(check(same, same, train_takes="rgb")) == []
        assert codes(check(same, other, train_takes="rgb")) == ["unexplained"]


def test_code_that_changes_with_the_images_size_is_caught_by_the_replay():
    def deploy(image, boxes):
        return slicing(flag=cv2.INTER_NEAREST if image.shape[1] % 16 else cv2.INTER_LINEAR)(image, boxes)

    assert codes(check(SPEC, deploy)) == ["unexplained"]


def test_code_for_one_camera_is_probed_at_its_size():
    spec = parse_spec(spec_text(SLICE.replace("pixels", "normalized")))
    deploy = with_boxes(lambda b, w, h: b * [640, 360, 640, 360])
    assert codes(check(spec, deploy, source_size=(640, 360))) == []


def test_rounding_outward_is_not_taken_for_an_inclusive_slice():
    spec = parse_spec(spec_text(SLICE.replace("pixels", "normalized").replace("truncate", "outward")))
    deploy = with_boxes(lambda b, w, h: np.hstack([np.floor(b[:, :2] * [w, h]), np.ceil(b[:, 2:] * [w, h])]))
    assert codes(check(spec, deploy, source_size=(640, 360))) == []


def test_what_cannot_be_decided_is_inconclusive():
    report = check(SPEC, FAULTS["channel-order.swapped"], takes=None)
    assert (report.exit_code, codes(report)) == (3, [])
    assert "--deploy-takes" in report.undecided[0]
    random = np.random.default_rng(0)
    assert check(SPEC, with_boxes(lambda b, w, h: b + random.uniform(0, 9, 4))).verdict == "inconclusive"


def test_with_a_spec_both_sides_are_held_to_it():
    report = preproc_guard.check(
        preproc_guard.Preprocessor(SPEC),
        train=slicing(end=1),
        deploy=right,
        train_takes="rgb",
        deploy_takes="rgb",
        roi=True,
    )
    assert [(finding.code, finding.side) for finding in report.findings] == [("geometry.box-end", "train")]


def test_a_function_of_a_path():
    def deploy(path, boxes):
        return right(np.asarray(Image.open(path)), boxes)

    assert check(SPEC, deploy, takes=None).verdict == "match"


@pytest.mark.parametrize(
    "reference",
    ["cut({boxes}, {image}, (40, 32))", "Cutter((40, 32)).run(rows={boxes}, frame={image})[1]", "Cutter"],
)
def test_functions_in_files(tmp_path, reference):
    (tmp_path / "cutting.py").write_text(
        "import cv2\n"
        "def cut(boxes, image, size):\n"
        "    return [cv2.resize(image[int(b):int(d), int(a):int(c)], size) for a, b, c, d in boxes]\n"
        "class Cutter:\n"
        "    def __init__(self, size=(40, 32)): self.size = size\n"
        "    def __call__(self, image, boxes): return cut(boxes, image, self.size)\n"
        "    def run(self, frame, rows): return frame, self(frame, rows)\n"
    )
    report = check(SPEC, f"{tmp_path / 'cutting.py'}:{reference}")
    assert (report.verdict, codes(report)) == ("match", [])
    assert any("cross the image's edge" in gap for gap in report.not_checked)


@pytest.mark.parametrize(
    ("reference", "deploy", "message"),
    [
        (SPEC, lambda image: image, "an image and boxes"),
        (SPEC, lambda image, boxes: 1 / 0, "ZeroDivisionError"),
        (SPEC, lambda image, b: image[int(b[1]) : int(b[3]), int(b[0]) : int(b[2])], "different sizes"),
        (SPEC, "python infer.py", "cannot be given boxes"),
        (SPEC, "cutting.py:cut({image}, 3)", "once each"),
        (load_spec("imagenet"), right, "no `roi` section"),
    ],
)
def test_a_side_that_cannot_run_is_named(reference, deploy, message):
    with pytest.raises(PreprocGuardError, match=message):
        check(reference, deploy)


@pytest.mark.extras
class TestFeatureMaps:
    def test_torchvision_and_onnxruntime_agree(self):
        report = check(sides.roi_align(ratio=0), sides.onnx_roi_align(ratio=0), None)
        assert (report.verdict, codes(report)) == ("match", [])

    def test_the_half_pixel_convention(self):
        (finding,) = check(sides.roi_align(), sides.onnx_roi_align(aligned=False), None).findings
        assert (finding.code, finding.box_shift_px) == ("interpolation.grid", 0.5)

    def test_spatial_scale_and_sampling_ratio(self):
        train, deploy = (sides.roi_align(True, *each, size=(7, 7)) for each in ((2, 1 / 16), (0, 1 / 8)))
        assert codes(check(train, deploy, None)) == ["geometry.box-units", "interpolation.sampling-ratio"]

    @pytest.mark.parametrize("channels", [1, 3, 16])
    def test_the_plugins_shapes(self, channels):
        plugin = sides.plugin()

        def deploy(features, boxes):
            assert features.shape[:2] == (1, channels)
            return plugin(features, boxes)

        spec = parse_spec(spec_text("order: yxyx, units: normalized, sampling: crop-and-resize"))
        report = check(spec, deploy, None)
        assert (report.verdict, codes(report)) == ("match", [])

    def test_the_plugin_in_place_of_roi_align(self):
        report = check(sides.roi_align(), sides.plugin(), None)
        assert codes(report) == ["geometry.box-order", "geometry.box-units", "interpolation.grid"]

    def test_the_value_outside(self):
        assert codes(check(sides.plugin(), sides.plugin(outside=128.0), None)) == ["padding.outside"]
