"""One fault each, in code as people write it: the line that is blamed, and the edit that is made."""

from pathlib import Path

import pytest

from tests.outputs_helpers import LETTERBOX, write_rknn
from tests.repair.conftest import STRETCH, added, fix, marked, project

READ = 'image = cv2.cvtColor(cv2.imread("a.jpg"), cv2.COLOR_BGR2RGB)\n'
INFER = "\nnpu.inference([image[None]])\n"
BORDER = (
    "cv2.copyMakeBorder(cv2.resize(image, (nw, nh)), top, 64 - nh - "
    "top, left, 64 - nw - left, cv2.BORDER_CONSTANT"
)
CASES = {
    "a dead variable": (
        f"PLACED\npad = (114, 114, 114)\ncolour = (0, 0, 0)  # here\nimage = {BORDER}, value=colour)",
        "colour = (114, 114, 114)  # here",
    ),
    "one number fills one channel": (
        f"PLACED\nimage = {BORDER}, value=114)  # here",
        f"image = {BORDER}, value=(114, 114, 114))  # here",
    ),
    "a constant that is also a colour to draw in": (
        f"BLACK = (0, 0, 0)  # here\nPLACED\nimage = {BORDER}, value=BLACK)\nink = BLACK",
        f"image = {BORDER}, value=(114, 114, 114))",
    ),
    "an option's default": (
        "import argparse\nparser = argparse.ArgumentParser()\n"
        "parser.add_argument('--pad', default=0)  # here\n"
        f"options = parser.parse_args()\nPLACED\nimage = {BORDER}, value=[options.pad] * 3)",
        "parser.add_argument('--pad', default=114)  # here",
    ),
    "a dataclass in a thread": (
        "import dataclasses, threading\n@dataclasses.dataclass\nclass Settings:\n    pad: int = 128  # here\n"
        f"def work(image, settings, out):\n    PLACED\n    out.append({BORDER}, value=(settings.pad,) * 3))\n"
        "out = []\nthread = threading.Thread(target=work, args=(image, Settings(), out))\n"
        "thread.start(); thread.join()\nimage = out[0]",
        "pad: int = 114  # here",
    ),
    "a canvas of zeros": (
        "PLACED\ncanvas = np.zeros((64, 64, 3), np.uint8)  # here\n"
        "canvas[top : top + nh, left : left + nw] = cv2.resize(image, (nw, nh))\nimage = canvas",
        "canvas = np.full((64, 64, 3), 114, np.uint8)  # here",
    ),
    "a Pillow canvas": (
        "from PIL import Image\nPLACED\ncanvas = Image.new('RGB', (64, 64))  # here\n"
        "canvas.paste(Image.fromarray(cv2.resize(image, (nw, nh))), (left, top))\nimage = np.asarray(canvas)",
        "canvas = Image.new('RGB', (64, 64), color=(114, 114, 114))  # here",
    ),
    "a flag in a dict": (
        (
            "settings = {'how': cv2.INTER_NEAREST}  # here\nimage = cv2.resize(image, "
            "(64, 64), interpolation=settings['how'])"
        ),
        "settings = {'how': cv2.INTER_LINEAR}  # here",
    ),
    "a size": ("SIDE = 48  # here\nimage = cv2.resize(image, (SIDE, SIDE))", "SIDE = 64  # here"),
    "a second swap": (
        "image = cv2.resize(image, (64, 64))[..., ::-1]  # here",
        "image = cv2.resize(image, (64, 64))  # here",
    ),
    "scaling twice": (
        "image = (cv2.resize(image, (64, 64)).astype(np.float32) / 255 - 0.5) / 0.5  # here",
        "image = cv2.resize(image, (64, 64)).astype(np.float32)  # here",
    ),
    "a signed cast": (
        "image = cv2.resize(image, (64, 64)).astype(np.int8)  # here",
        "image = cv2.resize(image, (64, 64))  # here",
    ),
    "a mirror": (
        "image = cv2.resize(cv2.flip(image, 1), (64, 64))  # here",
        "image = cv2.resize(image, (64, 64))  # here",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_line_and_the_edit(name):
    code, edit = CASES[name]
    report = fix(project(READ + code + INFER, LETTERBOX if "PLACED" in code else STRETCH))
    assert [each.location for each in report.fixed] == [marked()]
    assert (report.verdict, added(report)) == ("match", [edit])


def test_a_missing_swap_is_blamed_on_the_read_and_made_where_no_drawing_sees_it():
    script = """
        frame = cv2.imread("a.jpg")  # here
        small = cv2.resize(frame, (64, 64))
        npu.inference([np.expand_dims(small, 0)])
    """
    report = fix(project(script))
    assert report.fixed[0].location == marked()
    assert added(report) == ["small = cv2.cvtColor(small, cv2.COLOR_BGR2RGB)"]
    report = fix(project(script + '    cv2.imwrite("out.png", small)\n'))
    assert added(report) == ["npu.inference([np.expand_dims(cv2.cvtColor(small, cv2.COLOR_BGR2RGB), 0)])"]


def test_a_function_is_traced_and_its_own_constants_are_solved_for():
    code = """
        import cv2, numpy as np
        MEAN = np.float32([0.5, 0.5, 0.5])  # here
        def prepare(path):
            image = cv2.resize(cv2.imread(path)[..., ::-1], (64, 64)).astype(np.float32) / 255
            return ((image - MEAN) / 0.25)[None]
    """
    arguments = project("", own=code)
    spec = "version: 1\nsize: {height: 64, width: 64}\ncolor: rgb\nresize: " + STRETCH
    with Path("spec.yaml").open("w") as file:
        file.write(spec + "\nnormalize: {units: 0-1, mean: [0.485, 0.456, 0.406], std: [0.25, 0.25, 0.25]}")
    report = fix(arguments, deploy="own.py:prepare", std_values=[1])
    assert (report.fixed[0].location, report.fixed[0].call) == (marked(), None)
    assert added(report) == ["MEAN = np.float32([0.485, 0.456, 0.406])  # here"]


def test_the_conversion_is_blamed_at_its_argument_and_must_be_run_again():
    convert = """
        from rknn.api import RKNN
        rknn = RKNN()
        rknn.config(
            mean_values=[[0, 0, 0]],
            std_values=[[1, 1, 1]],  # here
        )
        rknn.load_onnx("m.onnx"); rknn.build(do_quantization=False)
    """
    report = fix(project(READ + "image = cv2.resize(image, (64, 64))" + INFER, convert=convert))
    assert (report.fixed[0].location, report.convert_again) == (marked(), True)
    assert added(report) == ["std_values=[[255, 255, 255]],  # here"]


def test_constants_that_no_script_holds_are_left_and_the_location_says_so():
    report = fix(project(READ + "image = cv2.resize(image, (64, 64))" + INFER), std_values=[128])
    assert (report.exit_code, report.edits) == (1, ())
    assert "--convert" in report.withheld[0].reason


@pytest.mark.parametrize(
    ("back", "edit"),
    [
        (
            "print(NAMES[scores.argmax() + 1], scores.max())  # here",
            "print(NAMES[scores.argmax()], scores.max())  # here",
        ),
        (
            "shares = softmax(scores)  # here\nprint(NAMES[scores.argmax()], shares.max())",
            "shares = scores  # here",
        ),
    ],
)
def test_faults_after_the_inference(back, edit):
    write_rknn([((9,), (0, 1))], (64, 64))
    start = (
        "NAMES = 'ant bee cat dog eel fox gnu hen ibis'.split()\ndef "
        "softmax(x): return np.exp(x) / np.exp(x).sum()\n"
    )
    infer = "scores = npu.inference([cv2.resize(image, (64, 64))[None]])[0][0]\n"
    report = fix(project(READ + start + infer + back), outputs=True)
    assert ([each.location for each in report.fixed], added(report)) == ([marked()], [edit])
