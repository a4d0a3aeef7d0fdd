"""Stores what a release writes and answers: `python -m tests.released.record COMMIT`, with every extra."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.capture_builds import build
from tests.released import cases

WRITTEN = ["spec.yaml", "model.onnx", "model.rknn", "dumps", "photo-dumps", "captures"]
BUNDLED = {"function": "sides.py:from_array", "script": "'python infer.py'", "program": cases.PROGRAM}


def succeed(command):
    result = cases.run(command)
    assert result.exit_code == 0, result.output


def write_model():
    import onnx
    from onnx import helper, numpy_helper

    weights = np.random.RandomState(0).normal(0, 0.02, (6, 3, 16, 16)).astype(np.float32)
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["maps"], strides=[16, 16]),
        helper.make_node("Flatten", ["maps"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(n, 1, s) for n, s in (("x", [1, 3, 48, 64]), ("y", [1, 72])))
    graph = helper.make_graph(nodes, "model", [x], [y], [numpy_helper.from_array(weights, "w")])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "model.onnx"
    )
    succeed("convert spec.yaml model.onnx --images photos -o model.rknn")


def write_dumps():
    sys.path.insert(0, ".")
    import sides

    succeed("probes png")
    succeed("probes ppm --format ppm")
    for images, dumps in (("png", "dumps"), ("photos", "photo-dumps")):
        Path(dumps).mkdir()
        for file in Path(images).iterdir():
            sides.faulty(str(file)).tofile(f"{dumps}/{file.stem}.bin")
    application = build(Path.cwd(), "x86-64")
    for file in Path("ppm").iterdir():
        application.run("zero-copy,packed,bgr", [file], "captures", name=file.name)


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return None if "__pycache__" in member.name else member


def main(release):
    destination = cases.HERE.absolute() / release
    destination.mkdir()
    with TemporaryDirectory(prefix="project-") as folder:
        os.chdir(folder)
        cases.lay_out(Path(folder))
        succeed("init --train sides.py:train -o spec.yaml")
        write_model()
        write_dumps()
        for form, side in BUNDLED.items():
            succeed(f"device bundle spec.yaml --deploy {side} --host-only --output bundle-{form}")
            subprocess.run([sys.executable, f"bundle-{form}/run.py"], check=True)
        with tarfile.open(destination / cases.FILES, "w:xz", preset=9) as archive:
            for name in (*WRITTEN, *(f"bundle-{form}" for form in BUNDLED)):
                archive.add(name, filter=anonymous)
        for name in (*cases.COMMANDS, *cases.NEED_EXTRAS, *cases.BENCHMARK):
            (destination / f"{name}.json").write_text(json.dumps(cases.answer(name)) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
