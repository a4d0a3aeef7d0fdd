"""Drawing an application's settings, its model and the codes that are true of it."""

import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

LEVELS = ("yolov8-six", "yolov8-nine", "yolov5", "yolox")
CENTRED = ("yolov8", "yolov5", "yolov5-single", "yolox")
HEADS = (*LEVELS, "yolov8", "yolov5-single", "yolov10")
WITH_NMS = HEADS[:-1]
DRAWN = ("source", "preview", "pillow", "model's picture")
STYLES = (*DRAWN, "corners printed", "sizes printed", "returned")
YOLOV5 = [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326]
YOLOV7 = [12, 16, 19, 36, 40, 28, 36, 75, 76, 55, 72, 146, 142, 110, 192, 243, 459, 401]
# Each fault's code, and the heads that can have it.
FAULTS: dict[str, tuple[str, tuple[str, ...]]] = {
    "sigmoid-twice": ("decoding.sigmoid-twice", HEADS),
    "sigmoid-missing": ("decoding.sigmoid-missing", ("yolov5", "yolov8-six", "yolox")),
    "dequantized": ("decoding.dequantization", HEADS),
    "reshaped": ("decoding.layout", (*LEVELS, "yolov8")),
    "reversed": ("decoding.order", LEVELS),
    "other-head": ("decoding.head", HEADS),
    "eighty-classes": ("decoding.class-count", WITH_NMS),
    "background-label": ("decoding.label-offset", HEADS),
    "label-minus-one": ("decoding.label-offset", HEADS),
    "centre-as-corner": ("decoding.box-format", (*CENTRED, "yolov10")),
    "size-as-corner": ("decoding.box-format", CENTRED),
    "times-size": ("decoding.box-format", ("yolov8",)),
    "cell-origin": ("decoding.grid", LEVELS),
    "one-stride": ("decoding.grid", LEVELS),
    "first-grid": ("decoding.grid", LEVELS),
    "transposed-grid": ("decoding.grid", LEVELS),
    "other-anchors": ("decoding.anchors", ("yolov5",)),
    "nms-across-classes": ("decoding.nms", WITH_NMS),
    "nms-corners": ("decoding.nms-boxes", WITH_NMS),
    "never-mapped": ("mapping.missing", HEADS),
    "pad-kept": ("mapping.pad", HEADS),
    "pad-after-scale": ("mapping.pad", HEADS),
    "as-stretch": ("mapping.fit", HEADS),
    "as-letterbox": ("mapping.fit", HEADS),
    "swapped-sides": ("mapping.scale", HEADS),
    "pad-one-more": ("mapping.rounding", HEADS),
    "clamped-to-model": ("mapping.clamped", HEADS),
}
_FITS = {
    "pad-kept": "center",
    "pad-after-scale": "center",
    "as-stretch": "center",
    "as-letterbox": "stretch",
    "swapped-sides": "stretch",
}
_RIGHT_SHARE = 0.25


@dataclass(frozen=True)
class DecoderCase:
    settings: dict[str, Any]
    model_head: str
    has_onnx: bool
    """Else only the spec describes the head."""
    states_anchors: bool

    @property
    def truth(self) -> set[str]:
        return {FAULTS[self.settings["fault"]][0]} if self.settings["fault"] else set()

    def write(self, folder: Path) -> dict[str, Any]:
        """Gives the arguments of `check`."""
        settings, (width, height) = self.settings, self.settings["size"]
        shutil.copy(Path(__file__).with_name("app.py"), folder)
        (folder / "settings.json").write_text(json.dumps(settings))
        outputs = {"anchors": settings["anchors"]} if self.states_anchors else {}
        if self.has_onnx:
            from .models import write_model

            write_model(
                folder / "model.onnx", self.model_head, width, height, settings["classes"], settings["logits"]
            )
        else:
            outputs |= {"head": self.model_head, "classes": settings["classes"]}
            outputs["scores"] = "logits" if settings["logits"] else "probabilities"
        resize = (
            {"fit": "stretch"}
            if settings["fit"] == "stretch"
            else {"fit": "letterbox", "anchor": settings["fit"], "pad_value": 114}
        )
        spec = {"version": 1, "size": {"width": width, "height": height}, "color": "rgb", "outputs": outputs}
        spec |= {"resize": {**resize, "interpolation": "opencv-linear"}, "normalize": {"units": "0-1"}}
        (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
        is_function = settings["style"] == "returned"
        return {
            "spec": "spec.yaml",
            "deploy": "app.py:detect" if is_function else "python app.py",
            "deploy_takes": "bgr" if is_function else None,
            "mean_values": [0],
            "std_values": [255],
            "outputs": True,
            "onnx": "model.onnx" if self.has_onnx else None,
        }


def draw_case(seed: int, index: int, **fixed: Any) -> DecoderCase:
    """Only what hides a fault altogether is ruled out. `fixed` overrides the settings, and "has_onnx"."""
    pick = random.Random(f"{seed}:{index}")
    fault = fixed.get("fault", None if pick.random() < _RIGHT_SHARE else pick.choice(list(FAULTS)))
    code, heads = FAULTS.get(fault, ("", HEADS))
    head = fixed.get("head") or pick.choice(heads)
    may_be_raw = head in FAULTS["sigmoid-missing"][1] and fault not in ("sigmoid-twice", "other-head")
    needs_classes = code in ("decoding.label-offset", "decoding.nms")
    # As text, a centre and a size pass for a box in another format.
    styles = (
        DRAWN
        if fault == "size-as-corner"
        else [each for each in STYLES if "mapping" not in code or each != DRAWN[-1]]
    )
    if fault == "centre-as-corner":  # It would print exactly what a right decoder of centres prints.
        styles = [each for each in styles if each != "sizes printed"]
    labels = ["{name} {score:.2f}", "{name}: {score:.0%}", "{name} {score:.3f}"]
    settings = {
        "head": head,
        "fault": fault,
        "style": pick.choice(styles),
        "size": pick.choice([(640, 640), (640, 640), (416, 416), (320, 320), (640, 384)]),
        "classes": pick.choice(
            [1, 2, 3, 6, 20, 80, 80, 91][needs_classes:] if fault != "eighty-classes" else [1, 3, 20, 91]
        ),
        "logits": fault == "sigmoid-missing" or (may_be_raw and pick.random() < 0.5),
        "anchors": pick.choice([YOLOV5, YOLOV7, [round(each * pick.uniform(0.6, 1.4)) for each in YOLOV5]]),
        "fit": _FITS.get(fault) or pick.choice(["center", "center", "top-left", "stretch"]),
        "threshold": pick.choice([0.001, 0.1, 0.25, 0.25, 0.45, 0.6, 0.8, 0.95]),
        "iou": pick.choice([0.3, 0.45, 0.6]),
        "most": pick.choice([20, 100, 300] if "nms" in code else [1, 20, 100, 300, 300]),
        # Without scores on show, a sigmoid too many or too few can be no more than another threshold.
        "label": pick.choice(labels if "sigmoid" in code or fault == "dequantized" else [*labels, "{name}"]),
        "clips": pick.random() < 0.6,
        "loops": pick.random() < 0.25,
        "zero_point": pick.choice([-128, -128, -14, 37]),
        "step": pick.choice([1 / 255, 0.0039, 0.0831, 2.57]),
    } | fixed
    others = [each for each in HEADS if each != head and {each, head} != {"yolov8-six", "yolov8-nine"}]
    model_head = fixed.get("model_head") or (pick.choice(others) if fault == "other-head" else head)
    states_anchors = model_head == "yolov5" and (fault == "other-anchors" or pick.random() < 0.5)
    return DecoderCase(settings, model_head, fixed.get("has_onnx", pick.random() < 0.6), states_anchors)
