"""The nearest fixed geometry to training whose size follows the source."""

from typing import get_args

from preproc_guard.identify.recovered import Recovered
from preproc_guard.spec.fields import Size
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.spec.resize import Resize, Rounding

_ENLARGES = 1.25
"""Rounding a small source up to a multiple of 32 enlarges it less."""


def rule_at(side: Recovered, size: Size) -> tuple[Resize, int]:
    """A letterbox, and how many of the probed sources it scales exactly as the side does."""
    plans, outline = [each.plan for each in side.sizes.values()], side.outline
    vertical = {"start": "top", "end": "bottom"}.get(outline.vertical or "")
    horizontal = {"start": "left", "end": "right"}.get(outline.horizontal or "")
    anchor = "-".join(filter(None, (vertical, horizontal))) or "center"
    if not (outline.vertical or outline.horizontal):
        anchor = "top-left"  # Where a batch of such pictures is padded, as for DETR.
    elif "centre" not in (outline.vertical, outline.horizontal):
        anchor = f"{vertical or 'top'}-{horizontal or 'left'}"
    fields = {
        "fit": "letterbox",
        "interpolation": "opencv-linear",
        "anchor": anchor,
        "upscale": any(plan.x.scale > _ENLARGES for plan in plans),
        "fill_height": all(plan.y.resized == size.height for plan in plans),
    }

    def agreeing(rule: Resize) -> int:
        ours = (plan_geometry(rule, size, plan.x.source, plan.y.source) for plan in plans)
        pairs = zip(ours, plans, strict=True)
        return sum((a.x.resized, a.y.resized) == (b.x.resized, b.y.resized) and b.resizes for a, b in pairs)

    roundings = sorted(get_args(Rounding), key=lambda each: each != "round")
    rule = max((Resize.model_validate({**fields, "size_rounding": each}) for each in roundings), key=agreeing)
    return rule, agreeing(rule)
