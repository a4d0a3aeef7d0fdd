"""The examples run as a user would run them."""

import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tests import ROOT

SHARED_SPEC = ROOT / "examples" / "shared_spec"


def run(script, *arguments, cwd):
    result = subprocess.run([sys.executable, script, *arguments], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.extras
def test_the_simulator_gives_the_trained_models_answers(tmp_path, photo_paths):
    import onnxruntime
    from torchvision import transforms as t

    paths = photo_paths[:3]
    for path in paths:
        (tmp_path / "photos" / path.stem).mkdir(parents=True)
        shutil.copy(path, tmp_path / "photos" / path.stem)
    run(SHARED_SPEC / "train.py", "photos", "model.onnx", cwd=tmp_path)
    output = run(SHARED_SPEC / "infer.py", "model.onnx", *paths, cwd=tmp_path)

    answers = re.findall(r": class (\d+), score (\S+)", output)
    assert [int(label) for label, _ in answers] == [0, 1, 2]
    normalize = t.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    by_hand = t.Compose([t.Resize(72), t.CenterCrop(64), t.ToTensor(), normalize])
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for path, (_, score) in zip(paths, answers, strict=True):
        feed = {session.get_inputs()[0].name: by_hand(Image.open(path))[None].numpy()}
        assert float(score) == pytest.approx(session.run(None, feed)[0].max(), abs=0.02)
