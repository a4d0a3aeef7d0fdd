"""One deployment as a function, an unmodified script, a folder of dumps or a C program."""

import pickle
import shlex
import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.diagnosis.corpus import Pair, make_pair
from benchmarks.diagnosis.pipeline import Pipeline, uniform
from benchmarks.diagnosis.resizers import ALGORITHM_OF

FORMS = ("function", "script", "npy dumps", "raw dumps", "C program")
_SHARES = (70, 7, 7, 7, 9)
_ROOT = Path(__file__).parents[2]
_SCRIPT = """
import numpy, pickle, sys
sys.path.insert(0, {root!r})
from rknnlite.api import RKNNLite
with open({pickled!r}, "rb") as file:
    prepare = pickle.load(file)
prepare.array(numpy.zeros((64, 64, 3), "uint8"))  # Imports its libraries, as a script does at its top.
npu = RKNNLite()
npu.load_rknn("model.rknn")
npu.init_runtime()
npu.inference(inputs=[prepare("frame.jpg")], data_format=prepare.data_format)
"""
_C_RESIZERS = {"linear": 0, "asymmetric": 1, "nearest": 2}
_C_TURNS = (None, "mirror", "upside-down")


def draw_case(seed: int, index: int) -> tuple[str, Pair]:
    form = Random(f"form {seed}/{index}").choices(FORMS, _SHARES)[0]
    pairs = (make_pair(f"{seed}.{attempt}", index, plain=False) for attempt in count())
    pair = next(each for each in pairs if form != "C program" or _can_be_c(each))
    if form == "function":
        return form, pair
    # These read files, and a user can see which library does. Only the EXIF fault may tell the readers apart.
    reader = pair.deploy.reader if pair.deploy.takes == "path" else pair.train.reader
    return form, replace(pair, deploy=replace(pair.deploy, takes="path", reader=reader))


def has_shape(form: str) -> bool:
    return form not in ("raw dumps", "C program")


def arguments_for(form: str, pair: Pair, photo: Path | None, folder: Path) -> dict[str, Any]:
    arguments = pair.check_arguments(photo)
    if form == "function":
        return arguments
    arguments.pop("deploy_takes", None)
    if form == "script":
        (folder / "prepare.pickle").write_bytes(pickle.dumps(pair.deploy))
        (folder / "infer.py").write_text(
            _SCRIPT.format(root=str(_ROOT), pickled=str(folder / "prepare.pickle"))
        )
        return {
            **arguments,
            "deploy": shlex.join([sys.executable, str(folder / "infer.py")]),
            "data_format": None,
        }
    if form == "C program":
        return {
            **arguments,
            "deploy": shlex.join([str(_program()), "{ppm}", "{output}", *_c_options(pair.deploy)]),
        }
    (dumps := folder / "dumps").mkdir()
    for image in [*_probes(), *filter(None, [photo])]:
        array = pair.deploy(image)
        if form == "npy dumps":
            np.save(dumps / f"{image.stem}.npy", array)
        else:
            array.tofile(dumps / f"{image.stem}.bin")
    if form == "raw dumps" and pair.deploy.arithmetic == "signed" and array.dtype == np.int8:
        arguments["dump_dtype"] = "int8"  # The bytes are the right ones, and only their declaration is wrong.
    return {**arguments, "deploy": dumps}


def _can_be_c(pair: Pair) -> bool:
    side = pair.deploy
    is_plain = not (side.retouch or side.overwrite or side.cast) and side.arithmetic == "float"
    is_written = (
        ALGORITHM_OF[side.resizer] in _C_RESIZERS and side.turn in _C_TURNS and "gray" not in side.channels
    )
    return (
        is_plain and is_written and not pair.brings_photo and all(each.name != "exif" for each in pair.faults)
    )


def _c_options(side: Pipeline) -> list[str]:
    """In the order that deployment.c reads them."""
    end, alignment = side.stride or ("", 1)
    host = side.host or uniform(0, 1)
    numbers = [
        *(
            side.width,
            side.height,
            ("stretch", "letterbox", "crop", "line").index(side.fit),
            side.shorter_side,
        ),
        *(side.upscale, side.centred, side.truncate_size, side.floor_offset),
        *(_C_RESIZERS[ALGORITHM_OF[side.resizer]], _C_TURNS.index(side.turn), side.host is not None),
        *(side.arrange.startswith("chw"), alignment, end == "writer", side.pad is None),
        *map("rgb".index, side.channels),
        *(side.pad or (0, 0, 0)),
        *host.mean,
        *host.std,
    ]
    return [str(float(each)) for each in numbers]


@cache
def _workshop() -> TemporaryDirectory[str]:
    return TemporaryDirectory()


@cache
def _program() -> Path:
    program = Path(_workshop().name, "deployment")
    subprocess.run(["cc", "-O2", "-o", program, Path(__file__).with_name("deployment.c"), "-lm"], check=True)
    return program


@cache
def _probes() -> list[Path]:
    folder = Path(_workshop().name, "probes")
    subprocess.run([sys.executable, "-m", "preproc_guard", "probes", folder], check=True, capture_output=True)
    return sorted(folder.iterdir())
