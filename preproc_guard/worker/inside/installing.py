"""Putting every recorder in place, before the script's first line."""

from __future__ import annotations

import json
import os
import sys

from . import (
    absent,
    absent_files,
    board,
    camera,
    checkpoint,
    cuts,
    drawing,
    fastapi_app,
    flask_app,
    frameworks,
    gstreamer,
    guards,
    job,
    loaders,
    model_files,
    network,
    picamera,
    pipes,
    readers,
    rknn_api,
    ros,
    tracing,
    writes,
)
from .patching import Importer


def install() -> None:
    job.adopt(json.loads(os.environ[job.VARIABLE]))
    importer = Importer()
    sys.meta_path.insert(0, importer)
    writes.install(importer)
    model_files.install()
    absent.install(importer)
    absent_files.install(importer)
    network.install(importer)
    soc, hosts_functions = job.settings.get("board"), job.settings.get("hosts_functions")
    if soc and hosts_functions:
        # A file that is not written for the board must take the same branches as it does on this machine.
        importer.after_import("rknnlite.api", lambda _: board.install(importer, soc))
    elif soc:
        board.install(importer, soc)
    for part in (
        (guards, rknn_api) if hosts_functions else (guards, checkpoint, readers, rknn_api, frameworks)
    ):
        part.install(importer)
    for source in () if hosts_functions else (pipes, loaders, flask_app, fastapi_app):
        source.install(importer)
    for library in (picamera, gstreamer, ros):
        library.install(importer)
    if job.settings.get("may_answer"):
        drawing.install(importer)
        cuts.install(importer)
    importer.after_import("cv2", camera.patch_opencv)
    if job.settings.get("traces"):
        tracing.install()
    job.report("started")
