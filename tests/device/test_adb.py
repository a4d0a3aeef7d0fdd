"""`device verify --adb`, against a stand-in for adb. Marked as extras so that CI runs them once."""

import os
import signal

import pytest

from tests.device_helpers import BOARD, SPEC, Board, device, has_ended, parsed, refusal, start_device

pytestmark = pytest.mark.extras


@pytest.fixture
def board(tmp_path, monkeypatch):
    board = Board(tmp_path)
    monkeypatch.setenv("PATH", f"{BOARD}:{os.environ['PATH']}")
    monkeypatch.setenv("ADB_BOARD", str(board.home))
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    return board


def verify(board, deploy, *flags):
    return ["verify", SPEC, "--deploy", deploy, "--host-only", "--json", *board.flags, *flags]


def test_the_only_device_needs_no_serial(board):
    from_home = ["--python", "~/py thon", "--workdir", "~/my app", "--scratch", "scratch"]
    assert parsed(device(*verify(board, "prepare.py:correct", "--adb", *from_home)))["verdict"] == "match"
    assert board.is_clean


@pytest.mark.parametrize(
    ("deploy", "flags", "fault", "words"),
    [
        ("prepare.py:broken", ["--adb", "board1"], "", "On board1: The deploy side"),
        ("prepare.py:correct", ["--adb", "board2"], "", "device 'board2' not found"),
        ("prepare.py:correct", ["--adb"], "dropped", "connection to the adb device was lost"),
        ("prepare.py:correct", ["--adb"], "short-pull", "not a whole results file"),
        ("prepare.py:quits", ["--adb"], "", "exited with code 0"),
        ("prepare.py:kills_the_runner", ["--adb"], "", "left no results"),
        ("prepare.py:correct", ["--adb=-d"], "", "--adb takes a serial"),
        ("prepare.py:correct", [], "", "either --ssh"),
    ],
)
def test_a_failure_is_never_a_pass(board, monkeypatch, deploy, flags, fault, words):
    monkeypatch.setenv("ADB_FAULT", fault)
    assert words in refusal(device(*verify(board, deploy, *flags)))
    assert board.is_clean


def test_ctrl_c_stops_the_runner_and_cleans_up(board):
    with start_device(*verify(board, "prepare.py:hangs", "--adb")) as command:
        try:
            processes = board.hanging_processes()
            command.send_signal(signal.SIGINT)
            assert command.wait(60) == 130
        finally:
            command.kill()
    assert board.is_clean and all(map(has_ended, processes))
