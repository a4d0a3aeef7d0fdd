"""The words for what moves the picture: `orientation`, `geometry`, `padding` and `interpolation`."""

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.orientation import rotation_between
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.geometry_fixes import geometry_fix
from preproc_guard.explain.words import (
    ORIENTATIONS,
    Wording,
    anchor_words,
    nouns,
    outline_words,
    pad_words,
    resampler_words,
    size_words,
)
from preproc_guard.identify.measure.kernel_shape import fit_kernel
from preproc_guard.identify.outline import extent
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.spec.constants import numbers, shortest
from preproc_guard.spec.geometry import Plan
from preproc_guard.spec.model import Orientation
from preproc_guard.targets.rknn.model_input import shape_words
from preproc_guard.words import some

_UNDO: dict[Orientation, str] = {
    "flip-horizontal": "cv2.flip(image, 1)",
    "flip-vertical": "cv2.flip(image, 0)",
    "rotate-180": "cv2.rotate(image, cv2.ROTATE_180)",
    "rotate-90": "cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE)",
    "rotate-270": "cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)",
    "transpose": "cv2.transpose(image)",
    "transverse": "cv2.flip(cv2.transpose(image), -1)",
}


def orientation(found: kinds.PictureDifference, pair: Pair) -> Wording:
    ours, theirs = (size.orientation for size in found.example)
    rotation, (who, reference), sizes = rotation_between(ours, theirs), nouns(pair), found.by_size or {}
    everywhere = sizes.keys() == pair.expected.sizes.keys() & pair.observed.sizes.keys()
    hint = "; to go from HWC to CHW, use transpose(2, 0, 1)" if rotation == "transpose" else ""
    return Wording(
        f"{who}'s picture is {ORIENTATIONS[rotation]}, compared with {reference}'s.",
        ORIENTATIONS[ours],
        ORIENTATIONS[theirs],
        "The ramps run the other way" + ("." if everywhere else f" at {', '.join(map(str, sizes))}."),
        f"image = {_UNDO[rotation]}  # or drop the step that rotates it{hint}",
    )


def exif(found: kinds.ExifDifference, pair: Pair) -> Wording:
    who, reference = nouns(pair)
    ours, theirs = ("applies" if side.applies_exif else "ignores" for side in pair.sides)
    shown = "Camera frames carry no tag, so only photo files are affected."
    if found.photos:
        shown = f"{len(found.photos)} of your photos carry such a tag, among them {found.photos[0]}."
    fix = "image = cv2.imread(path, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)"
    if pair.expected.applies_exif:
        fix = "image = ImageOps.exif_transpose(Image.open(path))  # cv2.imread(path) applies it too"
    summary = f"{who} {theirs} EXIF orientation, and {reference} {ours} it."
    evidence = f"A JPEG tagged with orientation 6 comes out rotated on one side only. {shown}"
    return Wording(summary, f"{ours} the tag", f"{theirs} the tag", evidence, fix)


def geometry(found: kinds.GeometryDifference, pair: Pair) -> Wording:
    (who, reference), ours, theirs = nouns(pair), pair.expected.outline, pair.observed.outline
    anchors = anchor_words(ours), anchor_words(theirs)
    fault = {
        kinds.OtherSize: f"makes an input of {size_words(theirs)}, but {reference} uses {size_words(ours)}",
        kinds.OtherFit: f"uses a {theirs.fit}, but {reference} uses a {ours.fit}",
        kinds.OtherScale: f"scales the picture to another size than {reference}",
        kinds.OtherAnchor: f"anchors the picture at {anchors[1]}, but {reference} at {anchors[0]}",
        kinds.OtherOffset: f"places the picture at another offset than {reference}",
        kinds.OtherRounding: "rounds a size or an offset differently, which moves the picture slightly",
    }[type(found)]
    if type(found) is kinds.OtherScale and theirs.scaling == "unresized":
        fault = f"cuts {size_words(theirs)} out of the source without scaling it, unlike {reference}"
    (right, wrong), source = (_plan_words(size.plan) for size in found.example), found.example[1].source
    if isinstance(found, kinds.OtherRounding):
        evidence = f"That is for a {source} source; {len(found.by_size or ())} of the probed sizes differ."
    else:
        evidence = f"A {source} source becomes {wrong}, against {right}."
        if outline_words(ours) != outline_words(theirs):
            right, wrong = outline_words(ours), outline_words(theirs)
    if found.box_shift:
        evidence += f" The picture moves by up to {found.box_shift:.1f} source px."
    fix = _fixed_size_fix(pair) if pair.has_other_canvas else geometry_fix(pair.expected)
    return Wording(f"{who} {fault}.", right, wrong, evidence, fix)


def _fixed_size_fix(pair: Pair) -> str:
    largest = max(
        max(round(extent(axis)) for axis in (each.plan.x, each.plan.y))
        for each in pair.expected.sizes.values()
    )
    return (
        f"Scale the picture as {pair.expected.noun} does, which makes it up to {largest} px long, and "
        "pad it.\n"
        "preproc-guard init --train SIDE --size WxH  # writes that as a spec"
    )


def canvas(found: kinds.OtherCanvas, pair: Pair) -> Wording:
    (who, reference), (ours, theirs) = nouns(pair), found.example
    evidence = (
        f"A {theirs.source} source becomes {_plan_words(theirs.plan)}, against {_plan_words(ours.plan)}"
    )
    evidence += f" on {ours.plan.x.size}x{ours.plan.y.size}. The scale is the same wherever the picture fits."
    return Wording(
        f"{who} pads to a fixed {pair.observed.size}, and {reference}'s size follows the source.",
        outline_words(pair.expected.outline),
        outline_words(pair.observed.outline),
        evidence,
        "That is usual on an NPU, and seldom costs much. To see what, validate the model at the fixed size.",
    )


def warp(_: Difference, pair: Pair) -> Wording:
    who, reference = nouns(pair)
    ours, theirs = (side.warp for side in pair.sides)
    summary = f"{who} warps the picture otherwise than {reference}."
    if ours is None or theirs is None:
        warps, other = (reference, pair.observed.noun) if theirs is None else (who, reference)
        summary = f"{warps.capitalize()} warps the picture, as face alignment does, and {other} does not."
    expected, observed = (
        "a warp that rotates or shears"
        if side.warp is not None
        else outline_words(side.outline)
        if side.sizes
        else "no warp"
        for side in pair.sides
    )
    return Wording(
        summary,
        expected,
        "another such warp" if observed == expected else observed,
        "After a warp, each ramp climbs along both axes of the output.",
        "Call the same cv2.warpAffine, with the same matrix, on both sides.",
    )


def wrong_shape(found: kinds.WrongShape, pair: Pair) -> Wording:
    (who, reference), ours, theirs = nouns(pair), shape_words(found.expected), shape_words(found.observed)
    evidence = f"That is for {found.image}. RKNN never resizes."
    if not isinstance(found, kinds.Unresized):
        summary = (
            f"For some of your photos, {pair.observed.noun}'s array has another shape than {reference}'s."
        )
        fix = (
            'Resize every image, and read it in colour: cv2.imread(path), or Image.open(path).convert("RGB").'
        )
        return Wording(summary, ours, theirs, evidence, fix)
    if pair.expected.resizes and pair.expected.sizes:
        ours, fix = outline_words(pair.expected.outline), geometry_fix(pair.expected)
    else:
        fix = f"Resize to width {found.expected.width} and height {found.expected.height}."
    return Wording(
        f"{who} never resizes, so your sources reach the model as they are.", ours, theirs, evidence, fix
    )


def stale_pad(_: Difference, pair: Pair) -> Wording:
    padded = pair.expected.widest_pad
    return Wording(
        f"{nouns(pair)[0]} never clears its canvas, so the pad holds parts of earlier images.",
        f"a pad of {pad_words(padded)}" if padded else "the same pad for every image",
        "whatever was last written there",
        "The same image gives another pad after an image of another shape.",
        f"canvas[:] = {numbers(padded.pad) if padded and padded.pad else 'pad_value'}  # before each "
        "image is pasted",
    )


def _plan_words(plan: Plan) -> str:
    x, y = plan.x, plan.y
    if not plan.fits_first:
        return f"{x.resized}x{y.resized} at ({x.offset}, {y.offset})"
    return f"its {x.span}x{y.span} window at ({x.start}, {y.start}), resized to {x.resized}x{y.resized}"


def unmeasured_size(_: Difference, pair: Pair) -> Wording:
    (who, reference), ours, theirs = nouns(pair), pair.expected.size, pair.observed.size
    summary = f"{who} makes an input of {theirs}, but {reference} uses {ours}."
    evidence = f"Its array has shape {pair.observed.sample.output.array.shape}."
    return Wording(
        summary, str(ours), str(theirs), evidence, f"Resize to width {ours.width} and height {ours.height}."
    )


def padding(found: kinds.PictureDifference, pair: Pair) -> Wording:
    (who, reference), (ours, theirs) = nouns(pair), found.example
    return Wording(
        f"{who} pads with {pad_words(theirs)}, but {reference} with {pad_words(ours)}.",
        pad_words(ours),
        pad_words(theirs),
        f"For a {theirs.source} source, the pad fills {theirs.border_share:.0%} of the input.",
        _pad_fix(ours),
        pair.observed.npu.set_pad(ours.pad) if ours.pad else None,
    )


def _pad_fix(expected: RecoveredSize) -> str:
    call = "image = cv2.copyMakeBorder(image, top, bottom, left, right"
    if expected.pad is None:
        mode = {"repeated": "REPLICATE", "mirrored": "REFLECT_101"}.get(expected.border or "")
        return f"{call}, cv2.BORDER_{mode})" if mode else "Compute the pad with the same code on both sides."
    values = [shortest(value, 0.02) for value in expected.pad]
    line = f"{call}, cv2.BORDER_CONSTANT, value={numbers(values)})"
    if all(value == int(value) for value in values):
        return line
    return f"{line}\nThat value does not fit uint8: pad a float32 image, or pad after normalising."


def resampler(found: kinds.OtherResampler, pair: Pair) -> Wording:
    (who, reference), (ours, theirs), sizes = nouns(pair), found.example, found.by_size or {}
    own = "a grid of its own, as fx= or a warp gives"
    grid = own if theirs.sampling.shifts else f"the {theirs.resampler.grid} grid"
    antialiases = "antialiases" if theirs.resampler.antialias else "does not antialias"
    fault = {
        "unknown": f"resamples otherwise than {reference}, and one of them in no known way",
        "grid": f"samples on {grid}, up to {found.shift:.2f} source px from {reference}'s",
        "rounding": "takes the other neighbour where a sample lies halfway between two pixels",
        "antialias": f"{antialiases} when it shrinks, unlike {reference}",
        "kernel": f"resizes with {theirs.resampler.name}, but {reference} with {ours.resampler.name}",
    }[found.aspect]
    evidence = f"Replayed on noise, they differ at {len(sizes)} of the probed sizes, most at {theirs.source}."
    if found.shift > 0.05 and found.aspect != "rounding":
        evidence += (
            f" There the samples lie up to {found.shift:.2f} source px from where {reference} takes them."
        )
    if by_rga := pair.observed.info.rga_sizes:
        evidence += f" That is its CPU code: it uses RGA for {some(sorted(by_rga), 3)}."
        evidence += " --source-size says which is yours." * (not pair.source_sizes)
    fix = _resize_fix(ours)
    if theirs.is_unknown:
        nearest = theirs.resampler.name
        if shape := fit_kernel(theirs.x, theirs.plan.x):
            evidence += (
                f" Its kernel there is {shape.width:.1f} source px wide, and shifted by {shape.shift:+.2f}."
            )
        left = pair.stats((theirs.levels(theirs.scene) - theirs.scene_replay)[theirs.picture_mask()])
        evidence += f" The nearest known one, {nearest}, still differs by {left.mean:.1f} levels on average"
        evidence += f" and {left.max:.0f} at most."
        fix += f"\nIf it is hardware such as RGA, train with `interpolation: {nearest}`, "
        fix += "and pass --allow interpolation.unknown."
    return Wording(f"{who} {fault}.", resampler_words(ours), resampler_words(theirs), evidence, fix)


def rga(found: kinds.ResizedByRga, pair: Pair) -> Wording:
    (who, reference), ours, sizes = nouns(pair), found.example[0], some(list(found.by_size or ()), 3)
    how = "may weigh pixels otherwise than" if ours.resampler.antialias else "shrinks by averaging, unlike"
    return Wording(
        f"{who} resizes with RGA, which {how} {reference}'s {ours.resampler.name}.",
        resampler_words(ours),
        "RGA, whose weights are not published",
        f"RGA resized {sizes}. The size is an estimate: the mock's filter is not RGA's.",
        "Measure it on a board with the capture library, or train with `interpolation: pillow-bilinear`.",
    )


def _resize_fix(expected: RecoveredSize) -> str:
    resampler = expected.resampler
    if expected.is_unknown or expected.sampling.shifts:
        return "Call the same resize, with the same arguments, on both sides."
    if resampler.library == "opencv":
        return f"image = cv2.resize(image, (new_w, new_h), interpolation={resampler.argument})"
    if resampler.library == "pillow":
        return f"image = np.asarray(Image.fromarray(image).resize((new_w, new_h), {resampler.argument}))"
    if resampler.library == "torch":
        return f"batch = F.interpolate(batch, (new_h, new_w), {resampler.argument})"
    return "Sample bilinearly at source position i * (w / new_w), with no half-pixel offset."


def overshoot(found: kinds.Overshoot, _: Pair) -> Wording:
    assert found.size
    return Wording(
        "The sides use one kernel, but clip its overshoot beyond black and white differently.",
        "the same values at hard edges",
        f"up to {found.size.max:.0f} grey levels between them, on {found.photo}",
        "They agree on the probes, and on that photo away from black and white.",
        "Resize in one number type on both sides: uint8 clips the overshoot, and floats keep it.",
    )
