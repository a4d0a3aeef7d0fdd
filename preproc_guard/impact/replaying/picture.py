"""Faults that move or resample the picture. The photo is prepared again, by training's recovered recipe."""

from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import OtherFit
from preproc_guard.identify.replay import Recipe
from preproc_guard.impact.replaying.recipes import Replayer
from preproc_guard.impact.scene import ComparedSides, NoFigureError, PhotoPair
from preproc_guard.pixels.orientation import orient
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import Plan

_PLACING = ("anchor", "offset_rounding", "offset_multiple")


class PictureFaults:
    """Each public method gives the grey levels that training would make with that one fault."""

    def __init__(self, sides: ComparedSides) -> None:
        self._pair = sides.pair
        self._ours = Replayer(sides.pair.expected, sides.train)
        self._theirs = Replayer(sides.pair.observed, sides.deploy, self._ours)
        self._proven: PhotoPair | None = None

    def exif(self, scene: PhotoPair) -> Array:
        pixels = scene.deploy.photo.pixels()
        if np.array_equal(pixels, scene.train.photo.pixels()):
            return scene.train.levels
        self._own_recipe(scene)
        upright = self._ours.upright(pixels)
        return self._ours.usual.as_output(self._ours.for_size_of(upright).replay(upright))

    def orientation(self, scene: PhotoPair) -> Array:
        theirs = self._theirs.usual
        if theirs.rotated_last and self._ours.usual.orientation == "none":
            return orient(scene.train.levels, theirs.orientation)
        self._own_recipe(scene)
        upright = self._theirs.upright(scene.train.photo.pixels())
        return theirs.as_output(self._ours.for_size_of(upright).replay(upright))

    def geometry(self, scene: PhotoPair) -> Array:
        return self._with_plan(scene, self._their_recipe(scene).plan)

    def anchor_alone(self, scene: PhotoPair) -> Array:
        return self._with_plan(scene, self._crossed(scene, self._ours, self._theirs))

    def scale_alone(self, scene: PhotoPair) -> Array:
        return self._with_plan(scene, self._crossed(scene, self._theirs, self._ours))

    def padding(self, scene: PhotoPair) -> Array:
        return self._render(scene, replace(self._own_recipe(scene), pad=self._their_pad()))

    def interpolation(self, scene: PhotoPair) -> Array:
        ours, theirs = self._own_recipe(scene), self._their_recipe(scene)
        if not self._theirs.fit(scene.deploy).is_exact:
            raise NoFigureError("no known resampler gives the deployed pixels")
        resampler = self._theirs.resampler_for(ours.plan, theirs)
        return self._render(scene, replace(ours, resampler=resampler, shifts=theirs.shifts))

    def _own_recipe(self, scene: PhotoPair) -> Recipe:
        """Without this proof, a row would also show whatever the recipe gets wrong."""
        recipe = self._ours.fit(scene.train).recipe
        if self._proven is not scene and not self._ours.reproduces(recipe, scene.train):
            raise NoFigureError("the recovered recipe does not give training's own pixels")
        self._proven = scene
        return recipe

    def _their_recipe(self, scene: PhotoPair) -> Recipe:
        """For the picture that training resizes, which a turn on one side may give another shape."""
        upright, recipe = self._upright(scene), self._theirs.fit(scene.deploy).recipe
        if (recipe.plan.y.source, recipe.plan.x.source) == upright.shape[:2]:
            return recipe
        return self._theirs.for_size_of(upright)

    def _their_pad(self) -> tuple[float, ...]:
        if self._theirs.has_patterned_border:
            raise NoFigureError("a border that repeats or mirrors the picture is not replayed")
        pad, theirs = np.array(self._ours.usual.recipe.pad), np.array(self._theirs.usual.recipe.pad)
        wanted, given = self._pair.channel_pairings[0]
        pad[wanted] = theirs[given]
        return tuple(pad)

    def _crossed(self, scene: PhotoPair, scaling: Replayer, anchoring: Replayer) -> Plan:
        if not scaling.rules or not anchoring.rules:
            raise NoFigureError("no rule tells the scale from the anchor")
        placing = {field: getattr(anchoring.rules[0], field) for field in _PLACING}
        return scaling.planned(
            scaling.rules[0].model_copy(update=placing), SourceSize.of(self._upright(scene))
        )

    def _with_plan(self, scene: PhotoPair, plan: Plan) -> Array:
        ours = self._own_recipe(scene)
        keeps_its_pad = self._pair.expected.widest_pad and not self._pair.of(OtherFit)
        pad = self._ours.usual.recipe.pad if keeps_its_pad or not plan.pads else self._their_pad()
        resampler = self._ours.resampler_for(plan, ours)
        return self._render(scene, replace(ours, plan=plan, pad=pad, resampler=resampler))

    def _upright(self, scene: PhotoPair) -> Array:
        return self._ours.upright(scene.train.photo.pixels())

    def _render(self, scene: PhotoPair, recipe: Recipe) -> Array:
        return self._ours.usual.as_output(recipe.replay(self._upright(scene)))
