"""A wait of over two seconds says what it is for."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

SLOW = """
import time, cv2
time.sleep(3)
def prepare(path):
    return cv2.resize(cv2.imread(path), (224, 224))[None]
"""
COMMAND = [sys.executable, "-m", "preproc_guard", "check", "vit", "--deploy", "slow.py:prepare", "--json"]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PREPROC_GUARD_PROGRESS")
    monkeypatch.setenv("TERM", "xterm")
    (tmp_path / "slow.py").write_text(SLOW)


def test_a_log_gets_plain_lines():
    result = subprocess.run(COMMAND, capture_output=True, text=True)
    assert json.loads(result.stdout)["verdict"] == "mismatch"
    assert re.fullmatch(r"(\[\d+ s\] [ -~]+\n)+", result.stderr)
    assert "Loading the deploy side" in result.stderr


def test_a_terminal_gets_one_line_that_is_cleared():
    screen, terminal = pty.openpty()
    with subprocess.Popen(COMMAND, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        drawn = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                drawn += chunk
        os.close(screen)
        assert json.load(process.stdout)["verdict"] == "mismatch"
    assert b"Loading the deploy side" in drawn
    assert b"\n" not in drawn
    assert drawn.endswith(b"\r\x1b[K")
