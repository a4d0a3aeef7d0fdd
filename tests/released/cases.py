"""The commands whose answers are stored for each release, and the folder that they run in."""

import json
import re
import shlex
import shutil
import subprocess
import tarfile
from importlib.util import find_spec
from pathlib import Path

from PIL import Image
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app

HERE = Path(__file__).parent
FILES = "files.tar.xz"
IMAGENET = "--mean-values 123.675,116.28,103.53 --std-values 58.395,57.12,57.375"
CHECK, CROPS = "check spec.yaml --deploy", "check crops.yaml --roi --deploy"
CLOSE = IMAGENET.replace("123.675", "123.925") + " --strict"
PROGRAM = "'./stretch {bgr} {width} {height} {output}'"

COMMANDS = {
    "spec": "check spec.yaml --rknn model.rknn",
    "presets": "check imagenet --deploy timm-resnet",
    "other-fingerprint": "check vit --rknn model.rknn",
    "function": "check spec.yaml --train sides.py:train --deploy sides.py:right --images photos",
    "function-faulty": f"{CHECK} sides.py:faulty {IMAGENET} --source-size 1280x720 --images photos",
    "function-allowed": f"{CHECK} sides.py:stretched --allow geometry --strict",
    "function-array": f"{CHECK} sides.py:from_array",
    "function-call": f"{CHECK} 'sides.py:letterbox({{image}}, pad=0)' --deploy-takes rgb",
    "function-reshaped": f"{CHECK} sides.py:reshaped {IMAGENET}",
    "function-wrapped": f"{CHECK} sides.py:wrapped",
    "function-blurred": f"{CHECK} sides.py:blurred",
    "function-frames": "check camera.yaml --deploy sides.py:from_nv21",
    "constants-half": f"{CHECK} sides.py:right --mean-values 0.5 --std-values 0.5",
    "constants-close": f"{CHECK} sides.py:right {CLOSE}",
    "script": f"{CHECK} 'python infer.py' --convert 'python convert.py'",
    "program": f"{CHECK} {PROGRAM}",
    "dumps": f"{CHECK} dumps",
    "photo-dumps": f"{CHECK} photo-dumps --images photos",
    "captures": "check captured.yaml --deploy captures",
    "aipp": f"{CHECK} sides.py:right --aipp aipp.cfg",
    "crops": f"{CROPS} sides.py:crops --deploy-takes rgb",
    "crops-faulty": f"{CROPS} sides.py:other_crops --deploy-takes rgb",
    "crops-half": f"{CROPS} sides.py:crops --deploy-takes rgb --mean-values 0.5 --std-values 0.5",
    "crops-close": f"{CROPS} sides.py:crops --deploy-takes rgb {CLOSE}",
    "inspect-model": "inspect model.rknn",
    "inspect-model-spec": "inspect model.rknn --spec spec.yaml",
    "inspect-model-other": "inspect model.rknn --spec captured.yaml",
    "inspect-log": "inspect log.txt --spec spec.yaml",
    "inspect-aipp": "inspect aipp.cfg --spec spec.yaml",
    "bundle-function": "device report bundle-function",
    "bundle-script": "device report bundle-script",
    "bundle-program": "device report bundle-program",
}
NEED_EXTRAS = {
    "inspect-onnx": "inspect model.onnx --spec spec.yaml",
    "impact": f"impact spec.yaml --deploy sides.py:faulty {IMAGENET} --onnx model.onnx --images photos "
    "--no-simulator",
}
BENCHMARK = {f"benchmark-{index}": index for index in range(20)}


def lay_out(folder):
    """The project, with photos from the data that scikit-image ships."""
    shutil.copytree(HERE / "project", folder, dirs_exist_ok=True)
    (folder / "photos").mkdir()
    for name, size in (("astronaut", (333, 500)), ("coffee", (451, 299)), ("chelsea", (151, 97))):
        with Image.open(Path(find_spec("skimage").origin).parent / "data" / f"{name}.png") as image:
            image.convert("RGB").resize(size, Image.Resampling.LANCZOS).save(folder / f"photos/{name}.png")
    if shutil.which("cc"):
        subprocess.run(["cc", "-O1", "-o", "stretch", "stretch.c"], cwd=folder, check=True)


def unpack(release, folder):
    with tarfile.open(HERE / release / FILES) as archive:
        archive.extractall(folder, filter="data")


def run(command):
    return CliRunner().invoke(app, shlex.split(command))


def answer(name):
    """Run in the project's folder."""
    if name in BENCHMARK:
        from benchmarks.diagnosis.corpus import make_pair  # It needs torch.

        pair = make_pair(0, BENCHMARK[name])
        report = preproc_guard.check(**pair.check_arguments(pair.write_photo(Path())))
        # Where the benchmark's own code lies is no part of the answer.
        text = re.sub(r'"[^"]*(pipeline.py):\d+"', r'"\1"', report.to_json())
        return {"exit": report.exit_code, "json": json.loads(text)}
    result = run(f"{(COMMANDS | NEED_EXTRAS)[name]} --json")
    assert result.stdout, result.output
    return {"exit": result.exit_code, "json": json.loads(result.stdout)}
