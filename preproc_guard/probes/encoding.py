"""The probe that shows whether a side applies EXIF."""

import io

from PIL import Image

from preproc_guard.arrays import Array

_ORIENTATION_TAG = 0x0112
_TURN_CLOCKWISE = 6


def turned_jpeg(rgb: Array) -> bytes:
    """A JPEG tagged as a phone tags a photo taken upright."""
    exif = Image.Exif()
    exif[_ORIENTATION_TAG] = _TURN_CLOCKWISE
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=95, exif=exif)
    return file.getvalue()
