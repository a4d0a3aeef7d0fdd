"""`preproc-guard demo`."""

import re
import shlex
import subprocess
import sys

COMMAND = [sys.executable, "-m", "preproc_guard"]


def run(folder, *arguments):
    return subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True)


def test_the_demo_finds_four_faults_and_its_commands_can_be_run_again(tmp_path):
    result = run(tmp_path, "demo", "my demo")
    assert result.returncode == 0, result.stdout + result.stderr
    before, after = result.stdout.split("2. Fix it")
    families = re.findall(r"^error\[([a-z-]+)", before, re.MULTILINE)
    assert sorted(families) == ["channel-order", "interpolation", "layout", "normalization"]
    assert "+rknn.config(mean_values=[[123.675" in after
    assert "match: no findings" in after.partition("Check again")[2]
    commands = re.findall(r"^\$ preproc-guard (.*)", result.stdout, re.MULTILINE)
    assert [run(tmp_path / "my demo", *shlex.split(each)).returncode for each in commands] == [0, 0, 0]


def test_the_demo_leaves_a_used_folder_alone(tmp_path):
    (tmp_path / "deploy.py").write_text("mine")
    result = run(tmp_path, "demo", ".")
    assert (result.returncode, [each.name for each in tmp_path.iterdir()]) == (2, ["deploy.py"])
    assert (tmp_path / "deploy.py").read_text() == "mine"
