"""Folders and files as they really lie on disk."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from preproc_guard.errors import ImageError
from preproc_guard.pixels.images import read_image
from preproc_guard.probes.photos import find_photos
from tests.device_helpers import bundle


def test_links_are_followed_once_and_hidden_folders_are_not(tmp_path):
    for name in ("set/cat/a.jfif", "set/cat/.ipynb_checkpoints/a-checkpoint.jpg", "store/dog/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "set/dog").symlink_to(tmp_path / "store/dog")
    (tmp_path / "set/cat/up").symlink_to("..")
    assert [each.file for each in find_photos([tmp_path / "set"])] == [
        tmp_path / "set/cat/a.jfif",
        tmp_path / "set/dog/b.jpg",
    ]


def test_a_dark_16_bit_pgm_stays_dark_and_a_float_tiff_is_not_black(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 65535\n" + np.array([200, 255], ">u2").tobytes())
    assert not read_image(tmp_path / "a.pgm", apply_exif=False).any()
    Image.fromarray(np.full((4, 4), 0.5, np.float32)).save(tmp_path / "a.tif")
    with pytest.raises(ImageError, match="floats up to 1"):
        read_image(tmp_path / "a.tif", apply_exif=False)


def test_a_name_that_is_not_unicode(tmp_path, photo_paths):
    shutil.copy(photo_paths[0], os.fsencode(tmp_path) + "/照片.png".encode("gbk"))
    (tmp_path / "f.py").write_text(
        "import cv2\ndef f(path):\n    return cv2.resize(cv2.imread(path), (224, 224))[None]"
    )
    words = ["check", "vit", "--deploy", "f.py:f", "--images", ".", "--json", "--html", "page.html"]
    done = subprocess.run([sys.executable, "-m", "preproc_guard", *words], cwd=tmp_path, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["probes"]["sad"]["images"]["count"]) == (1, 1)


def test_a_bundle_leaves_out_an_empty_photo(tmp_path, photo_paths):
    (tmp_path / "empty.jpg").touch()
    made = bundle(
        tmp_path / "b",
        "a.py:f",
        "--host-only",
        "--images",
        tmp_path / "empty.jpg",
        "--images",
        photo_paths[0],
    )
    assert [each.name for each in made.glob("photos/*/*")] == [photo_paths[0].name]
