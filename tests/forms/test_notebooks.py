"""A name from a notebook has the value that running every cell gives it."""

import json
from pathlib import Path

import pytest

from preproc_guard.worker.functions.notebooks import import_notebook

START = "import os\nCFG = {'rgb': False}\nsteps = [1]\nother = [2]\nwanted = (CFG, steps)"


def from_notebook(*cells):
    listed = [{"cell_type": "code", "source": [each]} for each in cells]
    Path("n.ipynb").write_text(json.dumps({"cells": listed}))
    return import_notebook(Path("n.ipynb"), "wanted").wanted


@pytest.mark.parametrize(
    "change",
    [
        "def setup():\n    CFG['rgb'] = True\nsetup()",
        "def setup():\n    global wanted\n    wanted = 5\ndef main():\n    setup()\nmain()",
        "for each in (other, steps):\n    each.append(3)",
        "[each.append(3) for each in [steps]]",
        "def add(to, n=3):\n    inner = to\n    inner.insert(0, n)\nadd(to=steps)",
        "if True:\n    CFG.update(rgb=True)",
        "alias = steps\nalias.append(4)",
        "steps[0] += 1",
        "del CFG['rgb']",
        "class C:\n    n = 1\n    def grow(self): self.n += 1\nc = C()\nc.grow()\nwanted = c.n",
    ],
)
def test_a_change_in_place_is_not_lost(change):
    whole = {}
    exec(f"{START}\n{change}", whole)
    assert from_notebook(START, change) == whole["wanted"] != ({"rgb": False}, [1])


@pytest.mark.parametrize(
    "needless",
    [
        "for batch in absent:\n    loss.backward()\n    CFG['best'] = 1",
        "def show(items):\n    steps = list(items)\n    steps.append(absent)\nshow(steps)",
        "for name in absent:\n    os.remove(name)\n",
        "other.append(absent)",
        "for rate in (1, 2):\n    CFG['rate'] = rate\n    steps.clear()\n    trainer.train()",
        "if os.sep:\n    CFG['classes'] = os.listdir('/no-such-folder')",
        "def show(a, b):\n    a.append(1)\n    raise SystemExit\nshow(other, steps)",
    ],
)
def test_training_and_what_changes_something_else_are_not_run(needless):
    assert from_notebook(START, needless, "wanted = (*wanted, os.sep)")[1] == [1]
