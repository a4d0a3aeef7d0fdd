"""Configs and specs for the AIPP tests. The matrices are the figures in Huawei's ATC guide."""

from typer.testing import CliRunner

from preproc_guard.api.diagnose import CheckRequest, diagnose
from preproc_guard.cli.main import app
from preproc_guard.sides.aipp import behind_aipp
from preproc_guard.sides.resolve import open_side
from preproc_guard.spec.model import Spec

WIDTH, HEIGHT = 96, 64
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
TO_RGB = {
    ("bt601", "limited"): (298, 0, 409, 298, -100, -208, 298, 516, 0),
    ("bt601", "full"): (256, 0, 359, 256, -88, -183, 256, 454, 0),
    ("bt709", "limited"): (298, 0, 459, 298, -55, -136, 298, 541, 0),
    ("bt709", "full"): (256, 0, 403, 256, -48, -120, 256, 475, 0),
}
CAMERA = {"format": "nv12", "size": {"width": 320, "height": 180}}


def each(name, values):
    return {f"{name}_{index}": value for index, value in enumerate(values)}


def matrix(values):
    return {"csc_switch": "true", **{f"matrix_r{at // 3}c{at % 3}": v for at, v in enumerate(values)}}


def yuv(standard="bt601", levels="limited"):
    bias = each("input_bias", (16 if levels == "limited" else 0, 128, 128))
    return {"input_format": "YUV420SP_U8", **matrix(TO_RGB[standard, levels]), **bias}


def source(width, height):
    return {"src_image_size_w": width, "src_image_size_h": height}


def crop(left, top, width=WIDTH, height=HEIGHT):
    start = {"load_start_pos_w": left, "load_start_pos_h": top}
    return {"crop": "true", **start, "crop_size_w": width, "crop_size_h": height}


def config(**fields):
    """One field a line, from line 2. None leaves a field out."""
    usual = {"aipp_mode": "static", "input_format": "RGB888_U8", **source(WIDTH, HEIGHT)}
    usual |= each("min_chn", MEAN) | each("var_reci_chn", [1 / value for value in STD])
    lines = [f"  {name}: {value}\n" for name, value in (usual | fields).items() if value is not None]
    return f"aipp_op {{\n{''.join(lines)}}}\n"


def make_spec(**fields):
    usual = {
        "version": 1,
        "size": {"height": HEIGHT, "width": WIDTH},
        "color": "rgb",
        "resize": {"fit": "stretch", "interpolation": "opencv-linear"},
        "normalize": {"units": "0-255", "mean": MEAN, "std": STD},
    }
    return Spec.model_validate(usual | fields)


def checked(folder, text, host=None, spec=None, takes="bgr", input_name=None, **request):
    spec, path = spec or make_spec(), folder / "aipp.cfg"
    path.write_text(text)
    side = open_side(host, "deploy", takes=takes) if host else open_side(spec, "deploy")
    sides = {"train": open_side(spec, "train"), "deploy": behind_aipp(side, path, spec, input_name)}
    return diagnose(CheckRequest(sides, spec.check, spec, **request)).report(spec.check)


def errors(report):
    assert report.verdict != "inconclusive", report.undecided
    return sorted(finding.code for finding in report.findings if finding.severity == "error")


def command(*words, given=None):
    return CliRunner().invoke(app, list(map(str, words)), input=given)
