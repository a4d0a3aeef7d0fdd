"""The `outputs` section: what a model's files cannot show about its head."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from preproc_guard.spec.fields import Pixels, Section, problem

HeadName = Literal[
    "yolov8",
    "yolov8-nine",
    "yolov8-six",
    "yolov8-pose",
    "yolov8-obb",
    "yolov8-seg",
    "yolov5",
    "yolov5-single",
    "yolov5-seg",
    "yolox",
    "yolox-single",
    "yolov10",
    "retinaface",
    "classifier",
]
# ImageNet-21k has the most classes of any usual model.
MOST_CLASSES = 30000


class OutputsSection(Section):
    head: HeadName | None = Field(
        None, description="Give it if there is no model file, or if its shapes fit several heads."
    )
    classes: int | None = Field(None, ge=1, le=MOST_CLASSES, description="The number of classes.")
    scores: Literal["probabilities", "logits"] | None = Field(
        None, description="`probabilities` if the model holds the sigmoid or softmax."
    )
    strides: tuple[Pixels, ...] = Field(
        (), description="One for each level, finest first. Default: 8, 16, 32."
    )
    anchors: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        (), description="Width and height of each, in pixels, finest level first."
    )

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> "OutputsSection":
        if list(self.strides) != sorted(set(self.strides)):
            raise problem("strides", "must rise, as in `[8, 16, 32]`")
        if len(self.anchors) % (2 * max(len(self.strides), 1)):
            raise problem(
                "anchors", "must hold a width and a height for each anchor, and as many for each level"
            )
        return self
