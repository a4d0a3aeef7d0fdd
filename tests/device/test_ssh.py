"""`device verify --ssh` against a real sshd on loopback, with its own keys and config.

They are marked as extras even where they need none, so that CI runs them once.
"""

import getpass
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from preproc_guard.targets.rknn.model_file import read_rknn_file
from tests.device_helpers import (
    ARM_PYTHON,
    SPEC,
    Board,
    bundle,
    device,
    errors,
    has_ended,
    needs_arm,
    parsed,
    process_status,
    refusal,
    spec_with,
    start_device,
    wait_until,
)

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = [pytest.mark.extras, pytest.mark.skipif(not SSHD, reason="needs OpenSSH's server")]


@dataclass
class Server:
    folder: Path
    pid: int

    def verify(self, deploy, *flags, spec=SPEC, config="config"):
        reach = ["--ssh", f"{getpass.getuser()}@board", "--ssh-config", self.folder / config]
        return ["verify", spec, "--deploy", deploy, *reach, "--json", *flags]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for config, key in (("config", "host"), ("config-of-another-host", "stranger")):
        (folder / f"{key}.known").write_text(f"[127.0.0.1]:{port} {(folder / f'{key}.pub').read_text()}")
        (folder / config).write_text(
            f"Host board\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
            f"IdentityAgent none\nBatchMode yes\nUserKnownHostsFile {folder}/{key}.known\n"
            "GlobalKnownHostsFile /dev/null\nRequestTTY force\n"
        )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        f"PidFile none\nStrictModes no\nUsePAM no\nAuthenticationMethods publickey\nSetEnv HOME={folder}\n"
        # Boards' login scripts like to print.
        'ForceCommand echo Welcome; eval "exec $SSH_ORIGINAL_COMMAND"\n'
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root, sshd confines itself to this folder.
    log = folder / "log"
    with subprocess.Popen([SSHD, "-D", "-f", folder / "sshd_config", "-E", log]) as sshd:
        try:
            wait_until(lambda: sshd.poll() is not None or (log.exists() and "listening" in log.read_text()))
            assert sshd.poll() is None, log.read_text()
            yield Server(folder, sshd.pid)
        finally:
            sshd.terminate()


@needs_arm
def test_a_correct_pipeline_passes_despite_the_rounding_of_arm(server, tmp_path):
    # OpenCV 4.11 on ARM departs most from x86 on one channel.
    spec = spec_with(tmp_path, "color: rgb", "color: gray")
    spec.write_text(spec.read_text().replace(", 116.28, 103.53", "").replace(", 57.12, 57.375", ""))
    board = Board(tmp_path, ARM_PYTHON)
    result = device(*server.verify("prepare.py:grey", *board.flags, spec=spec))
    report = parsed(result)
    assert (report["verdict"], errors(report)) == ("match", [])
    assert report["probes"]["sad"]["probes"]["total"]["max"] > 0.9
    assert "emulated aarch64" in report["checked"][0] and "cv2 4.11" in report["checked"][0]
    assert any(line.startswith("NPU normalisation") for line in report["checked"])
    assert "on device" not in result.stdout
    assert board.is_clean


@needs_arm
def test_a_faulty_script_on_arm_is_named(server, tmp_path):
    board = Board(tmp_path, ARM_PYTHON)
    # Any real model file will do for the script to load, and a tap with no constants is a faulty one.
    other = bundle(tmp_path / "b", "a.py:b", "--std-values", 1, spec=spec_with(tmp_path, "rk3588", "rk3576"))
    model = read_rknn_file(shutil.copy(other / "models/tap.rknn", board.app / "model.rknn"))
    assert (model.platform, set(model.inputs[0].mean), set(model.inputs[0].std)) == ("rk3576", {0}, {1})
    report = parsed(device(*server.verify("python3 infer.py", *board.flags)))
    assert errors(report) == ["channel-order.swapped", "normalization.missing"]
    assert report["sides"]["deploy"]["npu"]["source"] == "model.rknn"
    places = {each["code"]: each["location"] for each in report["findings"]}
    assert places["channel-order.swapped"] == "infer.py:10"
    assert any("the tap model has those of the spec" in gap for gap in report["not_checked"])
    assert board.is_clean


@needs_arm
def test_the_real_rknnlite_without_an_npu_is_a_clear_error(server, tmp_path):
    board = Board(tmp_path, ARM_PYTHON, npu=None)
    message = refusal(device(*server.verify("prepare.py:correct", *board.flags)))
    assert "No NPU answered" in message and "no Rockchip SoC" in message and "--host-only" in message
    assert board.is_clean


def test_kept_results_give_the_same_report(server, tmp_path):
    board, kept = Board(tmp_path), tmp_path / "kept"
    report = parsed(device(*server.verify("prepare.py:faulty", *board.flags, "--host-only", "--keep", kept)))
    assert [code.partition(".")[0] for code in errors(report)] == ["channel-order", "interpolation"]
    assert parsed(device("report", kept, "--json")) == report


@pytest.mark.parametrize(
    ("deploy", "flags", "words"),
    [
        ("prepare.py:broken", [], "ValueError: no camera (prepare.py:"),
        ("prepare.py:quits", [], "exited with code 0"),
        ("prepare.py:kills_the_runner", [], "left no results"),
        ("prepare.py:correct", ["--python", "no-such-python"], "--python names"),
        ("prepare.py:correct", ["--workdir", "~/absent"], "absent"),
    ],
)
def test_a_failure_on_the_board_is_told_and_cleared_away(server, tmp_path, deploy, flags, words):
    board = Board(tmp_path)
    assert words in refusal(device(*server.verify(deploy, *board.flags, "--host-only", *flags)))
    assert board.is_clean


def test_a_changed_host_key_stops_it(server, tmp_path):
    board = Board(tmp_path)
    words = server.verify("prepare.py:hangs", *board.flags, "--host-only", config="config-of-another-host")
    assert "Host key verification failed" in refusal(device(*words))
    assert board.is_clean


@pytest.mark.parametrize(
    "destination", ["-V", "-oBatchMode=yes", "me@-V", "a b", "me@board;id", "`id`@b", ""]
)
def test_a_destination_is_never_an_option_or_a_command(destination, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))  # Should one get through, it finds no ssh.
    assert "--ssh takes" in refusal(device("verify", SPEC, "--deploy", "a.py:b", f"--ssh={destination}"))


@pytest.mark.parametrize("event", ["ctrl-c", "lost connection"])
def test_the_board_is_left_clean_after(event, server, tmp_path):
    board = Board(tmp_path)
    with start_device(*server.verify("prepare.py:hangs", *board.flags, "--host-only")) as command:
        try:
            function, runner = board.hanging_processes()
            agent = process_status(runner)[1]
            assert not board.is_clean
            if event == "ctrl-c":
                command.send_signal(signal.SIGINT)
            else:
                end_session(agent, server.pid)
            printed, message = command.communicate(timeout=60)
        finally:
            command.kill()
    assert (command.returncode, printed) == (130 if event == "ctrl-c" else 2, "")
    assert event == "ctrl-c" or "was lost" in message
    wait_until(lambda: board.is_clean and all(map(has_ended, (function, runner, agent))))


def end_session(agent, sshd):
    between = [process_status(agent)[1]]
    while between[-1] not in (sshd, 0):
        between.append(process_status(between[-1])[1])
    assert between.pop() == sshd
    for pid in between:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
