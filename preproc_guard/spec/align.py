"""The `align` section: where a face's landmarks must lie in the model's input."""

from typing import Literal

from pydantic import Field, model_validator

from preproc_guard.spec.fields import Section, Size, problem

ARCFACE_SIDE = 112
# The eyes, the nose and the mouth's corners, left in the picture first. As InsightFace publishes them.
ARCFACE = (38.2946, 51.6963, 73.5318, 51.5014, 56.0252, 71.7366, 41.5493, 92.3655, 70.7299, 92.2041)


class Align(Section):
    template: Literal["arcface"] | None = Field(
        None, description="InsightFace's five points, for 112x112 and its multiples."
    )
    landmarks: tuple[float, ...] = Field(
        (), description="Or your own: x and y of each, in the model's pixels."
    )

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> "Align":
        if bool(self.template) == bool(self.landmarks):
            raise problem("", "needs either `template: arcface` or `landmarks`")
        places = set(zip(self.landmarks[::2], self.landmarks[1::2], strict=False))
        if self.landmarks and (len(self.landmarks) % 2 or len(places) < 2):
            raise problem("landmarks", "must hold x and y of at least two different points")
        return self

    def points(self, size: Size) -> tuple[float, ...]:
        """x and y in turn. Whole numbers are pixels' centres, as in cv2.warpAffine."""
        return self.landmarks or tuple(each * size.width / ARCFACE_SIDE for each in ARCFACE)
