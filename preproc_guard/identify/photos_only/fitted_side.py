"""A side that answers probes as a recorded side's photos say that it would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import SideError
from preproc_guard.identify.measure.arrangement import Rearrangement, find_arrangement, rearrange
from preproc_guard.identify.measure.buffers import Buffer, read_buffer
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.photos_only.colors import Colors, block_means, fit_colors
from preproc_guard.identify.photos_only.registration import Placing, register
from preproc_guard.identify.photos_only.resampling import Choice, choose_resampling
from preproc_guard.identify.replay import Recipe
from preproc_guard.pixels.images import exif_orientation
from preproc_guard.pixels.orientation import compose, orient
from preproc_guard.probes.patterns import EXIF
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.sides.base import Failure, Output, Side, SideWrapper
from preproc_guard.spec.model import Orientation
from preproc_guard.worker.images import InputImage


@dataclass(eq=False)
class PhotoFit:
    photo: Photo
    buffer: Buffer
    host: Array
    placing: Placing
    choice: Choice | None = None
    recipe: Recipe | None = None


class FittedSide(SideWrapper):
    """`reference` is the other side, fitted alike. It decides only what the photos leave open."""

    colors: Colors

    def __init__(self, side: Side, photos: Sequence[Photo], reference: "FittedSide | None") -> None:
        super().__init__(side)
        answers = zip(photos, side.run(photos), strict=True)
        model = side.info.model_shape
        results = {photo: read_buffer(output, model) for photo, output in answers}
        buffers = {photo: result for photo, result in results.items() if isinstance(result, Buffer)}
        if not buffers:
            reasons = (result.reason for result in results.values() if isinstance(result, Failure))
            raise SideError(f"{self.info.label} failed on {photos[0].file}: {next(reasons)}")
        self._is_signed = _is_signed(list(buffers.values()))
        self._steps = _arrangement([self._unsigned(each.image) for each in buffers.values()], model)
        self.fits = {photo: fit for photo, buffer in buffers.items() if (fit := self._place(photo, buffer))}
        hint = reference.colors.transform if reference else None
        self.colors = self._fit_colors(hint)
        for photo, fit in self.fits.items():
            theirs = reference.fits.get(photo) if reference else None
            fit.choice = self._choose(fit, theirs.choice if theirs else None)
        self.colors = self._fit_colors(hint)
        self.applies_exif, self._orientation = self._orientations()
        self.by_size = {self.size_of(fit): fit for fit in sorted(self.fits.values(), key=_sureness)}

    def size_of(self, fit: PhotoFit) -> SourceSize:
        return SourceSize.of(Photo(fit.photo.file, rotated=bool(self.applies_exif)).pixels())

    def answer(self, image: InputImage) -> Output | Failure:
        return self._answer(image) if isinstance(image, Probe) else self._side.answer(image)

    def _answer(self, probe: Probe) -> Output | Failure:
        fit = self.by_size.get(probe.size)
        if fit is None or probe.pattern == EXIF:
            return Failure("none of the photos has that size")
        transform = self.colors.transform
        fit.recipe = fit.recipe or self._recipe(fit, transform, self._orientation)
        values = fit.recipe.replay(probe.pixels()) * transform.gain + transform.offset
        output = replace(fit.buffer.output, array=fit.buffer.output.array.copy())
        buffer = read_buffer(output, fit.buffer.shape)
        assert isinstance(buffer, Buffer)
        if output.array.dtype.kind in "ui":
            # A fitted offset must not carry white beyond the type, which would pass for the side's own wrap.
            limits = np.iinfo(np.uint8 if self._is_signed else output.array.dtype)
            values = np.rint(values).clip(limits.min, limits.max).astype(np.int64)
        places = rearrange(np.arange(buffer.image.size).reshape(buffer.shape), self._steps)
        seen = np.isfinite(places)
        buffer.image[np.unravel_index(places[seen].astype(int), buffer.shape)] = values[seen]
        return output

    def _unsigned(self, image: Array) -> Array:
        return image.astype(np.uint8) if self._is_signed else image

    def _place(self, photo: Photo, buffer: Buffer) -> PhotoFit | None:
        host = rearrange(self._unsigned(buffer.image), self._steps).astype(np.float32)
        source, output = photo.pixels().mean(axis=2, dtype=np.float32), host[:, :, :3].mean(axis=2)
        placing = register(source, output) or register(source, -output)
        return PhotoFit(photo, buffer, host, placing) if placing else None

    def _fit_colors(self, hint: PixelTransform | None) -> Colors:
        blocks = [block_means(_picture_of(fit), fit.host) for fit in self.fits.values()]
        is_bytes = any(fit.buffer.image.dtype.itemsize == 1 for fit in self.fits.values())
        colors = fit_colors(blocks, hint, is_bytes) if blocks else None
        if colors is None:
            raise SideError(
                f"The outputs in {self.info.label} do not look like the photos that they are named after, "
                "under any resize, crop, rotation or layout. Check the names, or dump the probes of "
                "`preproc-guard probes DIR`, which show more."
            )
        return colors

    def _choose(self, fit: PhotoFit, hint: Choice | None) -> Choice:
        transform = self.colors.transform
        channel = min(1, len(transform.mix) - 1)
        turned = np.ascontiguousarray(orient(fit.photo.pixels(), fit.placing.orientation))
        plane = cv2.transform(turned, transform.mix[channel, None]).astype(np.float32)
        return choose_resampling(plane.reshape(turned.shape[:2]), fit.host[:, :, channel], fit.placing, hint)

    def _recipe(self, fit: PhotoFit, transform: PixelTransform, orientation: Orientation) -> Recipe:
        assert fit.choice
        border = transform.image_levels(fit.host)[~np.isfinite(_picture_of(fit, inset=-1)[:, :, 0])]
        border = border[np.isfinite(border).all(axis=1)]
        pad = np.median(border, axis=0).clip(0, 255).round(2) if len(border) else np.zeros(len(transform.mix))
        return Recipe(transform.mix, orientation, fit.choice.plan, fit.choice.resampler, None, tuple(pad))

    def _orientations(self) -> tuple[bool | None, Orientation]:
        """Whether the tag is applied, and the turn that every photo gets. Fits that disagree are dropped."""
        tags = {photo: exif_orientation(photo.file) for photo in self.fits}

        def agreeing(reading: tuple[bool, Orientation]) -> list[Photo]:
            applies, turn = reading
            wanted = {photo: compose(tag, turn) if applies else turn for photo, tag in tags.items()}
            return [photo for photo, fit in self.fits.items() if fit.placing.orientation == wanted[photo]]

        turns: list[Orientation] = ["none", *(fit.placing.orientation for fit in self.fits.values())]
        reading = max(
            ((applies, turn) for turn in turns for applies in (False, True)), key=lambda r: len(agreeing(r))
        )
        kept = agreeing(reading)
        self.fits = {photo: self.fits[photo] for photo in kept}
        return reading[0] if any(tags[photo] != "none" for photo in kept) else None, reading[1]


def _sureness(fit: PhotoFit) -> float:
    return 1 / len(fit.choice.rivals) if fit.choice and fit.choice.rivals else 0.0


def _is_signed(buffers: Sequence[Buffer]) -> bool:
    """Whether int8 values jump less between neighbours when they are taken for uint8."""

    def roughness(as_type: type) -> float:
        return sum(
            float(np.abs(np.diff(b.image.astype(as_type).astype(int), axis=1)).mean()) for b in buffers
        )

    return buffers[0].image.dtype == np.int8 and roughness(np.uint8) < roughness(np.int8)


def _arrangement(images: Sequence[Array], model: Shape | None) -> tuple[Rearrangement, ...]:
    if any(image.shape != images[0].shape for image in images):
        return ()
    return find_arrangement([images[0], images[-1], images[len(images) // 2]], images[0], model)


def _picture_of(fit: PhotoFit, inset: int = 2) -> Array:
    """The photo where it was found in the output, in RGB, and NaN elsewhere."""
    x, y = fit.placing.x, fit.placing.y
    if fit.choice and fit.choice.rivals:
        recipe = Recipe(
            np.eye(3), fit.placing.orientation, fit.choice.plan, fit.choice.resampler, None, (0,) * 3
        )
        picture = recipe.replay(fit.photo.pixels())
    else:
        turned = np.ascontiguousarray(orient(fit.photo.pixels(), fit.placing.orientation))
        smooth = cv2.blur(turned, (max(round(x.line.step), 1) | 1, max(round(y.line.step), 1) | 1))
        warp = np.array([[x.line.step, 0, x.line.origin], [0, y.line.step, y.line.origin]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(smooth, warp, (x.size, y.size), flags=flags).astype(np.float32)
    inside = np.zeros((y.size, x.size), bool)
    rows, columns = (slice(max(a.picture.start + inset, 0), a.picture.stop - inset) for a in (y, x))
    inside[rows, columns] = True
    picture[~inside] = np.nan
    return picture
