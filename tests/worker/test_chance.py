"""A function is repeated less only if it draws no random number."""

from contextlib import closing

import pytest

from preproc_guard.sides.resolve import Hints, open_side
from tests.script_helpers import make_project, probe, write


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        ("0", False),
        ("random.random()", True),
        ("kept.random()", True),
        ("np.random.default_rng().random()", True),
    ],
)
def test_a_draw_is_noticed(draw, expected, tmp_path, monkeypatch):
    make_project(tmp_path, monkeypatch)
    write(f"""
        import random
        kept = np.random.default_rng(0)
        def side(path):
            {draw}
            return prepare(cv2.imread(path))
        """)
    hints = Hints()
    with closing(hints.hosts), closing(open_side("s.py:side", "deploy", hints=hints)) as side:
        side.run([probe(), probe("red")])
        assert side.info.may_be_random is expected
