"""Reading a calibration list while it and its samples still exist."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from typing import Any

from . import job


def read_list(path: str) -> dict[str, Any]:
    """A row for each sample, with a file for each input, and copies of the files that the script made."""
    try:
        with open(path, "rb") as file:
            lines = os.fsdecode(file.read()).splitlines()
    except OSError:
        lines = []
    rows = [[_resolve(name, path) for name in line.split()] for line in lines if line.strip()]
    started = job.settings["mirrored_at"]
    copies = {}
    for each in {path, *(name for row in rows for name in row)}:
        with suppress(OSError):
            if os.stat(each).st_ctime >= started:
                copies[each] = shutil.copy2(each, tempfile.mkdtemp(dir=job.settings["launch"]))
    return {"list": path, "rows": rows, "copies": copies}


def _resolve(name: str, list_path: str) -> str:
    """The toolkit looks beside the list."""
    return os.path.normpath(os.path.join(os.path.dirname(list_path), name))
