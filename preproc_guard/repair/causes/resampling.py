"""`interpolation`: the flag of a resize, or the library that it is made with."""

from functools import partial

from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.repair.causes.case import Blame, Case, Edit
from preproc_guard.repair.constants import set_flag, written_at
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.sources import PythonFile
from preproc_guard.repair.steps import ImageStep
from preproc_guard.repair.trace import Seen
from preproc_guard.spec.resamplers import RESAMPLERS, Resampler

_MODULES = {"opencv": "cv2", "pillow": "PIL.Image"}


def wanted_resampler(case: Case, is_pil: bool) -> Resampler:
    """Of those that give training's pixels at every size, the one in the picture's own library."""
    sizes: list[RecoveredSize] = [each for each in case.pair.expected.sizes.values() if each.plan.resizes]
    names = set(RESAMPLERS).intersection(*(each.sampling.resamplers for each in sizes))
    found = [each for name, each in RESAMPLERS.items() if name in names and each.library in _MODULES]
    if not found or any(each.is_unknown or each.sampling.shifts for each in sizes):
        raise WithheldError(
            "No one call of OpenCV or Pillow resizes as training does. `emit` writes code that does."
        )
    return next((each for each in found if (each.library == "pillow") == is_pil), found[0])


def resize_code(
    patch: CodePatch, source: PythonFile, resampler: Resampler, image: str, size: str, is_pil: bool
) -> str:
    library = patch.library(source, _MODULES[resampler.library])
    flag = f"{library}.{resampler.argument.partition('.')[2]}"
    if resampler.library == "pillow":
        resized = f"{image if is_pil else f'{library}.fromarray({image})'}.resize({size}, {flag})"
        return resized if is_pil else f"{patch.library(source, 'numpy')}.array({resized})"
    pixels = f"{patch.library(source, 'numpy')}.asarray({image})" if is_pil else image
    resized = f"{library}.resize({pixels}, {size}, interpolation={flag})"
    return f"{patch.library(source, 'PIL.Image')}.fromarray({resized})" if is_pil else resized


def size_of(step: ImageStep) -> Seen | None:
    return step.argument(0, "size") if step.is_pil else step.argument(1, "dsize", "size")


def _flag_of(step: ImageStep) -> Seen | None:
    if step.callee != "resize":
        return step.argument(99, "mode", "flags", "interpolation", "resample", "method")
    return step.argument(1, "resample") if step.is_pil else step.argument(5, "interpolation")


def resampler(case: Case, *others: Edit) -> Blame | None:
    resizes = case.path.where("resizes")
    if not resizes:
        return None
    step, flag = resizes[-1], _flag_of(resizes[-1])
    size = size_of(step)
    is_by_factor = step.callee == "resize" and (
        size is None or size.numbers is None or not size.numbers.any()
    )
    site = written_at(flag) if flag and not is_by_factor and not _changes_library(case, step) else step.seen
    return Blame(site, [partial(_set_resampler, case, step, is_by_factor), *others])


def _changes_library(case: Case, step: ImageStep) -> bool:
    try:
        return (wanted_resampler(case, step.is_pil).library == "pillow") != step.is_pil
    except WithheldError:
        return True


def _set_resampler(case: Case, step: ImageStep, is_by_factor: bool, patch: CodePatch) -> None:
    wanted, call, flag, size = wanted_resampler(case, step.is_pil), step.call, _flag_of(step), size_of(step)
    if step.callee != "resize" or not step.given or (step.before or {})["library"] == "torch":
        raise WithheldError("Only a call of cv2.resize or of Pillow's resize can be given another resampler.")
    module, name = _MODULES[wanted.library], wanted.argument.partition(".")[2]
    image = step.given.text
    if is_by_factor:
        factors = [step.argument(at, each) for at, each in ((3, "fx"), (4, "fy"))]
        lengths = (f"round({image}.shape[{1 - at}] * {each.text})" for at, each in enumerate(factors) if each)
        patch.replace(call, resize_code(patch, call.source, wanted, image, f"({', '.join(lengths)})", False))
    elif size and _changes_library(case, step):
        patch.replace(call, resize_code(patch, call.source, wanted, image, size.text, step.is_pil))
    elif flag:
        set_flag(patch, flag, module, name)
    elif not step.is_pil and (misplaced := step.argument(2)) and misplaced.numbers is not None:
        # The third argument of cv2.resize is `dst`.
        patch.replace(misplaced, f"interpolation={patch.library(call.source, module)}.{name}")
    else:
        keyword = "resample" if step.is_pil else "interpolation"
        patch.set_argument(call, None, keyword, f"{patch.library(call.source, module)}.{name}")
