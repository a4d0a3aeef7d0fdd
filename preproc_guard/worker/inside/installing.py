"""Putting every recorder in place, before the script's first line."""

from __future__ import annotations

import json
import os
import sys

from . import board, camera, checkpoint, frameworks, guards, job, model_files, readers, rknn_api
from .patching import Importer


def install() -> None:
    job.adopt(json.loads(os.environ[job.VARIABLE]))
    importer = Importer()
    sys.meta_path.insert(0, importer)
    model_files.install()
    if job.settings.get("board"):
        board.install(importer, job.settings["board"])
    for part in (guards, checkpoint, readers, rknn_api, frameworks):
        part.install(importer)
    importer.after_import("cv2", camera.patch_opencv)
    job.report("started")
