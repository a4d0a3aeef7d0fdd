"""Only whole results of the same bundle are judged, and only a device is called one."""

import hashlib
import io
import json
import shutil
import zipfile

import numpy as np
import pytest

from preproc_guard.device.origin import Machine, Npu, RunOrigin
from tests.device_helpers import bundle, device, parsed, refusal, run_bundle


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = bundle(tmp_path_factory.mktemp("results") / "bundle", "prepare.py:correct", "--host-only")
    assert run_bundle(folder).returncode == 0
    return folder


def rewritten(folder, tmp_path, change, *, checksums=True):
    with zipfile.ZipFile(folder / "results.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    record, listed = json.loads(members["results.json"]), members.pop("checksums.json")
    change(record, members)
    members["results.json"] = json.dumps(record, indent=1).encode()
    if checksums:
        listed = json.dumps({name: hashlib.sha256(each).hexdigest() for name, each in members.items()})
    with zipfile.ZipFile(tmp_path / "results.zip", "w") as archive:
        for name, content in {**members, "checksums.json": listed}.items():
            archive.writestr(name, content)
    return device("report", folder, tmp_path / "results.zip", "--json")


def first_array(record):
    return record["answers"][0]["buffers"]["path"]


def pickled():
    file = io.BytesIO()
    np.save(file, np.array([{}], object))
    return file.getvalue()


def test_results_that_are_only_packed_again_still_pass(folder, tmp_path):
    report = parsed(rewritten(folder, tmp_path, lambda record, members: None, checksums=False))
    assert report["verdict"] == "match"
    assert any("--host-only" in gap for gap in report["not_checked"])


@pytest.mark.parametrize(
    ("change", "checksums", "words"),
    [
        (lambda r, m: m.update({first_array(r): m[first_array(r)][:-1] + b"?"}), False, "fails its checksum"),
        (lambda r, m: r["machine"].update(emulated=True), False, "results.json fails its checksum"),
        (lambda r, m: m.pop(first_array(r)), False, "files that it lists"),
        (lambda r, m: m.pop(first_array(r)), True, "lacks some of its arrays"),
        (lambda r, m: r["answers"].pop(), True, "does not answer every image"),
        (lambda r, m: r.pop("machine"), True, "lacks a valid machine"),
        (lambda r, m: r.update(version=2), True, "format version 2"),
        (lambda r, m: m.update({"../outside": b""}), True, "never writes ../outside"),
        (lambda r, m: m.update({first_array(r): pickled()}), True, "Pickled objects are never loaded"),
    ],
)
def test_damaged_results_are_refused(folder, tmp_path, change, checksums, words):
    assert words in refusal(rewritten(folder, tmp_path, change, checksums=checksums))


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_file_that_was_cut_short_is_refused(folder, tmp_path, share):
    content = (folder / "results.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(content[: int(len(content) * share)])
    assert "not a whole results file" in refusal(device("report", folder, tmp_path / "cut.zip"))


def test_results_of_a_twin_bundle_are_refused(folder, tmp_path):
    twin = bundle(tmp_path / "twin", "prepare.py:correct", "--host-only")
    assert "another bundle" in refusal(device("report", twin, folder / "results.zip"))


def test_a_changed_bundle_is_refused_at_both_ends(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    shutil.copy(copy / "probes/red-333x500.png", copy / "probes/blue-333x500.png")
    assert "blue-333x500.png is missing or changed" in refusal(device("report", copy))
    done = run_bundle(copy)
    assert done.returncode == 2 and "blue-333x500.png is missing or changed" in done.stderr


MACHINE = {
    "compatible": ["radxa,rock-5b", "rockchip,rk3588"],
    "model": "Radxa ROCK 5B",
    "architecture": "aarch64",
    "emulated": False,
    "kernel": "5.10",
    "python": "3.8.10",
    "libraries": {},
}
NPU = {"runtime": "2.3.2", "driver": "0.9.8", "library": "/usr/lib/librknnrt.so", "node": "/dev/dri/card1"}


@pytest.mark.parametrize(
    ("machine", "npu", "claims"),
    [
        ({}, {}, [True, True]),
        ({}, {"library": None}, [True, False]),
        ({}, {"node": None}, [True, False]),
        ({}, {"driver": None}, [True, False]),
        ({"emulated": True}, {}, [False, False]),
        ({"architecture": "x86_64"}, {}, [False, False]),
        ({"compatible": ["raspberrypi,5-model-b", "brcm,bcm2712"]}, {}, [False, False]),
    ],
)
def test_on_device_needs_every_sign_of_one(machine, npu, claims):
    ran = RunOrigin(Machine(**MACHINE | machine), Npu(**NPU | npu))
    assert ["on device" in place for place in (ran.host_place, ran.npu_place)] == claims
