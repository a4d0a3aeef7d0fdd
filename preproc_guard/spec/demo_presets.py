"""The presets that copy a demo of Rockchip's model zoo, and not what the model's authors do."""

from functools import cache

from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import Spec

DEMO_PRESETS = ("deeplabv3", "ppocr-det", "retinaface")


def demo_note(spec: Spec) -> str | None:
    """Also for a copy of such a preset, whatever its chip and its settings for `check`."""
    name = _by_steps().get(_steps(spec))
    return name and (
        f"This is the recipe of the preset {name}, which copies Rockchip's demo, so that demo passes against "
        f"itself. The model's authors resize as the preset {name}-upstream does."
    )


@cache
def _by_steps() -> dict[object, str]:
    return {_steps(load_spec(name)): name for name in DEMO_PRESETS}


def _steps(spec: Spec) -> object:
    return spec.size, spec.color, spec.resize, spec.mean_values, spec.std_values
