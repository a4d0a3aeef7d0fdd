"""A script that cannot work gets a clear error, changes nothing, and leaves no process behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from preproc_guard.errors import SideError
from preproc_guard.worker.launch import events_in
from tests.script_helpers import PYTHON, make_project, noted, run, write

LEAVES_A_DAEMON = """
    import subprocess, time
    image = cv2.imread("x.jpg")
    daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open(os.environ["NOTES"] + "/pids", "a") as file:
        print(os.getpid(), os.getppid(), daemon.pid, file=file)
    print("waiting for the sensor")
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    return make_project(tmp_path, monkeypatch)


def survivors():
    return [pid for pid in noted("pids").read_text().split() if is_running(pid)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import missing", "crashed with ModuleNotFoundError(.|\n)*line 3"),
        ("print('no labels'); sys.exit(4)", "exit code 4(.|\n)*no labels"),
        ("os.kill(os.getpid(), 11)", "Segmentation fault"),
        ("input()", "EOFError"),
        ("cv2.imread('x.jpg').nothing", "AttributeError"),
        ("load().inference([np.ones((1, 32, 48, 3))])", "read no image"),
        ("cv2.imread('x.jpg'); print('done')", "no inference(.|\n)*done"),
        ("cv2.imread('x.jpg'); load().inference([np.arange(900.).reshape(30, 30)])", "no inference"),
        ("camera = cv2.VideoCapture(0)\nwhile True: camera.read()", "stopped after 2000 frames"),
    ],
)
def test_the_error_gives_the_reason_and_the_end_of_the_output(source, message):
    with pytest.raises(SideError, match=message):
        run(write(source))


def test_bad_commands(monkeypatch):
    for command, message in (
        ("nothing.py", "no script nothing.py"),
        ("venv/bin/python folder.py", "Cannot find the interpreter"),
        (f"{PYTHON} nothing.py", "can't open file"),
        ("sudo python folder.py", "Leave out sudo"),
    ):
        with pytest.raises(SideError, match=message):
            run(command, python="")
    monkeypatch.setenv("PREPROC_GUARD_TIMEOUT", "soon")
    with pytest.raises(SideError, match="positive number of seconds"):
        run("folder.py")


def test_a_crashed_thread_is_noticed_while_the_script_waits_for_it():
    script = write("""
        import threading
        threading.Thread(target=lambda: cv2.imread("x.jpg").nothing).start()
        threading.Event().wait()
    """)
    with pytest.raises(SideError, match="crashed with AttributeError"):
        run(script)


def test_a_hang_times_out_and_leaves_nothing(monkeypatch):
    monkeypatch.setenv("PREPROC_GUARD_TIMEOUT", "3")
    with pytest.raises(SideError, match=r"still running after 3 s(.|\n)*waiting for the sensor"):
        run(write(LEAVES_A_DAEMON + "    time.sleep(600)"))
    assert not survivors()


def test_success_leaves_nothing():
    run(write(LEAVES_A_DAEMON + "    load().inference([prepare(image)])"))
    assert not survivors()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_check_ends_the_script(how, tmp_path):
    script = write(LEAVES_A_DAEMON + "    time.sleep(600)")
    command = [sys.executable, "-m", "preproc_guard", "check", "yolov8", "--deploy", f"{PYTHON} {script}"]
    with subprocess.Popen(
        command,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as check:
        try:
            wait_until(lambda: noted("pids").exists() and noted("pids").read_text())
        finally:
            check.send_signal(how)
    wait_until(lambda: not survivors())


def test_nothing_is_installed():
    # Stand-ins for the installers, which leave a mark if they run.
    for name in ("pip3", "apt-get", "uv"):
        Path(name).write_text("#!/bin/sh\ntouch $NOTES/installed\n")
        Path(name).chmod(0o755)
    write("note('installed')", "pip.py")
    script = write("""
        import subprocess
        assert os.system("./pip3 install absent") == 0
        subprocess.check_call([sys.executable, "-m", "pip", "-q", "install", "absent"])
        subprocess.check_call("cd . && ./apt-get -y install absent", shell=True)
        subprocess.check_call(["./uv", "pip", "install", "absent"])
        import absent
    """)
    with pytest.raises(SideError, match=r"not allowed to run: \./pip3 install absent"):
        run(script)
    assert not noted("installed").exists()


def test_model_files_outlast_a_script_that_clears_its_output_folder():
    Path("out").mkdir()
    Path("out/old.rknn").write_text("old")
    script = write("""
        import shutil
        shutil.rmtree("out")
        os.makedirs("out")
        shutil.copy("list.txt", "out/old.rknn")
        load().inference([prepare(cv2.imread("x.jpg"))])
    """)
    run(script)
    assert Path("out/old.rknn").read_text() == "old"


def test_half_an_event_from_a_killed_thread_is_passed_over():
    assert events_in(b'\n{"kind":"read","caller":["/a\n{"kind":"ended"}\n'.splitlines()) == [
        {"kind": "ended"}
    ]
