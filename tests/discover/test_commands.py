"""`scan` and a bare `check`, run as a user runs them."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from preproc_guard.discover.configuration import worth_saving
from tests import ROOT
from tests.discover.projects import CONVERT, INFER, SPEC, command, environment, option, scanned, write
from tests.project.test_manual import blocks, run_commands

CMAKE = """
cmake_minimum_required(VERSION 3.10)
project(yolo_demo C)
add_executable(${PROJECT_NAME} src/main.c)  # add_executable(old old.c)
target_link_libraries(${PROJECT_NAME} ${CMAKE_SOURCE_DIR}/aarch64/librknnrt.so)
"""
MAIN = r"""
#include <stdio.h> /* It would decode with stb_image. */
int rknn_init(void *, void *, unsigned, unsigned, void *);
int main(int argc, char **argv) {
    unsigned long context;
    if (argc != 3) return printf("Usage: %s <rknn model> <jpg>\n", argv[0]);
    return rknn_init(&context, argv[1], 0, 0, 0);
}
"""


def in_a_shell(folder, text):
    prelude = 'preproc-guard() { "$0" -m preproc_guard "$@"; }\n'
    argv = ["bash", "-c", prelude + text, sys.executable]
    return subprocess.run(argv, cwd=folder, env=environment(), capture_output=True, text=True)


def test_the_printed_command_runs_whatever_the_files_are_called(tmp_path):
    folder = "it's $(touch x) [red]"
    write(tmp_path / folder, {"-my run;.py": INFER, "convert.py": CONVERT, "pre.yaml": SPEC})
    printed = re.search(r"\(cd .*?\)\n\n", command(tmp_path, "scan").stdout, re.S)[0]
    done = in_a_shell(tmp_path, printed)
    assert done.returncode == 0, done
    assert "--convert" in printed
    assert [each.name for each in tmp_path.iterdir()] == [folder]


def test_a_guess_is_saved_and_run(tmp_path):
    write(tmp_path, {"app/run.py": INFER})
    found = json.loads(command(tmp_path, "scan", "--json", "--save").stdout)
    assert found["schema"] == 1
    assert found["checks"][0]["cwd"] == str(tmp_path / "app")
    done = command(tmp_path, "check")
    assert done.returncode == 1
    assert done.stdout.startswith("In app: preproc-guard check imagenet@96x64 --deploy 'python run.py'")
    assert done.stdout.endswith("1 saved check: 1 mismatch\n")


def test_the_manuals_commands_run_and_print_what_it_shows(tmp_path):
    folder = shutil.copytree(ROOT / "examples/rknnlite_script", tmp_path / "example")
    assert run_commands("docs/scan.md", folder)[0] == blocks("docs/scan.md", "text")[0]


def test_every_saved_check_runs_and_the_worst_decides(tmp_path):
    checks = [
        ("gone", ["vit"]),
        (".", ["--no-such-flag"]),
        (".", []),
        (".", ["vit@32x32", "--deploy", "clip@32x32"]),
        ("a", ["pre.yaml", "--html", "page.html", "--verbose"]),
    ]
    tables = [f'[[checks]]\ncwd = "{cwd}"\nargs = {["check", *args]}' for cwd, args in checks]
    write(tmp_path, {"a/pre.yaml": SPEC, "preproc-guard.toml": "\n".join(["version = 1", *tables])})
    done = command(tmp_path, "check", "--json")
    whole = json.loads(done.stdout)
    assert done.returncode == whole["exit_code"] == 2
    assert [each["exit_code"] for each in whole["checks"]] == [2, 2, 2, 1, 0]
    assert "--no-such-flag" in whole["checks"][1]["error"]
    assert whole["checks"][3]["report"]["schema"] == 1
    assert (tmp_path / "a/page.html").exists()
    assert "Give a spec" in command(tmp_path, "check", "--deploy", "vit").stderr


def test_with_nothing_saved_the_error_points_at_scan(tmp_path):
    done = command(tmp_path, "check", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Give a spec, or both --train and --deploy." in done.stderr
    assert "preproc-guard scan" in done.stderr


def test_an_empty_folder_and_a_missing_one(tmp_path):
    assert json.loads(command(tmp_path, "scan", "--json").stdout)["checks"] == []
    assert "nothing to save" in command(tmp_path, "scan", "--save").stderr
    done = command(tmp_path, "scan", "gone")
    assert done.returncode == 2
    assert "Cannot scan gone: No such file" in done.stderr


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_cmake_project_builds_by_the_printed_steps(tmp_path):
    write(tmp_path, {"CMakeLists.txt": CMAKE, "src/main.c": MAIN, "model/m.rknn": ""})
    (found,) = json.loads(command(tmp_path, "scan", "--json").stdout)["applications"]
    assert found["args"] == ["check", "yolov8", "--deploy", "build-pc/yolo_demo model/m.rknn {image}"]
    done = in_a_shell(tmp_path, " && ".join(" ".join(each) for each in found["build"]))
    assert (tmp_path / "build-pc/yolo_demo").exists(), done


DETECTOR = """
import cv2
from rknnlite.api import RKNNLite

class Runner:
    def __init__(self, model_path):
        self.npu = RKNNLite()
        self.npu.load_rknn(model_path)
        self.npu.init_runtime()

    def run(self, img):
        return self.npu.inference([img[None]])

class Detector:
    def __init__(self, model_path, core_id, threshold=0.3):
        self.runner = Runner(model_path)

    def prepare(self, img):
        return cv2.cvtColor(cv2.resize(img, (96, 64)), cv2.COLOR_BGR2RGB)

    def find(self, img):
        return self.runner.run(self.prepare(img))
"""


def test_with_no_script_to_start_the_method_that_prepares_and_infers_is_checked(tmp_path):
    write(tmp_path, {"detector.py": DETECTOR, "pre.yaml": SPEC})
    (found,) = json.loads(command(tmp_path, "scan", "--json").stdout)["checks"]
    assert found["args"][3] == 'detector.py:Detector(model_path="model.rknn", core_id=0).find'
    assert json.loads(command(tmp_path, *found["args"], "--json").stdout)["verdict"] == "match"

    script = "import cv2, detector\ndetector.Detector('m.rknn', 0).find(cv2.imread('a.jpg'))"
    checks = scanned(tmp_path, {"main.py": script}).checks
    assert [option(each) for each in checks] == ["python main.py", found["args"][3]]
    assert worth_saving(checks) == [checks[0]]


POOLED = """
import cv2
def work(rknn_lite, IMG):
    return rknn_lite.inference([cv2.cvtColor(cv2.resize(IMG, (96, 64)), cv2.COLOR_BGR2RGB)[None]])
"""
LOADED_LATER = DETECTOR.replace(
    "def __init__(self, model_path, core_id, threshold=0.3):\n        self.runner = Runner(model_path)",
    "def load(self, model_path):\n        self.runner = RKNNLite()\n"
    "        self.runner.load_rknn(model_path); self.runner.init_runtime()",
)


def test_a_function_that_is_handed_the_runtime_is_called_by_a_few_lines(tmp_path):
    main = "import rknnlite.api, cv2, func\nopen('gone.json')\nfunc.work(npu, cv2.imread('a.jpg'))"
    first, _ = scanned(tmp_path, {"func.py": POOLED, "main.py": main, "pre.yaml": SPEC}).checks
    assert json.loads(command(tmp_path, *first.args, "--json").stdout)["verdict"] == "match"

    # Only its callers know the channel order now, so nothing is proposed in their place.
    write(tmp_path, {"func.py": POOLED.replace("COLOR_BGR2RGB", "CODE")})
    assert "--deploy file.py:detect" in command(tmp_path, "scan").stdout


def test_a_model_that_a_second_method_loads_is_loaded_first(tmp_path):
    (check,) = scanned(tmp_path, {"detector.py": LOADED_LATER}).checks
    assert shlex.split(option(check))[2].endswith(
        'it = it.Detector(); it.load(model_path="model.rknn"); it.find(img=cv2.imread("image.jpg"))'
    )
