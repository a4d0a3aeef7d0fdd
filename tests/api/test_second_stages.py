"""A recogniser behind a detector: plates by a slice, faces by alignment, and text by a warp."""

from pathlib import Path

import numpy as np
import pytest

import preproc_guard
from preproc_guard.errors import SideError
from preproc_guard.spec.align import ARCFACE
from tests.impact_helpers import save_model
from tests.outputs_helpers import START, codes, way_back, write_rknn, write_spec
from tests.toy_detector import write_photos

STRETCH = "{fit: stretch, interpolation: opencv-linear}"
SECOND = 'rec = RKNNLite(); rec.load_rknn("rec.rknn"); rec.init_runtime()\n'
PLATE = """
row = out[0][0].T[out[0][0, 4].argmax()]
if row[4] > 0.5:
    x1, y1, x2, y2 = back([row[:2] - row[2:4] / 2, row[:2] + row[2:4] / 2]).ravel().astype(int)
    text = rec.inference(inputs=[cv2.resize(frame[y1:y2, x1:x2], (96, 24))[None, ..., ::-1]])[0][0]
    characters = [chr(65 + at) for at in range(25)] + ["-"]
    best = text.argmax(1)
    print("".join(characters[each] for at, each in enumerate(best) if not at or each != best[at - 1]))
"""
FACE = f"""
row = out[0][0].T[out[0][0, 4].argmax()]
if row[4] > 0.5:
    template = np.reshape({ARCFACE}, (5, 2))
    matrix = cv2.estimateAffinePartial2D(back(row[5:].reshape(5, 3)[:, :2]), template)[0]
    rec.inference(inputs=[cv2.warpAffine(frame, matrix, (112, 112))[None, ..., ::-1]])
"""
TEXT = """
text = (out[0][0, 0] > 0.3).astype(np.uint8)
for contour in cv2.findContours(text, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
    x, y, cw, ch = cv2.boundingRect(contour)
    quad = np.float32([[0, 0], [cw, 0], [cw, ch], [0, ch]])
    matrix = cv2.getPerspectiveTransform(back(quad + [x, y]).astype("f"), quad)
    crop = cv2.warpPerspective(frame, matrix, (cw, ch), flags=cv2.INTER_CUBIC)
    rec.inference(inputs=[cv2.resize(crop, (96, 24))[None, ..., ::-1]])
"""


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(code, detector, size=(24, 96), more="", gives=(12, 26), outputs=True):
    write_rknn([(detector, (0, 1 if len(detector) == 3 else 320))])
    write_rknn([(gives, (0, 1))], size, "rec.rknn")
    Path("app.py").write_text(START.replace("frame = ", SECOND + "frame = ", 1) + code)
    spec = write_spec(more, f"{{height: {size[0]}, width: {size[1]}}}", STRETCH)
    return preproc_guard.check(spec, deploy="python app.py", model="rec.rknn", outputs=outputs)


def test_without_outputs_the_message_says_how_to_reach_it():
    with pytest.raises(SideError, match="add --outputs"):
        check(PLATE, (5, 2100), outputs=False)


def test_a_right_plate_reader_passes():
    report = check(PLATE, (5, 2100))
    assert (report.verdict, report.findings) == ("match", ())
    assert report.outputs.head == "a text recogniser of 26 characters"


def test_its_colours_resize_and_dictionary_are_checked():
    code = PLATE.replace("(96, 24))[None, ..., ::-1]", "(96, 24), interpolation=0)[None]").replace(
        "range(25)", "range(30)"
    )
    assert codes(check(code, (5, 2100))) == {
        "channel-order.swapped",
        "interpolation.kernel",
        "decoding.class-count",
    }


def test_a_crop_beside_the_object_is_named():
    assert "mapping.crop" in codes(
        check(PLATE.replace("frame[y1:y2, x1:x2]", "frame[y1:y2, : x1 // 2]"), (5, 2100))
    )


@pytest.mark.parametrize(("shift", "expected"), [("", set()), (" - [8, 0]", {"mapping.alignment"})])
def test_faces_are_aligned_as_the_spec_says(shift, expected):
    code = FACE.replace("template)[0]", f"template{shift})[0]")
    report = check(code, (20, 2100), (112, 112), "align: {template: arcface}", (512,))
    assert (codes(report), report.undecided) == (expected, ())
    assert expected or "the landmarks' alignment" in report.checked


def test_a_warp_gives_no_false_resampler():
    report = check(TEXT, (1, 320, 320))
    assert (report.verdict, report.findings) == ("match", ())


def test_a_model_that_only_runs_beside_another_is_checked_as_a_first_one():
    write_rknn([((5, 2100), (0, 320))])
    write_rknn([((5, 2100), (0, 320))], name="rec.rknn")
    code = SECOND + (
        "rows = rec.inference(inputs=[canvas[None, ..., ::-1]])[0][0].T\nprint(rows[rows[:, "
        "4] > 0.5].tolist())"
    )
    Path("app.py").write_text(START + code)
    assert codes(
        preproc_guard.check(write_spec(), deploy="python app.py", model="rec.rknn", outputs=True)
    ) == {"quantization.shared-output", "mapping.missing"}


@pytest.mark.extras
def test_an_unknown_head_is_answered_with_its_real_outputs():
    write_photos(2)
    weights = {"w": np.float32([20, -20, -20]).reshape(1, 3, 1, 1), "b": np.float32([-14])}
    nodes = [
        ("AveragePool", ["x"], "cells", {"kernel_shape": [32, 32], "strides": [32, 32]}),
        ("Conv", ["cells", "w", "b"], "heat", {}),
    ]
    save_model("det.onnx", nodes, {"heat": (1, 1, 10, 10)}, weights, (1, 3, 320, 320))
    code = """
for y, x in np.argwhere(out[0][0, 0] > 3):
    x1, y1, x2, y2 = back(np.array([x, y, x + 2, y + 1]) * 32).ravel().astype(int)
    cv2.rectangle(frame.copy(), (x1, y1), (x2, y2), 255)
    rec.inference(inputs=[cv2.resize(frame[y1:y2, x1:x2], (96, 24))[None]])
"""
    write_rknn([((1, 10, 10), (-50, 6))])
    write_rknn([((12, 26), (0, 1))], (24, 96), "rec.rknn")
    Path("app.py").write_text(START.replace("frame = ", SECOND + "frame = ", 1) + code)
    common = {"deploy": "python app.py", "onnx": "det.onnx", "images": "photos"}
    first = way_back(spec=write_spec(), **common)
    assert (first.verdict, first.outputs.head, first.outputs.seen_as) == ("match", None, "drawn")
    spec = write_spec("", "{height: 24, width: 96}", STRETCH)
    assert codes(preproc_guard.check(spec, model="rec.rknn", outputs=True, **common)) == {
        "channel-order.swapped"
    }
