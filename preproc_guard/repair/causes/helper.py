"""The short function that a patch adds, to resize and place the picture as training does."""

from preproc_guard.explain.geometry_fixes import PYTHON, geometry_lines
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.rules import fitting_rules, model_size
from preproc_guard.repair.causes.case import Case
from preproc_guard.repair.causes.padding import wanted_pad
from preproc_guard.repair.causes.resampling import resize_code, wanted_resampler
from preproc_guard.repair.constants import as_tuple
from preproc_guard.repair.patch import CodePatch, WithheldError, fresh_name
from preproc_guard.repair.sources import PythonFile
from preproc_guard.repair.steps import ImageStep
from preproc_guard.repair.trace import Seen

_PLACEMENT = "new_w, new_h, left, top"


class Helper:
    def __init__(self, case: Case, patch: CodePatch, like: Recovered | None = None) -> None:
        """It has the geometry of `like`, by default training."""
        side = like or case.pair.expected
        size, rules = model_size(side), fitting_rules(side)
        found = ((rule, geometry_lines(rule, size, PYTHON)) for rule in rules if size)
        rule, lines = next(((rule, lines) for rule, lines in found if lines), (None, None))
        if not rule or not lines or not size:
            raise WithheldError(f"The geometry of {side.noun} takes more than a few lines. `emit` writes it.")
        self._case, self._patch, self._lines = case, patch, [each.partition("  #")[0] for each in lines]
        self.rule, self.size = rule, size
        self._placements: dict[PythonFile, str] = {}

    def placement(self, seen: Seen) -> str:
        """The name of a function of the source's width and height, which is added to that file."""
        if seen.source not in self._placements:
            name = self._placements[seen.source] = fresh_name(seen.source, "placement")
            about = '"""The size and the offset of a w x h picture in the input."""'
            self._add(seen, f"{name}(w, h)", [about, *self._lines, f"return {_PLACEMENT}"])
        return self._placements[seen.source]

    def add(self, seen: Seen, step: ImageStep, is_pil: bool, shares_placement: bool) -> str:
        source, patch, is_crop = seen.source, self._patch, self.rule.fit == "crop"
        name = "resize_and_crop" if is_crop else "letterbox"
        name = name if fresh_name(source, name) == name else fresh_name(source, f"{name}_as_trained")
        lines = [f'"""Resize and {"crop" if is_crop else "pad"} as in training."""']
        lines.append("w, h = image.size" if is_pil else "h, w = image.shape[:2]")
        is_there = shares_placement and source in self._placements
        lines += [f"{_PLACEMENT} = {self._placements[source]}(w, h)"] if is_there else self._lines
        resampler = wanted_resampler(self._case, is_pil)
        lines.append(f"image = {resize_code(patch, source, resampler, 'image', '(new_w, new_h)', is_pil)}")
        lines += self._crop(is_pil) if is_crop else self._pad(source, step, is_pil)
        self._add(seen, f"{name}(image)", lines)
        return name

    def _crop(self, is_pil: bool) -> list[str]:
        right, bottom = f"left + {self.size.width}", f"top + {self.size.height}"
        if is_pil:
            return [f"return image.crop((left, top, {right}, {bottom}))"]
        return [f"return image[top : {bottom}, left : {right}].copy()"]

    def _pad(self, source: PythonFile, step: ImageStep, is_pil: bool) -> list[str]:
        values, width, height = wanted_pad(self._case, step), self.size.width, self.size.height
        if is_pil:
            new = (
                f"{self._patch.library(source, 'PIL.Image')}.new(image.mode, "
                f"({width}, {height}), {as_tuple(values)})"
            )
            return [f"canvas = {new}", "canvas.paste(image, (left, top))", "return canvas"]
        fill = as_tuple(values[: 1 if len(set(values)) == 1 else None])
        shape = (height, width, step.picture["size"][2])[: len(step.picture.get("shape", "hwc"))]
        full = f"{self._patch.library(source, 'numpy')}.full({shape}, {fill}, image.dtype)"
        return [f"canvas = {full}", "canvas[top : top + new_h, left : left + new_w] = image", "return canvas"]

    def _add(self, seen: Seen, signature: str, body: list[str]) -> None:
        if any("math." in each for each in body):
            self._patch.library(seen.source, "math")
        self._patch.add_function(seen, [f"def {signature}:", *(f"    {each}" for each in body)])
