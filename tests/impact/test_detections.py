"""`impact` on a detector, on several inputs, and with the user's own conversion."""

import json
from pathlib import Path

import numpy as np
import pytest

import preproc_guard
from preproc_guard.api.arguments import Arguments
from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.box_labels import read_box_labels
from preproc_guard.impact.detections import Detections, DetectionTotals
from preproc_guard.impact.measuring import measure_impact
from preproc_guard.impact.study import Settings
from preproc_guard.impact.terminal import render
from tests.impact_helpers import rows_of
from tests.outputs_helpers import write_spec
from tests.toy_detector import write_detector, write_photos

CONVERT = """
from rknn.api import RKNN
rknn = RKNN()
rknn.config(mean_values=[[0, 0, 0]], std_values=[[255, 255, 255]],
            target_platform="rk3576", optimization_level=2)
rknn.load_onnx("one.onnx")
rknn.build(dataset="list.txt")
"""


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def measure(deploy=None, convert=None, **settings):
    arguments = Arguments(write_spec(), deploy=deploy, images="photos", convert=convert)
    return measure_impact(arguments, Settings(Path("one.onnx"), **{"simulator": False, **settings}))


def write_coco(truths, first_id=1):
    images = [{"id": f"i{at}", "file_name": f"val\\{at}.png"} for at in range(len(truths))]
    boxes = [
        {"image_id": f"i{at}", "category_id": first_id + 2 * label, "bbox": [x, y, 64, 64]}
        for at, each in enumerate(truths)
        for label, x, y in each
    ]
    categories = [{"id": first_id + 2, "name": "green"}, {"id": first_id, "name": "red"}]
    Path("coco.json").write_text(
        json.dumps({"images": images, "annotations": boxes, "categories": categories})
    )
    return Path("coco.json")


def test_boxes_are_kept_lost_and_added():
    def found(*rows):
        table = np.array(rows, float)
        return Detections(table[:, :4], table[:, 4], table[:, 5])

    totals = DetectionTotals()
    totals.add(
        found(
            (0, 0, 10, 10, 0.9, 0),
            (20, 0, 30, 10, 0.8, 0),
            (40, 0, 50, 10, 0.26, 0),
            (60, 0, 70, 10, 0.24, 0),
        ),
        found(
            (0, 0, 10, 8, 0.9, 0), (20, 0, 30, 10, 0.8, 1), (60, 0, 70, 10, 0.26, 0), (40, 0, 50, 10, 0.24, 0)
        ),
    )
    figures = totals.figures()
    assert (figures.kept, figures.lost, figures.added, figures.iou.value) == (2, 1, 1, pytest.approx(0.9))


@pytest.mark.parametrize(
    "line",
    [
        "1 0.5 0.5 0.2 0.4",
        "1 0.4 0.3 0.6 0.3 0.6 0.7",
        "1 .5 .5 .2 .4 .1 .1 2 .9 .9 2",
        "1.0 0.5 0.5 0.2 0.4 0.93",
    ],
)
def test_yolo_lines_of_boxes_outlines_and_keypoints(line):
    Path("a.txt").write_text(f"{line}\r\n")
    labels = read_box_labels(Path(), [Path("a.jpg"), Path("b.jpg")], None, 2).by_photo
    assert (labels[Path("a.jpg")][0].label, labels[Path("b.jpg")]) == (1, [])
    assert labels[Path("a.jpg")][0].box == pytest.approx((0.4, 0.3, 0.2, 0.4))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 120 80 40 40", "shares"),
        ("cat 0.5 0.5 0.1 0.1", "line 1"),
        ("0 0,5 0,5 0,1 0,1", "line 1"),
        ("2 .5 .5 .1 .1", "0 to 1"),
        ("", "none of"),
    ],
)
def test_bad_yolo_lines_are_refused(line, message):
    Path("a.txt").write_text(line)
    with pytest.raises(PreprocGuardError, match=message):
        read_box_labels(Path(), [Path("a.jpg")], None, 2)


def test_coco_categories_become_indices():
    file, photos = write_coco([[(1, 0, 0)]]), [Path("0.png")]
    Path("names.txt").write_text("x\ngreen\nred\n")
    indices = [
        read_box_labels(file, photos, *how).by_photo[photos[0]][0].label
        for how in ((None, 2), ("sorted", 2), ("numbers", 4), ("names.txt", 3))
    ]
    assert indices == [1, 0, 3, 1]
    with pytest.raises(PreprocGuardError, match="2 categories, and the model 80"):
        read_box_labels(file, photos, None, 80)


def test_coco_numbers_may_be_text_but_must_be_finite():
    file, photos = write_coco([[(1, 0, 0)]]), [Path("0.png")]
    document = json.loads(file.read_text())
    document["annotations"][0] |= {"iscrowd": "0", "bbox": ["1.5", "2", "3", "4"]}
    file.write_text(json.dumps(document))
    assert read_box_labels(file, photos, None, 2).by_photo[photos[0]] == [(1, (1.5, 2, 3, 4), False)]
    document["annotations"][0]["bbox"][0] = float("nan")
    file.write_text(json.dumps(document))
    with pytest.raises(PreprocGuardError, match=r"has the box \[nan"):
        read_box_labels(file, photos, None, 2)


@pytest.mark.extras
def test_a_swap_loses_every_box_and_another_anchor_none():
    write_detector()
    labels, pre = write_coco(write_photos()), preproc_guard.load(write_spec())
    swapped = measure(lambda path: pre.prepare(path).array[..., ::-1], labels=labels)
    rows = rows_of(swapped)
    assert rows["reference"].mean_ap.value.value == pytest.approx(1)
    assert (rows["deployed"].detections.kept, rows["deployed"].detections.lost) == (3, 3)
    assert rows["deployed"].mean_ap.drop.value == pytest.approx(50)
    assert swapped.verdict == "fail" and swapped.fix_first.startswith("Fix channel-order.swapped first")
    assert any("kept   lost   added" in line for line, _ in render(swapped))

    corner = write_spec(
        resize="{fit: letterbox, anchor: top-left, interpolation: opencv-linear, pad_value: 114}",
        name="corner.yaml",
    )
    moved = rows_of(measure(corner, labels=Path("labels")))["deployed"]
    assert (moved.detections.kept, moved.mean_ap.drop.value) == (6, pytest.approx(0))


@pytest.mark.extras
def test_the_users_calibration_is_blamed_and_a_harmless_int8_is_not():
    import onnx

    from preproc_guard.targets.conversion.splitting import split_outputs

    write_photos()
    model = onnx.load(write_detector())
    split_outputs(model, {"x": [1, 3, 320, 320]}, (320, 320))
    # A second input, which scales the boxes.
    model.graph.input.append(
        onnx.helper.make_tensor_value_info("scale_factor", onnx.TensorProto.FLOAT, [1, 1, 1])
    )
    model.graph.node.append(onnx.helper.make_node("Mul", ["y_boxes", "scale_factor"], ["scaled"]))
    model.graph.output[0].name = "scaled"
    onnx.save(model, "one.onnx")
    Path("list.txt").write_text("photos/0.png scale.npy\n")
    Path("convert.py").write_text(
        CONVERT.replace("[[0, 0, 0]]", "[[0, 0, 0], [0]]").replace("255]]", "255], [1]]")
    )
    report = measure(convert="python convert.py", simulator=True)
    rows = rows_of(report)
    assert (rows["int8"].detections.kept, rows["deployed-int8"].detections.kept) == (6, 0)
    assert "calibration" in report.fix_first and "quantisation" not in report.fix_first
    assert "rk3576" in report.sample.calibration and "optimization_level=2" in report.sample.calibration
    assert any("scale_factor was filled with 1.0" in each for each in report.warnings)
    halved = measure(labels=Path("labels"), feed=["scale_factor=0.5"])
    assert rows_of(halved)["reference"].mean_ap.value.value == 0 and halved.verdict == "inconclusive"
