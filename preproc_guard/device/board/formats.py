"""What the runner and the PC agree on about bundles and results.

`bundle.json` holds the format's version, the side, the order of the images, a random identifier, and each
file's SHA-256.

`results.zip` holds `results.json` (the version, the SHA-256 of `bundle.json`, and what ran), the buffers,
a copy of the model that a script loaded, and `checksums.json`. Nothing is unpickled. Results that are cut
short, changed, of another version or of another bundle are refused. The checksums catch accidents, not
forgery.
"""

from __future__ import annotations

import hashlib
import zipfile
from pathlib import Path

VERSION = 1
MANIFEST = "bundle.json"
RESULTS = "results.zip"
RECORD = "results.json"
CHECKSUMS = "checksums.json"


def checksum(file: Path | zipfile.Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        for block in iter(lambda: stream.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def damaged_files(folder: Path, checksums: dict[str, str]) -> list[str]:
    found = {name: checksum(folder / name) for name in checksums if (folder / name).is_file()}
    return [name for name, wanted in checksums.items() if found.get(name) != wanted]
