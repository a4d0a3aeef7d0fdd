"""A machine that runs out of something gets a message that says so, and exit code 2."""

import resource
import shlex
import subprocess
import sys

import pytest

from preproc_guard.spec.loading import preset_text


def ended(words, limit=None):
    return subprocess.run(
        f"exec {shlex.quote(sys.executable)} -m preproc_guard {words}",
        shell=True,
        capture_output=True,
        text=True,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1],) * 2)),
    )


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_an_output_that_cannot_be_written(redirection):
    done = ended(f"specs {redirection}")
    assert (done.returncode, done.stderr.startswith("error: Cannot write to standard output")) == (2, True)


@pytest.mark.parametrize("redirection", ["2> /dev/full", "2>&-"])
def test_bad_input_is_not_taken_for_a_mismatch(redirection):
    assert ended(f"check nothing {redirection}").returncode == 2
    assert ended(f"check --no-such-flag {redirection}").returncode == 2


def test_no_room_for_temporary_files():
    done = ended("check vit", (resource.RLIMIT_FSIZE, 100))
    assert (done.returncode, "no room for temporary files" in done.stderr) == (2, True), done.stderr


def test_not_enough_memory(tmp_path):
    (tmp_path / "huge.yaml").write_text(preset_text("yolov8").replace("640", "8192"))
    done = ended(f"check {tmp_path / 'huge.yaml'}", (resource.RLIMIT_AS, 2 << 30))
    assert (done.returncode, "not enough memory" in done.stderr) == (2, True), done.stderr
