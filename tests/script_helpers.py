"""A folder like a user's, with the scripts of tests/scripts in it, and ways to run them."""

import os
import shlex
import shutil
import sys
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import cv2
import numpy as np

from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.sides.script.side import ScriptSide

PYTHON = shlex.quote(sys.executable)
PREAMBLE = "import os, sys, cv2, numpy as np\nfrom shared import load, note, prepare\n"


def make_project(folder, monkeypatch):
    project = folder / "my project"
    shutil.copytree(
        Path(__file__).parent / "scripts", project, ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    (project / "images").mkdir()
    cv2.imwrite(str(project / "images/a.png"), np.full((30, 50, 3), 77, np.uint8))
    (project / "list.txt").write_text("images/a.png\n" * 6)
    (project / "m.rknn").write_bytes(b"the user's model")
    monkeypatch.chdir(project)
    (folder / "notes").mkdir()
    monkeypatch.setenv("NOTES", str(folder / "notes"))
    return project


def noted(name):
    """A file that scripts write by an absolute path in the temporary folder, which is not mirrored."""
    return Path(os.environ["NOTES"], name)


def write(source, name="s.py", preamble=PREAMBLE):
    Path(name).write_text(preamble + dedent(source))
    return name


def probe(pattern="scene", width=101, height=59):
    return Probe(pattern, SourceSize(width, height), Path.cwd().parent)


def stretched(stimulus):
    return cv2.resize(stimulus.pixels(), (48, 32))


def opened(arguments, role="deploy", python=PYTHON, **options):
    return closing(ScriptSide(shlex.split(f"{python} {arguments}"), arguments, role, **options))


def run(arguments, *stimuli, **options):
    with opened(arguments, **options) as side:
        return side.run(stimuli or [probe()]), side.info
