"""From image files and PIL images of any mode to 8-bit pixels."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError
from preproc_guard.pixels.orientation import orient
from preproc_guard.spec.model import Orientation

MAX_IMAGE_PIXELS = 170_000_000

_TOO_LARGE = f"it has more than {MAX_IMAGE_PIXELS // 10**6} million pixels"
_EXIF_TURNS: dict[object, Orientation] = {
    2: "flip-horizontal",
    3: "rotate-180",
    4: "flip-vertical",
    5: "transpose",
    6: "rotate-90",
    7: "transverse",
    8: "rotate-270",
}


def read_image(path: Path, *, apply_exif: bool) -> Array:
    """uint8 RGB, HxWx3, contiguous and writable."""
    image, turn = decode_file(path)
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return orient(pixels, turn if apply_exif else "none").copy()


def exif_orientation(path: Path) -> Orientation:
    """The turn that applying the file's orientation tag makes."""
    with _opened(path) as image:
        return tagged_orientation(image)


def vet_image(path: Path) -> Orientation:
    """As `exif_orientation`, but raise for a file that is cut short, which OpenCV would decode in silence."""
    with _opened(path) as image:
        orientation = tagged_orientation(image)
        # Only a JPEG's end can be trusted without decoding it. Other formats fail in every reader.
        if image.format in ("JPEG", "MPO") and not _ends_as_jpeg(path):
            image.load()
        if image.mode == "F":
            _to_8_bit(image)
        return orientation


def is_jpeg(path: Path) -> bool:
    with _opened(path) as image:
        return image.format in ("JPEG", "MPO")


def _ends_as_jpeg(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        return file.read() == b"\xff\xd9"


def decode_file(path: Path) -> tuple[Image.Image, Orientation]:
    """The stored pixels in mode RGB or L, and the turn that their tag asks for."""
    with _opened(path) as image:
        image.load()
        return _to_8_bit(image), tagged_orientation(image)


def decode(image: Image.Image) -> Image.Image:
    """In mode RGB or L. Pillow reads lazily, so a damaged file may first show itself here."""
    with _blaming(getattr(image, "filename", None) or "that was passed"):
        image.load()
        return _to_8_bit(image)


def tagged_orientation(image: Image.Image) -> Orientation:
    # Pillow and OpenCV both turn a TIFF as they decode it.
    if image.format == "TIFF":
        return "none"
    try:
        return _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation), "none")
    except Exception:  # Damaged metadata does not spoil the pixels.
        return "none"


def _to_8_bit(image: Image.Image) -> Image.Image:
    if image.mode in ("RGB", "L"):
        return image
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white. OpenCV keeps the high byte.
        values = np.asarray(image)
        if image.mode != "I" or image.format in ("PPM", "PNG") or values.max(initial=0) > 255:
            values = values >> 8
        return Image.fromarray(values.clip(0, 255).astype(np.uint8))
    if image.mode == "F" and 0 < np.nanmax(np.abs(np.asarray(image))) <= 1:
        raise ValueError("it holds floats up to 1, which Pillow reads as black. Save it with 8 or 16 bits")
    if image.mode == "La":
        image = image.convert("LA")
    elif image.mode == "RGBa" or (image.mode == "P" and "transparency" in image.info):
        image = image.convert("RGBA")
    return image.convert("RGB")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with _blaming(path):
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "there is no such file")
        with path.open("rb") as file:
            image = Image.open(file)
            if image.format == "EPS":  # Pillow would run it in Ghostscript.
                raise UnidentifiedImageError
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise ValueError(_TOO_LARGE)
            yield image


@contextmanager
def _blaming(name: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        raise ImageError(f"Cannot read the image {name}: {_reason(error)}.") from error


def _reason(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "it is not in a known image format, or its header is damaged"
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_LARGE
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")
