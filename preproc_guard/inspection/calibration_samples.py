"""`calibration`: a list that the toolkit refuses, or samples that it prepares unlike inference."""

from collections.abc import Callable, Sequence

from preproc_guard.arrays import Shape
from preproc_guard.explain.words import outline_words
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.identify.outline import extent
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.rules import fitting_rules, model_size
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.targets.rknn.samples import SUFFIXES, CalibrationSample, is_file, paths_with_spaces
from preproc_guard.words import counted, some

_FEWEST_SAMPLES = 3
_NEARLY_STRETCHED = 0.03
"""A share of the model's side."""


def list_fault(conversion: Conversion, unreadable: Sequence[str]) -> Finding | None:
    listing, paths = conversion.calibration_list, conversion.calibration
    fix = "Correct the list: one path on each line, absolute or relative to the list's own folder."
    # The model may have been built on another machine, where the files do exist.
    is_absent = False
    if spaced := paths_with_spaces(listing) if listing else []:
        observed = f"a space in {some(spaced)}"
        fix = "Rename or copy the files to paths without spaces. The toolkit splits each line at them."
    elif not paths:
        observed = "no samples"
        if listing is None or not is_file(listing):
            observed, is_absent = (f"no file {listing}", True) if listing else ("no dataset", False)
        fix = "rknn.build(do_quantization=True, dataset='list.txt')  # 20 to 200 samples, one on each line"
    elif missing := [path for path in paths if not is_file(path)]:
        observed, is_absent = f"no such file: {some(missing)}", True
    elif foreign := [path for path in paths if path.suffix.lower() not in SUFFIXES]:
        observed, fix = f"another type of file: {some(foreign)}", "Save these samples as PNG."
    elif unreadable:
        observed, fix = some(unreadable), "Replace these samples, or take them off the list."
    else:
        return None
    return make_finding(
        "calibration.list",
        f"The calibration list{f' {listing.name}' if listing else ''} cannot be used.",
        f"readable files that end in {', '.join(SUFFIXES)}",
        observed,
        "The toolkit cannot quantise a model with it here, and its samples were not checked.",
        fix,
        severity="warning" if is_absent else "error",
    )


def too_few(conversion: Conversion) -> Finding | None:
    count = len(set(conversion.calibration))
    if count >= _FEWEST_SAMPLES:
        return None
    return make_finding(
        "calibration.count",
        f"The model is calibrated on only {counted(count, 'sample')}.",
        "20 to 200 samples",
        ", ".join(dict.fromkeys(path.name for path in conversion.calibration)),
        "Each layer's range comes from the samples, and whatever exceeds it later is clipped.",
        "List 20 to 200 images like those that the model will see.",
        severity="warning",
    )


def array_fault(
    arrays: Sequence[CalibrationSample], fed: Shape, known: Sequence[Shape], *, channels_last: bool
) -> Finding | None:
    """`known` holds the shapes that the converted model takes, where a file shows them."""
    shapes = {fed, *known}
    first = {(each.channels, each.height, each.width) for each in shapes}
    right = first | shapes if channels_last else first
    wanted = f"(1, {fed.channels}, {fed.height}, {fed.width})"
    transpose = "np.save(path, image.transpose(2, 0, 1)[None])"
    if wrong := [each for each in arrays if each.shape[1:] not in right]:
        is_resized = wrong[0].shape[1] == fed.channels
        # Only the converted file shows whether the model takes further sizes.
        may_be_dynamic = is_resized and not known
        return make_finding(
            "calibration.samples",
            f"The .npy calibration samples have the wrong {'size' if is_resized else 'layout'}.",
            f"{wanted}, channels first",
            f"{wrong[0].shape} in {some([each.path.name for each in wrong])}",
            "The toolkit neither resizes nor transposes an array, and refuses this one"
            + (" unless the model has dynamic shapes." if may_be_dynamic else "."),
            f"{transpose}  # with image prepared as for inference, at {fed.width}x{fed.height}",
            severity="warning" if may_be_dynamic else "error",
        )
    interleaved = [each.path.name for each in arrays if each.is_interleaved]
    if len(interleaved) <= len(arrays) / 2:
        return None
    return make_finding(
        "calibration.samples",
        "The .npy calibration samples were reshaped to channels-first, not transposed.",
        f"{wanted}, one plane for each channel",
        f"packed pixels in {some(interleaved)}",
        "Values three apart are more alike than neighbours, so the model is calibrated on stripes.",
        transpose,
        severity="warning",
    )


def stretch_fault(images: Sequence[CalibrationSample], side: Recovered, fed: Shape) -> Finding | None:
    resized = [each for each in images if each.shape[:2] != fed[:2]]
    if not resized:
        return None
    departure = _departure_from_stretch(side, fed)
    unlike = [each for each in resized if departure(each.shape[1], each.shape[0]) > _NEARLY_STRETCHED]
    if not unlike:
        return None
    named = [f"{each.path.name} ({each.shape[1]}x{each.shape[0]})" for each in unlike]
    does = "letterboxes" if side.outline.fit == "letterbox" else "crops"
    return make_finding(
        "calibration.geometry",
        f"The toolkit stretches the calibration images, while {side.noun} {does}.",
        outline_words(side.outline),
        f"stretch to {fed.width}x{fed.height} with INTER_LINEAR, for {some(named)}",
        f"{len(unlike)} of the {len(images)} images read come out unlike inference's, "
        "so each layer's range is taken from other pictures than it will see.",
        f"Prepare each image as inference does, and list the results as {fed.width}x{fed.height} PNGs.",
        severity="warning",
    )


def order_fault(fed_bgr: bool, *, surely_images: bool = True) -> Finding:
    fed, calibrated = ("BGR", "RGB") if fed_bgr else ("RGB", "BGR")
    return make_finding(
        "calibration.channel-order",
        f"Calibration images are read as {calibrated}, but the model takes {fed}.",
        f"quant_img_RGB2BGR={fed_bgr}",
        f"quant_img_RGB2BGR={not fed_bgr}",
        "The setting orders the channels of image files during calibration, and does nothing at "
        "inference." + " It is harmless if the samples were .npy files." * (not surely_images),
        f"rknn.config(..., quant_img_RGB2BGR={fed_bgr})",
        severity="warning",
    )


def _departure_from_stretch(side: Recovered, fed: Shape) -> Callable[[int, int], float]:
    """From a source's width and height, how far its picture is from just filling the model's input."""
    size, rules = model_size(side), fitting_rules(side)

    def departure(width: int, height: int) -> float:
        if not size or not rules:
            return abs(width * fed.height / (height * fed.width) - 1)
        plan = plan_geometry(rules[0], size, width, height)
        return max(abs(extent(axis) / axis.size - 1) for axis in (plan.x, plan.y))

    return departure
