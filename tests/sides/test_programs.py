"""Programs as sides, the example in C, and the probes that are written for them."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from preproc_guard.errors import SideError
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.sides.resolve import open_side
from tests import ROOT

EXAMPLE = ROOT / "examples" / "c_program" / "letterbox.c"
NPU = {"mean_values": [0, 0, 0], "std_values": [255, 255, 255]}
MENDS = {
    "pixel[0] = pixel[2];": "",
    "pixel[2] = red;": "(void)red;",
    "    letterbox(image, input);": "__builtin_memset(input, 114, sizeof input); letterbox(image, input);",
    "(float)x * image.width / width": "(x + 0.5f) * image.width / width - 0.5f",
    "(float)y * image.height / height": "(y + 0.5f) * image.height / height - 0.5f",
    "    int left = (int)x,": "if (x < 0) { x = 0; } if (y < 0) { y = 0; } int left = (int)x,",
}


def build(source, folder):
    (folder / "app.c").write_text(source)
    subprocess.run(
        ["cc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", "my app", "app.c"], cwd=folder, check=True
    )
    return shlex.quote(str(folder / "my app")) + " {ppm} {output}"


def errors(report):
    return sorted(finding.family for finding in report.findings if finding.severity == "error")


@pytest.fixture
def scene(tmp_path):
    return Probe("scene", SourceSize(101, 59), tmp_path)


def test_the_example_is_diagnosed_untouched(tmp_path):
    report = preproc_guard.check("yolov8", deploy=build(EXAMPLE.read_text(), tmp_path), **NPU)
    assert errors(report) == ["channel-order", "interpolation", "padding"]


def test_the_mended_example_matches(tmp_path, photo_folder):
    source = EXAMPLE.read_text()
    for fault, mend in MENDS.items():
        assert fault in source
        source = source.replace(fault, mend)
    report = preproc_guard.check("yolov8", deploy=build(source, tmp_path), images=photo_folder, **NPU)
    assert (report.verdict, errors(report)) == ("match", [])


@pytest.mark.parametrize("name", ["image", "ppm", "bmp", "rgb", "bgr"])
def test_each_placeholder_holds_the_image(scene, name):
    (output,) = open_side(f"cp {{{name}}} {{output}}", "deploy").run([scene])
    expected = cv2.imread(str(scene.path()))
    np.testing.assert_array_equal(output.array[0], expected if name == "bgr" else expected[:, :, ::-1])


def test_a_python_command_with_placeholders_is_a_program(tmp_path, scene):
    script = tmp_path / "dump.py"
    script.write_text(
        "import sys, numpy as np\n"
        "source, size, output = sys.argv[1:]\n"
        "width, height = map(int, size.split('x'))\n"
        "np.save(output.removeprefix('--out='), np.fromfile(source, np.uint8).reshape(1, height, width, 3))\n"
    )
    side = open_side(
        shlex.join([sys.executable, str(script)]) + " {rgb} {width}x{height} --out={output}", "train"
    )
    assert side.info.form == "program"
    np.testing.assert_array_equal(side.run([scene])[0].array[0], Image.open(scene.path()))


def test_file_names_stay_text(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    path = Path("-a $(touch ran); {output} '.png")
    Image.fromarray(photo).save(path)
    for command in ("cp {image} {output}", "sh -c 'cat {image} > {output}'"):
        (output,) = open_side(command, "deploy").run([Photo(path)])
        np.testing.assert_array_equal(output.array[0], photo)
    assert list(Path().iterdir()) == [path]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("seq 100000; echo no model >&2; exit 3", r"(?s)exited with code 3.*100000\nno model"),
        ("kill -SEGV $$", "signal 11"),
        ("true", "wrote nothing"),
        ('truncate -s 1G "$1"', "larger than the limit"),
    ],
)
def test_a_failing_program_says_how(script, message):
    with pytest.raises(SideError, match=message) as caught:
        preproc_guard.check("imagenet", deploy=shlex.join(["sh", "-c", script, "{image}", "{output}"]))
    assert len(str(caught.value)) < 1000


def is_gone(pid):
    for _ in range(500):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


def test_no_process_is_left(tmp_path, scene, monkeypatch):
    start = f"sleep 600 & echo $! > {tmp_path}/pid; echo started"
    (output,) = open_side(f"sh -c '{start}; cp {{image}} {{output}}'", "deploy").run([scene])
    assert output.array.shape == (1, 59, 101, 3)
    assert is_gone(int((tmp_path / "pid").read_text()))

    monkeypatch.setenv("PREPROC_GUARD_TIMEOUT", "1.5")
    with pytest.raises(SideError, match=r"(?s)ran for 1.5 s.*started"):
        open_side(f"sh -c '{start}; wait' {{image}} {{output}}", "deploy").run([scene])
    assert is_gone(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("./absent {image} {output}", "no program ./absent"),
        ("./text {image} {output}", "not executable"),
        ("board {image} {output}", r"Write \./board"),
        ("./board {image} {output}", "not a program for this machine"),
        ("./board", "with its arguments"),
        ("./board {image}", r"needs .*\{output\}"),
        ("./board {output}", "needs the image"),
        ("./board {image} > {output}", "without a shell"),
        ("A=1 ./board {image} {output}", "env A=1"),
        ("./board '{image} {output}", "no closing quotation"),
    ],
)
def test_a_wrong_command_says_what_to_write(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    Path("text").touch()
    Path("board").write_bytes(bytes(64))
    Path("board").chmod(0o755)
    with pytest.raises(SideError, match=message):
        preproc_guard.check("imagenet", deploy=command)


def write_probes(*arguments):
    return CliRunner().invoke(app, ["probes", *map(os.fspath, arguments)])


def test_the_stored_probes_are_those_that_a_check_feeds():
    """To renew them: preproc-guard probes probes --force."""
    stored, fed = {path.name: path for path in (ROOT / "probes").iterdir()}, set()

    def side(path):
        name, image = Path(path).name, cv2.imread(path)
        if name in stored:
            assert cv2.absdiff(image, cv2.imread(str(stored[name]))).max() <= (3 if "exif" in name else 0)
            fed.add(name)
        # Grey, so that no patterns can share a probe.
        return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (128, 96))[None, ..., None]

    preproc_guard.check(train=side, deploy=side, train_takes="path", deploy_takes="path")
    assert fed == set(stored)
    assert sum(path.stat().st_size for path in stored.values()) < 2_000_000


def test_probes_replace_other_content_only_when_forced(tmp_path):
    red = tmp_path / "red-333x500.png"
    red.write_text("mine")
    assert write_probes(tmp_path).exit_code == 2
    assert (list(tmp_path.iterdir()), red.read_text()) == ([red], "mine")
    assert write_probes(tmp_path, "--force").exit_code == 0
    assert Image.open(red).getcolors() == [(333 * 500, (255, 0, 0))]
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(
        p.name for p in (ROOT / "probes").iterdir()
    )
    assert write_probes(tmp_path).exit_code == 0


def test_probes_at_a_cameras_size_and_without_a_header(tmp_path):
    assert write_probes(tmp_path, "--format", "bgr", "--source-size", "64x48").exit_code == 0
    assert (tmp_path / "red-64x48.bgr").read_bytes() == bytes([0, 0, 255]) * 64 * 48
