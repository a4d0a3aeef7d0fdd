"""What `fix` must not do: move boxes, change other callers or training, or lose a byte."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.fixing.__main__ import run
from preproc_guard import check
from preproc_guard.errors import PreprocGuardError
from preproc_guard.repair.diffs import write_all
from tests.outputs_helpers import LETTERBOX, write_rknn
from tests.repair.conftest import START, added, fix, marked, project

DETECTOR = """
frame = cv2.imread("a.jpg"); h, w = frame.shape[:2]
rows = npu.inference([cv2.resize(frame[..., ::-1], (320, 320))[None]])[0][0]
rows = rows[rows[:, 4] > 0.5]
"""
HELPER = """
import cv2
def fit(image, how=cv2.INTER_NEAREST):  # here
    return cv2.resize(image, (64, 64), interpolation=how)
"""
CALLS_HELPER = 'from tools import fit\nnpu.inference([fit(cv2.imread("a.jpg")[..., ::-1])[None]])\n'


def detector(back):
    arguments = project(DETECTOR + back, LETTERBOX, 320)
    with Path(arguments["spec"]).open("a") as file:
        file.write("outputs: {head: yolov10}\n")
    return arguments


def command(*words):
    return subprocess.run([sys.executable, "-m", "preproc_guard", *words], capture_output=True, check=False)


def test_the_geometry_of_a_detector_changes_only_with_its_way_back():
    arguments = detector("print(rows[:, :4] * [w / 320, h / 320, w / 320, h / 320], rows[:, 4])\n")
    report = fix(arguments)
    assert (report.edits, "--outputs" in report.withheld[0].reason) == ((), True)
    report = fix(arguments, write=True, outputs=True)
    assert "fit_w, fit_h, pad_x, pad_y = placement(w, h)" in added(report)
    assert check(**arguments, outputs=True).verdict == "match"
    assert fix(arguments, outputs=True).edits == ()


def test_a_way_back_that_cannot_be_followed_withholds_the_geometry():
    back = "print(cv2.transform(rows[None, :, :4], np.diag([w, h, w, h]) * 0.003125), rows[:, 4])\n"
    report = fix(detector(back), outputs=True)
    assert (report.edits, report.exit_code) == ((), 1)
    assert "mapping." in report.withheld[0].reason


def test_a_mask_is_cut_out_of_its_pad():
    write_rknn([((2, 320, 320), (0, 1))])
    script = DETECTOR.rpartition("rows = rows")[0]
    script += "mask = cv2.resize(rows.argmax(0).astype(np.uint8), (w, h), interpolation=cv2.INTER_NEAREST)\n"
    report = fix(
        project(script + 'frame[mask > 0] = 0\ncv2.imwrite("o.png", frame)\n', LETTERBOX, 320), outputs=True
    )
    assert report.verdict == "match"
    assert any("[pad_y : pad_y + fit_h, pad_x : pad_x + fit_w]" in each for each in added(report))


def test_a_default_is_edited_unless_the_helper_has_another_caller():
    arguments = project(CALLS_HELPER, tools=HELPER)
    assert [each.file for each in fix(arguments).edits] == ["tools.py"]
    Path("thumbnails.py").write_text("import tools\nsmall = tools.fit(photo)\n")
    report = fix(arguments)
    assert (report.fixed[0].location, [each.file for each in report.edits]) == (marked(), ["infer.py"])
    assert "how=cv2.INTER_LINEAR" in added(report)[0]


def test_code_that_training_shares_is_not_edited():
    both = """
        import cv2
        SIDE = 64
        def read(path):
            return cv2.resize(cv2.imread(path), (SIDE, SIDE))[..., ::-1]
        def train(path):
            return read(path)[:, ::-1] / 255
        def deploy(path):
            return read(path)[None]
    """
    arguments = project("", both=both)
    report = fix(arguments, spec=None, train="both.py:train", deploy="both.py:deploy")
    assert (report.edits, [each.code for each in report.withheld]) == ((), ["orientation.flip"])


def test_git_applies_the_diff_of_a_gbk_file_with_windows_line_ends():
    project("")
    text = (
        "# coding: gbk\n"
        + START
        + 'if True:\n\tx = cv2.resize(cv2.imread("\u732b.jpg"), (64, 64))  # \u7f29\u653e\n'
    )
    content = (text + "\tnpu.inference([x[None]])").replace("\n", "\r\n").encode("gbk")
    Path("my app.py").write_bytes(content)
    sides = "spec.yaml", "--deploy", "python 'my app.py'", "--mean-values", "0", "--std-values", "255"
    done = command("fix", *sides, "--html", "fix.html")
    assert (done.returncode, Path("my app.py").read_bytes()) == (0, content)
    assert "<ins>+    x = cv2.cvtColor" in Path("fix.html").read_text().replace("+   x", "+    x")
    subprocess.run(["git", "apply"], input=done.stdout, check=True)
    swap = b"\tx = cv2.cvtColor(x, cv2.COLOR_BGR2RGB)\r\n"
    assert Path("my app.py").read_bytes() == content.replace(b"\tnpu.inf", swap + b"\tnpu.inf")
    again = json.loads(command("fix", *sides, "--json").stdout)
    assert (again["verdict"], again["edits"], again["diff"]) == ("match", [], "")


@pytest.mark.parametrize("problem", ["changed", "read-only"])
def test_writing_is_all_or_nothing(problem):
    Path("a.py").write_bytes(b"a")
    Path("b.py").write_bytes(b"newer" if problem == "changed" else b"b")
    Path("b.py").chmod(0o644 if problem == "changed" else 0o444)
    with pytest.raises(PreprocGuardError, match=problem):
        write_all({str(Path(f"{name}.py").resolve()): (name.encode(), b"fixed") for name in "ab"})
    assert (Path("a.py").read_bytes(), sorted(map(str, Path().iterdir()))) == (b"a", ["a.py", "b.py"])


def test_check_shows_the_line_and_writes_it_as_sarif():
    project(CALLS_HELPER, tools=HELPER)
    Path("mine.sarif").write_text("{}")
    sides = "check", "spec.yaml", "--deploy", "python infer.py", "--sarif"
    assert command(*sides, "mine.sarif").returncode == 2
    printed = command(*sides, "check.sarif").stdout.decode()
    assert (
        "3 | def fit(image, how=cv2.INTER_NEAREST):  # here\n          | " + " " * 19 + "^" * 17 + "\n"
        in printed
    )
    result = json.loads(Path("check.sarif").read_text())["runs"][0]["results"][0]
    place = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], place["artifactLocation"]["uri"]) == ("interpolation.kernel", "tools.py")
    assert place["region"] == {"startLine": 3, "startColumn": 20, "endColumn": 37}


@pytest.mark.parametrize("seed", range(3))
def test_generated_scripts_are_right_when_run_without_the_checker(seed):
    result = run(seed)
    assert (all(result.lines), result.is_fixed, result.is_worse) == (True, True, False), result.notes


STEPS = """
import numpy as np
class Normalize:
    def __init__(self, std=None):
        std = std if std is not None else [0.2] * 3
        self.std = np.array(std)
    def __call__(self, image):
        return np.float32(image / self.std)
class Other:
    def show(self):
        return self.std
"""
TABLE = """
import steps
TABLE = [{"Normalize": {"std": [2, 2, 2]}}]  # here
image = cv2.resize(cv2.imread("a.jpg")[..., ::-1], (64, 64))
for item in TABLE:
    for key in item:
        image = getattr(steps, key)(**item[key])(image)
npu.inference([image[None]])
"""


def test_a_class_that_a_table_builds_keeps_its_arguments():
    other = "import steps\nTABLE = [{'Normalize': {'std': [3, 3, 3]}}]\n"
    report = fix(project(TABLE, steps=STEPS, other=other), write=True, std_values=[1])
    assert report.fixed[0].location == marked()
    assert (report.verdict, Path("steps.py").read_text()) == ("match", STEPS)
