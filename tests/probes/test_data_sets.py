"""`--images`: finding photos, streaming them over processes, and surviving the odd ones."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.parallel import forked_map
from preproc_guard.probes.photos import find_photos
from tests.pipelines import as_train, check_steps, errors, read, stretch


@pytest.fixture
def folder(tmp_path, photos):
    root = tmp_path / "\u7167\u7247 set"
    for index in range(12):
        file = root / f"class {index % 3}" / f"{index}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photos[index % len(photos)]).resize((150 + index, 110)).save(file)
    return root


def cubic(image):
    return stretch(image, cv2.INTER_CUBIC)


def test_folders_globs_and_lists_find_the_same_photos(folder):
    wanted = sorted(folder.rglob("*.jpg"))
    names = [str(file.relative_to(folder)) for file in wanted]
    listings = {
        "plain.txt": "\n".join(names).encode(),
        "labelled.txt": "".join(f"{name} 7\r\n" for name in names).encode("utf-8-sig"),
        "two inputs.txt": "".join(f"./{name} mask.npy\n\n" for name in names).encode(),
        "windows.txt": "\n".join(f'"{name}"'.replace("/", "\\") for name in names).encode("utf-16"),
        "absolute.txt": "\n".join(map(str, wanted)).encode("gbk"),
    }
    for name, content in listings.items():
        (folder / name).write_bytes(content)
    for given in (folder, folder / "**" / "*.jpg", *(folder / name for name in listings)):
        assert [photo.file for photo in find_photos([given])] == wanted, given


def test_the_figures_are_those_of_a_plain_loop_whatever_the_jobs(folder):
    means = [cv2.absdiff(stretch(read(file)), cubic(read(file))).mean() for file in folder.rglob("*.jpg")]
    alone, together = (
        check_steps(stretch, cubic, images=folder, jobs=jobs).probes.sad.images for jobs in (1, 2)
    )
    assert alone == together
    assert together.count == 12
    assert together.distribution.median == pytest.approx(np.median(means), abs=0.01)
    assert together.worst[0].difference.mean == pytest.approx(max(means), abs=0.01)


def test_unreadable_photos_are_listed_and_skipped(folder):
    whole = (folder / "class 0" / "0.jpg").read_bytes()
    (folder / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "text.png").write_text("not an image")

    def by_opencv(path):
        return stretch(cv2.imread(path)[:, :, ::-1])[None]

    report = preproc_guard.check(train=by_opencv, deploy=by_opencv, images=folder)
    images = report.probes.sad.images
    assert (report.verdict, images.count, len(images.skipped)) == ("match", 12, 2)
    assert "cut.jpg" in images.skipped[0]
    assert "truncated" in images.skipped[0]


def test_no_readable_photo_is_an_error(tmp_path):
    (tmp_path / "list.txt").write_text("gone.jpg\nalso gone.jpg\n")
    with pytest.raises(preproc_guard.PreprocGuardError, match=r"None of the 2 images.*gone\.jpg"):
        check_steps(stretch, stretch, images=tmp_path / "list.txt")


def test_photos_as_people_save_them_raise_no_alarm(tmp_path, photo):
    image = Image.fromarray(photo)
    image.convert("L").save(tmp_path / "grey.jpg")
    image.convert("P").save(tmp_path / "palette.png")
    image.convert("RGBA").save(tmp_path / "alpha.png")
    image.convert("CMYK").save(tmp_path / "cmyk.jpg")
    image.save(tmp_path / "progressive.JPG", progressive=True)
    image.save(tmp_path / "web.webp")
    image.save(tmp_path / "windows.bmp")
    cv2.imwrite(str(tmp_path / "deep.png"), photo.astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "deep grey.png"), photo[:, :, 0].astype(np.uint16) * 257)

    def deploy(path):
        return cv2.resize(cv2.imread(path), (513, 513))[None, :, :, ::-1]

    report = preproc_guard.check("deeplabv3", deploy=deploy, images=tmp_path)
    assert (report.verdict, report.probes.sad.images.count) == ("match", 9)


def test_a_decoder_that_clips_deep_photos_is_caught(tmp_path, photo):
    cv2.imwrite(str(tmp_path / "deep.png"), photo[:, :, 0].astype(np.uint16) * 257)
    report = preproc_guard.check(
        train=as_train(stretch),
        deploy=lambda path: stretch(cv2.imread(path)[:, :, ::-1])[None],
        images=tmp_path,
    )
    assert errors(report) == ["unexplained"]
    assert "deep" in report.findings[0].evidence


def test_the_work_of_a_worker_that_dies_is_still_done():
    parent = os.getpid()

    def square(number):
        if number == 7 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2, os.getpid()

    squares, workers = zip(*forked_map(square, range(20), jobs=2), strict=True)
    assert squares == tuple(number**2 for number in range(20))
    assert len(set(workers)) == (3 if sys.platform == "linux" else 1)


SLOW_SIDE = """
import os, pathlib, time
import cv2

def preprocess(path):
    if "class" in path and not path.endswith("/0.jpg"):
        pathlib.Path(os.environ["NOTES"], f"{os.getpid()}.pid").touch()
        time.sleep(60)
    return cv2.resize(cv2.imread(path), (32, 32))[None]
"""


def test_ctrl_c_leaves_no_process_and_no_file(tmp_path, tmp_path_factory, folder):
    notes = tmp_path_factory.mktemp("notes")
    (tmp_path / "slow.py").write_text(SLOW_SIDE)
    (tmp_path / "temp").mkdir()
    sides = ["--train", "slow.py:preprocess", "--deploy", "slow.py:preprocess"]
    process = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "preproc_guard",
            "check",
            *sides,
            "--images",
            folder,
            "--jobs",
            "2",
            "--html",
            "r.html",
        ],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "temp"), "NOTES": str(notes)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while len(list(notes.glob("*.pid"))) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(30) == 130
    assert not any(Path("/proc", file.stem).exists() for file in notes.glob("*.pid"))
    assert not [*tmp_path.glob("*r.html*"), *(tmp_path / "temp").iterdir()]
