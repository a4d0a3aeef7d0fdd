"""Real photos, from the data that scikit-image ships, at sizes that hide no rounding rule."""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import preproc_guard

# Hypothesis draws on the constants of the modules that are imported, so a seed holds only if all of them are.
for _module in pkgutil.walk_packages(preproc_guard.__path__, "preproc_guard."):
    with suppress(ImportError):  # It needs an extra.
        if not _module.name.endswith("__main__"):
            import_module(_module.name)

# Scripts are started with `python`, as users with an active environment do.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
# What a command prints must not depend on how long it takes.
os.environ["PREPROC_GUARD_PROGRESS"] = "0"

AWKWARD_PHOTOS = (
    ("hubble_deep_field.jpg", (1829, 1031)),
    ("astronaut.png", (333, 500)),
    ("motorcycle_left.png", (1242, 375)),
    ("coffee.png", (299, 299)),
    ("chelsea.png", (151, 97)),
    ("rocket.jpg", (641, 427)),
    ("ihc.png", (703, 1001)),
    ("page.png", (600, 32)),
)

# Units, and one pass through each way in. The rest start compilers, browsers or hundreds of processes.
QUICK = re.compile(
    r"^(findings|pixels|runtime|inspection|targets)/|^spec/test_(?!presets)"
    r"|test_(tolerances|text|terminal|function_sides|functions|measures|results|correct_styles|structure)\.py"
)


def pytest_itemcollected(item):
    file = item.nodeid.removeprefix("tests/").partition("::")[0]
    if QUICK.search(file) and not (item.get_closest_marker("extras") or item.get_closest_marker("slow")):
        item.add_marker(pytest.mark.quick)


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    """A folder of PNG files that all tests share: do not write to it."""
    bundled = Path(find_spec("skimage").origin).parent / "data"
    folder = tmp_path_factory.mktemp("photos")
    for name, size in AWKWARD_PHOTOS:
        with Image.open(bundled / name) as image:
            resized = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
        resized.save(folder / f"{Path(name).stem}.png", compress_level=1)
    return folder


@pytest.fixture(scope="session")
def photo_paths(photo_folder):
    return sorted(photo_folder.iterdir())


@pytest.fixture(scope="session")
def photos(photo_paths):
    """Read-only uint8 RGB arrays, in the order of `photo_paths`."""
    return [np.asarray(Image.open(path)) for path in photo_paths]


@pytest.fixture(scope="session")
def photo(photos):
    """333 wide and 500 high."""
    return photos[0]


@pytest.fixture(scope="session")
def python38(tmp_path_factory):
    """Its own environment, with numpy and OpenCV but without this package."""
    candidates = [shutil.which("python3.8")]
    roots = [os.environ.get("PYENV_ROOT"), Path.home() / ".pyenv"]
    if shutil.which("pyenv"):
        roots.append(subprocess.run(["pyenv", "root"], capture_output=True, text=True).stdout.strip())
    candidates += [
        path for root in filter(None, roots) for path in Path(root).glob("versions/3.8*/bin/python")
    ]
    uv = os.environ.get("UV") or shutil.which("uv")
    if uv:
        found = subprocess.run([uv, "python", "find", "--no-project", "3.8"], capture_output=True, text=True)
        candidates.append(found.stdout.strip())
    working = (
        c for c in filter(None, candidates) if not subprocess.run([c, "-V"], capture_output=True).returncode
    )
    base = next(working, None) or pytest.skip("No Python 3.8 was found on PATH, or through pyenv or uv.")
    folder = tmp_path_factory.mktemp("python38")
    python = folder / "bin" / "python"
    subprocess.run([base, "-m", "venv", *(["--without-pip"] if uv else []), folder], check=True)
    install = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
    subprocess.run(
        [*install, "-q", "--only-binary", ":all:", "numpy", "opencv-python-headless<4.12"], check=True
    )
    return python
