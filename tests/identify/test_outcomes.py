"""Keypoints, angles, masks, classes and unknown heads, and the ways in which scripts show them."""

import socket
from pathlib import Path

import pytest

import preproc_guard
from tests.outputs_helpers import START, after_inference, codes, way_back, write_rknn, write_spec

CELLS = 2100
DETECTOR = ((6, CELLS), (0, 320))
BOXES = """
rows = out[0][0].T; rows = rows[rows[:, 4:6].max(1) > 0.3]
corners = [np.array([row[:2] - row[2:4] / 2, row[:2] + row[2:4] / 2]) for row in rows]
"""
DRAW = "for box in corners: cv2.rectangle(frame, *map(whole, back(box)), 255)\n"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "code",
    [
        "corners = [box for box, row in zip(corners, rows) if row[5] > 0.3]\n" + DRAW,
        "for box in corners: print('found', *(back(box) / [w, h]).ravel().round(3))",
        "import json; json.dumps({'boxes': [back(box).ravel().tolist() for box in corners]})",
        "frame = cv2.flip(frame, 1)\nfor box in corners: cv2.rectangle(frame, *map(whole, [w, "
        "0] + back(box) * [-1, 1]), 255)",
        "for (a, b), (c, d) in map(back, corners):\n"
        "  for p, q in (((a, b), (c, b)), ((c, b), (c, d)), ((c, d), (a, d)), ((a, d), (a, b))):\n"
        "    cv2.line(frame, whole(p), whole(q), 255)",
        "for i in range(30): cv2.rectangle(frame, (9 * i, 5), (9 * i + 7, 30), 255)\n"
        + DRAW
        + "import time; time.sleep(60)",
    ],
    ids=["one class", "shares", "json", "mirror", "lines", "zones, and a wait"],
)
def test_right_results_pass_in_any_style(code):
    report = after_inference(BOXES + code, DETECTOR)
    assert (report.verdict, codes(report)) == ("match", set())


def test_without_a_model_the_way_back_is_still_judged():
    report = after_inference(BOXES + DRAW.replace("back(box)", "box"))
    assert codes(report) == {"mapping.missing"}
    assert any("no readable file gives its outputs" in each for each in report.not_checked)


def test_results_that_cannot_be_seen_are_inconclusive():
    report = after_inference(BOXES + "print(len(rows), 'objects')", DETECTOR)
    assert (report.verdict, report.findings) == ("inconclusive", ())
    assert "print(boxes, classes, scores)" in report.undecided[0]


def test_a_side_that_ends_before_the_inference_is_inconclusive():
    assert preproc_guard.check(write_spec(), outputs=True).verdict == "inconclusive"


def test_constants_for_one_camera_are_wrong_only_for_another():
    code = BOXES + "for box in corners: cv2.rectangle(frame, *map(whole, (box - [0, 70]) * 4), 255)"
    unstated = after_inference(code, DETECTOR)
    assert (unstated.verdict, codes(unstated), unstated.assumed) == (
        "match",
        {"mapping.fixed-size"},
        ("every frame is 1280x720",),
    )
    assert after_inference(code, DETECTOR, source_size="1280x720").verdict == "match"
    assert after_inference(code, DETECTOR, source_size="1920x1080").verdict == "mismatch"


def test_invented_results_are_not_sent():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        send = f"import socket; socket.create_connection({server.getsockname()}).send(b'alarm')"
        report = after_inference(BOXES + DRAW + send, DETECTOR)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert report.verdict == "match"


@pytest.mark.parametrize(
    ("points", "expected"), [("back(each[:2])[0]", set()), ("each[:2] / r", {"mapping.pad"})]
)
def test_keypoints(points, expected):
    dots = f"for each in rows[:, 5:].reshape(-1, 3): cv2.circle(frame, whole({points}), 2, 255)"
    report = after_inference(BOXES.replace("4:6", "4:5") + DRAW + dots, ((56, CELLS), (0, 320)))
    assert codes(report) == expected
    assert all("keypoints" in each.summary for each in report.findings)
    assert any("keypoints come back" in each for each in report.checked)


@pytest.mark.parametrize(
    ("box", "angle", "expected"),
    [
        ("back(box)", "", set()),
        ("back(box)", "-", {"decoding.angle"}),
        ("back(box).clip(0, [w, h])", "", {"mapping.clamped"}),
    ],
)
def test_rotated_boxes(box, angle, expected):
    code = f"""
names = ["ship", "plane"]
for box, row in zip(corners, rows):
    box = {box}
    points = cv2.boxPoints((tuple(box.mean(0)), tuple(box[1] - box[0]), {angle}float(np.degrees(row[6]))))
    cv2.polylines(frame, [points.astype(np.int32)], True, 255)
    print(names[row[4:6].argmax()])
"""
    assert codes(after_inference(BOXES + code, ((7, CELLS), (0, 320)))) == expected


@pytest.mark.parametrize(
    ("crop", "expected"), [("[top:top + nh, left:left + nw]", set()), ("", {"mapping.fit"})]
)
def test_masks_of_objects(crop, expected):
    code = f"""
for row in rows:
    mask = cv2.resize(np.tensordot(row[6:], out[1][0], 1), (320, 320)){crop}
    frame[cv2.resize(mask, (w, h)) > 0] = 255
cv2.imwrite("result.png", frame)
"""
    report = after_inference(BOXES + DRAW + code, ((38, CELLS), (0, 320)), ((32, 80, 80), (-1, 5)))
    assert codes(report) == expected
    assert any("masks come back" in each for each in report.checked)


@pytest.mark.parametrize(
    ("crop", "flag", "expected"),
    [
        ("[top:top + nh, left:left + nw]", "NEAREST", set()),
        ("", "NEAREST", {"mapping.fit"}),
        ("[top:top + nh, left:left + nw]", "LINEAR", {"mapping.mask-resize"}),
    ],
)
def test_a_segmenters_map(crop, flag, expected):
    code = f"""
labels = cv2.resize(out[0][0].argmax(0).astype(np.uint8){crop}, (w, h), interpolation=cv2.INTER_{flag})
cv2.imshow("mask", cv2.addWeighted(frame, 0.5, cv2.applyColorMap(labels * 50, 2), 0.5, 0))
"""
    report = after_inference(code, ((5, 320, 320), (-9, 9)))
    assert (codes(report), report.undecided) == (expected, ())


@pytest.mark.parametrize(
    ("mapped", "expected"), [("back(box)", set()), ("box * [w, h] / 320", {"mapping.fit"})]
)
def test_the_way_back_of_an_unknown_head(mapped, expected):
    code = f"""
for y, x in np.argwhere(out[0][0].max(0) > 0.3):
    box = np.array([[x, y]]) * 8 + out[1][0, :, y, x] * [[-6], [6]]
    cv2.rectangle(frame, *map(whole, {mapped}), 255)
"""
    report = after_inference(code, ((1, 40, 40), (0, 1)), ((2, 40, 40), (0, 9)))
    assert (codes(report), report.undecided) == (expected, ())


@pytest.mark.parametrize(
    ("span", "names", "scores", "expected"),
    [
        ((-9, 9), 10, "np.exp(y) / np.exp(y).sum()", set()),
        ((0, 1), 10, "y", set()),
        ((0, 1), 10, "np.exp(y) / np.exp(y).sum()", {"decoding.softmax-twice"}),
        ((0, 1), 7, "y", {"decoding.class-count"}),
    ],
)
def test_classifiers(span, names, scores, expected):
    code = f"""
labels = [c * 3 for c in "abcdefghij"[:{names}]]
y = out[0][0]; scores = {scores}
for at in np.argsort(-scores)[:3]: print(f"{{labels[at]}}: {{scores[at]:.2f}}")
"""
    report = after_inference(code, ((10,), span))
    assert (codes(report), report.undecided) == (expected, ())


def test_a_function_may_take_a_path_and_return_arrays():
    write_rknn([DETECTOR])
    body = (START + BOXES).replace(
        '"a.jpg"', "path"
    ) + "return np.array([back(box).ravel() for box in corners]), rows[:, 4]"
    Path("app.py").write_text("def detect(path):" + body.replace("\n", "\n    "))
    report = way_back(spec=write_spec(), deploy="app.py:detect")
    assert (report.verdict, report.outputs.seen_as) == ("match", "returned")


def test_labels_are_found_in_the_module_that_draws():
    Path("painter.py").write_text("NAMES = ['cat', 'dog']\ndef label(index): print(NAMES[index - 1])")
    code = "import painter\nfor row in rows: painter.label(row[4:6].argmax())"
    assert codes(after_inference(BOXES + DRAW + code, DETECTOR)) == {"decoding.label-offset"}


def test_boxes_that_are_widened_are_no_error():
    report = after_inference(BOXES + DRAW.replace("back(box)", "back(box + [[-9], [9]])"), DETECTOR)
    assert report.findings == ()


def test_a_zone_is_no_skipped_level_and_no_fault_of_nms():
    for zone in ("box[0, 0] > 70", "box[1, 0] < 295"):
        code = BOXES + f"corners = [box for box in corners if {zone}]\n" + DRAW
        assert after_inference(code, DETECTOR).findings == ()


def test_a_skipped_level_is_named():
    report = after_inference("out[0][..., 2000:] = 0" + BOXES + DRAW, DETECTOR)
    assert [(each.code, each.observed) for each in report.findings] == [
        ("decoding.grid", "nothing from strides 32")
    ]


def test_text_may_be_of_a_frame_at_a_working_width():
    report = after_inference(BOXES + "for box in corners: print(back(box).ravel() * 1000 / w)", DETECTOR)
    assert (report.verdict, codes(report)) == ("match", {"mapping.scale"})
