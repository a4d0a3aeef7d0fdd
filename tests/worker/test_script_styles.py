"""Scripts in many styles get the probes, and give back what they hand to the model."""

import ast
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import preproc_guard
from preproc_guard import worker as harness
from preproc_guard.errors import SideError
from preproc_guard.probes.photos import Photo
from preproc_guard.sides.base import Failure
from preproc_guard.sides.script.command import is_script
from preproc_guard.worker.inside.rknn_api import RKNNLite
from tests import ROOT
from tests.script_helpers import PYTHON, make_project, noted, opened, probe, run, stretched, write

EXAMPLE = ROOT / "examples" / "rknnlite_script"
CAMERAS = ("camera_loop.py", "reader_thread.py", "thread_pool.py", "process_queue.py")
STARTED_ONCE = (
    *CAMERAS,
    "folder.py --folder images",
    "wrapper_class.py",
    "process_pool.py fork",
    "process_pool.py spawn",
    "board_check.py",
    "unrelated_calls.py",
    "real_file_first.py",
    "batch.py",
    "through_a_file.py",
    "pillow.py",
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    return make_project(tmp_path, monkeypatch)


def assert_answers_probes(arguments, **options):
    before = {path: path.read_bytes() for path in (Path("m.rknn"), Path("images/a.png"))}
    stimuli = [probe(), probe("grey0"), probe("wave", 333, 500)]
    outputs, info = run(arguments, *stimuli, **options)
    for stimulus, output in zip(stimuli, outputs, strict=True):
        np.testing.assert_array_equal(output.array[0], stretched(stimulus))
    assert not noted("results").exists()
    assert {path: path.read_bytes() for path in before} == before
    return info


@pytest.mark.parametrize("arguments", STARTED_ONCE)
def test_a_script_starts_once_and_stops_at_its_inference(arguments):
    info = assert_answers_probes(arguments)
    assert noted("starts").read_text() == "."
    assert info.reads_files == (arguments not in CAMERAS)
    file, line = info.location.split(":")
    assert ".inference(" in Path(file).read_text().splitlines()[int(line) - 1]


def test_a_script_that_cannot_be_forked_starts_afresh():
    assert_answers_probes("busy_from_the_start.py")
    assert len(noted("starts").read_text()) > 3


def test_a_script_that_only_fails_as_a_fork_starts_afresh():
    script = write("""
        started_as = os.getpid()
        image = cv2.imread("x.jpg")
        assert os.getpid() == started_as
        load().inference([prepare(image)])
    """)
    assert_answers_probes(script)


def test_convert_and_infer_in_one_file():
    with opened("convert_and_infer.py") as side:
        (output,) = side.run([probe()])
        conversion = side.info.conversion
        (sample,) = conversion.calibration
        np.testing.assert_array_equal(cv2.imread(str(sample)), np.full((32, 48, 3), 77))
    np.testing.assert_array_equal(output.array[0], stretched(probe()))
    assert (side.info.npu.mean, side.info.npu.std) == ((1, 2, 3), (4, 5, 6))
    assert (conversion.quantized, conversion.platform) == (True, "rk3588")
    assert Path("m.rknn").read_bytes() == b"the user's model"
    assert not Path("copy.rknn").exists()
    assert not noted("results").exists()


def test_python_38_runs_scripts_and_a_copy_of_the_harness(python38):
    for arguments in ("board_check.py", "reader_thread.py", "process_pool.py fork", "convert_and_infer.py"):
        assert_answers_probes(arguments, python=shlex.quote(str(python38)))
    shutil.copytree(Path(harness.__file__).parent, "copied")
    driver = write(f"""
        from copied.script_runs import ScriptRunner
        from copied.scripts import ScriptWorker
        runner = ScriptRunner([sys.executable, "folder.py"], os.environ, 60)
        worker = ScriptWorker(runner)
        worker.discover(64, 48)
        np.save("recorded.npy", runner.run({str(probe().path())!r}, **worker.found.rules).call.inputs[0])
        worker.close()
    """, preamble="import os, sys, numpy as np")  # fmt: skip
    subprocess.run([python38, driver], check=True)
    np.testing.assert_array_equal(np.load("recorded.npy")[0], stretched(probe()))


@pytest.mark.parametrize(
    "reading",
    [
        "cv2.imread(path)",
        "cv2.imread(filename=path, flags=cv2.IMREAD_GRAYSCALE)",
        "cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2 | cv2.IMREAD_IGNORE_ORIENTATION)",
        "np.array(Image.open(path).convert('L'))",
        "np.array(ImageOps.exif_transpose(Image.open(path)))",
    ],
)
def test_flags_modes_and_exif_act_as_on_the_scripts_own_file(reading):
    tagged = probe("exif")
    script = write(f"from PIL import Image, ImageOps\npath = 'own.jpg'\nload().inference([{reading}])")
    (output,), _ = run(script, tagged)
    names = {"cv2": cv2, "np": np, "Image": Image, "ImageOps": ImageOps, "path": str(tagged.path())}
    np.testing.assert_array_equal(output.array, eval(reading, names))


def test_a_camera_gets_a_photos_pixels():
    photos = [Photo(probe("exif").path(), turned) for turned in (False, True)]
    outputs, _ = run("camera_loop.py", *photos)
    for photo, output in zip(photos, outputs, strict=True):
        np.testing.assert_array_equal(output.array[0], stretched(photo))


def test_each_fork_draws_its_own_random_numbers():
    script = write("""
        np.random.seed(0)
        generator = np.random.default_rng(0)
        image = prepare(cv2.imread("x.jpg")).astype(np.float32)
        load().inference([image + [np.random.rand(), generator.random(), 0]])
    """)
    (first, second), _ = run(script, probe(), probe())
    assert (first.array != second.array).all(axis=(0, 1, 2)).tolist() == [True, True, False]


def test_declarations_are_recorded_for_the_chosen_input():
    script = write("""
        image = prepare(cv2.imread("x.jpg"))
        load().inference([np.ones((1, 4)), image, image.transpose(0, 3, 1, 2)],
                         data_format=["nhwc", None, "NCHW"], inputs_pass_through=[0, 0, 1])
    """)
    (first,), info = run(script)
    assert (first.data_format, first.pass_through, first.accepted_axes) == ("nhwc", False, (4,))
    assert "The other inputs of m.rknn: 0, 2. Pick one with --input." in [
        gap.text for gap in info.not_checked
    ]
    assert info.npu is None
    assert any("mean and std in m.rknn" in line for line in [gap.text for gap in info.not_checked])
    (second,), _ = run(script, input_name="2")
    assert (second.data_format, second.pass_through, second.array.shape) == ("nchw", True, (1, 3, 32, 48))
    with pytest.raises(SideError, match="does not depend on the image"):
        run(script, input_name="0")


def test_model_picks_one_of_several():
    script = write("""
        first, second = load("ocr_det.rknn"), load("ocr_rec.rknn")
        image = prepare(cv2.imread("x.jpg"))
        first.inference([image])
        second.inference([image[:, :16]])
    """)
    for name, height, other in (
        (None, 32, "ocr_rec"),
        ("ocr_rec.rknn", 16, "ocr_det"),
        ("rec", 16, "ocr_det"),
    ):
        (output,), info = run(script, model=name)
        assert output.array.shape[1] == height
        assert f"The script's other models: {other}.rknn. Pick one with --model." in [
            gap.text for gap in info.not_checked
        ]
    with pytest.raises(SideError, match=r"no model called cls\. It loads ocr_det\.rknn, ocr_rec\.rknn"):
        run(script, model="cls")
    (output,), _ = run("folder.py", role="train", model="cls", input_name="images")
    np.testing.assert_array_equal(output.array[0], stretched(probe()))


@pytest.mark.parametrize("condition", ["image.shape[1] > 200", "image.shape[:2] == (30, 50)"])
def test_a_size_that_the_script_refuses_is_a_failure(condition):
    script = write(f"""
        image = cv2.imread("images/a.png")
        assert {condition}, "wrong size"
        load().inference([prepare(image)])
    """)
    good = probe(width=333) if ">" in condition else probe(width=50, height=30)
    (refused, output), _ = run(script, probe(), good)
    assert refused == Failure("it crashed with AssertionError: wrong size before its inference")
    np.testing.assert_array_equal(output.array[0], stretched(good))


@pytest.mark.parametrize(
    "command",
    [
        f"{PYTHON} -u -X utf8 -m folder",
        f"{PYTHON} -BE folder.py",
        f"env -u HOME PYTHONPATH=elsewhere {PYTHON} folder.py",
        f"nice -n 1 {PYTHON} folder.py",
        "folder.py",
        "./tool",
    ],
)
def test_ways_to_write_the_command(command):
    Path("tool").write_text(f"#!{sys.executable} -E\n" + Path("folder.py").read_text())
    Path("tool").chmod(0o755)
    assert is_script(shlex.split(command))
    (output,), _ = run(command, python="")
    np.testing.assert_array_equal(output.array[0], stretched(probe()))


def test_which_commands_are_scripts():
    for command in ("python3.8 a.py", "/opt/conda/envs/rk/bin/python -m a", "conda run -n rk python a.py"):
        assert is_script(command.split())
    for command in ("", "env A=B", "./app a.py", "bash run.sh", "python-config", "./list.txt"):
        assert not is_script(command.split())


def test_the_example_is_diagnosed_untouched_and_matches_once_fixed():
    def check(script):
        convert = f"{PYTHON} {shlex.quote(str(EXAMPLE / 'convert.py'))}"
        return preproc_guard.check("yolov8", deploy=f"{PYTHON} {shlex.quote(str(script))}", convert=convert)

    findings = check(EXAMPLE / "infer.py").findings
    assert sorted(each.code.split(".")[0] for each in findings) == ["channel-order", "padding"]
    assert all("infer.py:" in each.location for each in findings)
    fixed = (EXAMPLE / "infer.py").read_text().replace("zeros((SIZE, SIZE, 3),", "full((SIZE, SIZE, 3), 114,")
    fixed = fixed.replace("letterbox(image)[", "letterbox(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))[")
    report = check(write(fixed, preamble=""))
    assert (report.verdict, report.findings) == ("match", ())
    assert not Path("outputs.npz").exists()


def test_rknnlite_has_the_real_signatures(tmp_path):
    """Its wheel is for the board alone, so it is read and not imported."""
    uv = (
        os.environ.get("UV") or shutil.which("uv") or pytest.skip("This needs uv to fetch the board's wheel.")
    )
    board = ["--python-version", "3.11", "--python-platform", "aarch64-manylinux_2_28"]
    install = [
        uv,
        "pip",
        "install",
        "-q",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        tmp_path / "lite",
    ]
    subprocess.run([*install, *board, "rknn-toolkit-lite2"], check=True)
    module = ast.parse((tmp_path / "lite/rknnlite/api/rknn_lite.py").read_bytes())
    (real,) = (node for node in module.body if isinstance(node, ast.ClassDef))
    constants = {n.targets[0].id: n.value.value for n in real.body if isinstance(n, ast.Assign)}
    assert constants == {name: getattr(RKNNLite, name) for name in constants}
    methods = [n for n in real.body if isinstance(n, ast.FunctionDef) and not re.match("_[a-z]", n.name)]
    assert "inference" in [method.name for method in methods]
    for method in methods:
        ours = getattr(RKNNLite, method.name)
        assert list(inspect.signature(ours).parameters) == [each.arg for each in method.args.args]
        defaults = [constants[n.id] if isinstance(n, ast.Name) else n.value for n in method.args.defaults]
        assert list(ours.__defaults__ or ()) == defaults


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        ("0", False),
        ("np.random.rand()", True),
        ("np.random.default_rng().random()", True),
        ("__import__('random').random()", True),
        ("os.urandom(1)", True),
    ],
)
def test_a_script_is_repeated_less_only_if_it_draws_no_random_number(draw, expected):
    source = f"image = prepare(cv2.imread('x.jpg'))\n{draw}\nload().inference([image])"
    assert run(write(source), probe(), probe("red"))[1].may_be_random is expected


def test_a_generator_that_is_imported_late_is_seeded_anew_too():
    source = "image = prepare(cv2.imread('x.jpg'))\nload().inference([image + np.random.rand()])"
    outputs, _ = run(write(source), *[probe()] * 4)
    assert len({each.array.tobytes() for each in outputs}) == 4
