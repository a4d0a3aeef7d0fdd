"""Putting the job's image in place of each file that the script decodes.

The real decoder reads it, so flags, modes and EXIF act as they would on the script's own file. An image that
the script itself encoded is a step of its preprocessing, and is read back as it is.
"""

from __future__ import annotations

import os
import shutil
import zlib
from contextlib import suppress
from typing import Any

from . import callers, checkpoint, job, writes
from .patching import Importer, as_path, do_nothing, replace_function, replace_method

_own_images: set[tuple[int, int]] = set()
_unwritten: set[str | None] = set()
_last_name = ""
is_for_training = False
"""The reads that come now are of a training pass, so they neither count nor start the forks."""
_real_imread: list[Any] = []


def install(importer: Importer) -> None:
    importer.after_import("cv2", _patch_opencv)
    importer.after_import("PIL.Image", _patch_pillow)
    importer.after_import("numpy", lambda numpy: replace_function(numpy, "save", _save_array))
    importer.after_import("torchvision.io.image", lambda it: replace_function(it, "read_file", _read_file))


def note_read(source: str, name: str = "") -> None:
    global _last_name
    _last_name = name
    job.count("read")
    job.report_once("read", source=source)


def last_read_a_warm_up_file() -> bool:
    return bool(callers.WARM_UP.search(_last_name))


def decode_as_frame(cv2: Any, path: str) -> Any:
    """BGR as stored, since a frame has no EXIF. It does not count as the script's read."""
    return _real_imread[0](path, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)


def open_as_frame(path: str) -> Any:
    from PIL import Image

    return Image.open._real(path)  # type: ignore[attr-defined]


def _stand_in(source: Any) -> str | None:
    """The file to decode in place of `source`: a path, a buffer or an open file."""
    if _unwritten and as_path(source) in _unwritten:
        return None
    if _own_images and _fingerprint(source) in _own_images:
        return None
    if is_for_training:
        return str(job.settings["image"])
    checkpoint.reach()
    first = None if job.has_counted("read") else job.settings.get("first_image")
    note_read("file", os.path.basename(as_path(source) or ""))
    image: str | None = first or job.settings["image"]
    return image


def _fingerprint(source: Any) -> tuple[int, int] | None:
    path = as_path(getattr(source, "name", None) if hasattr(source, "read") else source)
    try:
        if path:
            with open(path, "rb") as file:
                data = file.read()
        else:
            data = source.getvalue() if hasattr(source, "getvalue") else bytes(source)
    except (OSError, TypeError, ValueError):
        return None
    return len(data), zlib.crc32(data)


def _remember(image: Any) -> None:
    fingerprint = _fingerprint(image) if job.has_counted("read") else None
    if fingerprint:
        _own_images.add(fingerprint)


def _before_writing(target: Any) -> None:
    """What the script makes of a probe must not be there for the next one, so the runner puts files back."""
    path = as_path(target)
    if not path or job.settings["image"] is None or not job.has_counted("read"):
        return
    backup = os.path.join(job.settings["folder"], f"backup{job.count('backups')}")
    with suppress(OSError):
        path = writes.mirror().place(path)
        kept = shutil.copy2(path, backup) if os.path.lexists(path) else None
        # In full, a path in the mirror would reach the runner as the original's.
        job.report("writing", path=os.path.relpath(path, writes.mirror().base), backup=kept)


def _patch_opencv(cv2: Any) -> None:
    _real_imread.append(cv2.imread)
    replace_function(cv2, "imread", _imread)
    replace_function(cv2, "imdecode", _imdecode)
    replace_function(cv2, "imwrite", _imwrite)
    replace_function(cv2, "imencode", _imencode)
    # Its pool of threads would not survive a fork.
    cv2.setNumThreads(0)
    replace_function(cv2, "setNumThreads", do_nothing)


def _imread(real: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
    return real(_stand_in(filename) or filename, *args, **kwargs)


def _imdecode(real: Any, buf: Any, *args: Any, **kwargs: Any) -> Any:
    import numpy as np

    image = _stand_in(buf)
    return real(np.fromfile(image, np.uint8) if image else buf, *args, **kwargs)


def _imwrite(real: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
    _before_writing(filename)
    written = real(filename, *args, **kwargs)
    if not written:  # Its folder is the board's. The probe in its place would hide the steps before.
        _unwritten.add(as_path(filename))
    _remember(filename)
    return written


def _imencode(real: Any, *args: Any, **kwargs: Any) -> Any:
    result = real(*args, **kwargs)
    _remember(result[1])
    return result


def _patch_pillow(module: Any) -> None:
    replace_function(module, "open", _open)
    replace_method(module.Image, "save", _save)


def _open(real: Any, fp: Any, mode: str = "r", formats: Any = None) -> Any:
    # The probe's format may not be among the script's `formats`.
    return real(_stand_in(fp) or fp, mode)


def _save(real: Any, image: Any, fp: Any, *args: Any, **kwargs: Any) -> None:
    _before_writing(fp)
    real(image, fp, *args, **kwargs)
    _remember(fp)


def _save_array(real: Any, file: Any, *args: Any, **kwargs: Any) -> None:
    path = as_path(file)
    _before_writing(path + ".npy" if path and not path.endswith(".npy") else path)
    real(file, *args, **kwargs)


def _read_file(real: Any, path: Any) -> Any:
    return real(_stand_in(path) or path)
