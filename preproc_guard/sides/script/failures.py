"""Saying why a script gave nothing."""

from collections.abc import Iterable
from pathlib import Path

from preproc_guard.errors import SideError
from preproc_guard.sides.script.command import TIMEOUT_VARIABLE
from preproc_guard.worker.naming import closeness
from preproc_guard.worker.recording import Outcome


def shown(path: str) -> str:
    """Relative to the current folder, where it lies inside."""
    return path.removeprefix(f"{Path.cwd()}/")


def listing(models: Iterable[str]) -> str:
    return ", ".join(map(shown, models))


def one_line(outcome: Outcome) -> str:
    last = f": {outcome.output[-1].strip()}" if outcome.output and not outcome.of_kind("crashed") else ""
    return f"it {outcome.ending} before its inference{last}"


def no_inference(label: str, outcome: Outcome, wanted: str | None, models: Iterable[str]) -> SideError:
    models = list(models)
    if outcome.crashed or outcome.timed_out_after is not None:
        reason = "No inference on the image came before that." if outcome.of_kind("started") else ""
    elif not outcome.of_kind("read"):
        reason = (
            "It read no image through cv2.imread, cv2.imdecode, cv2.VideoCapture or PIL.Image.open. "
            "If it lists a folder, that must hold an image."
        )
    elif wanted and not closeness(wanted, models):
        reason = f"It has no model called {wanted}. It loads {listing(models) or 'none'}."
    elif wanted:
        reason = (
            f"It never ran {wanted} on the image. Other RKNN models return zeros, so a model that waits for "
            "their detections is not reached: check its preprocessing as a function."
        )
    else:
        reason = "It read an image, but no inference in RKNN, onnxruntime or PyTorch depended on it."
    return script_error(label, outcome, reason)


def script_error(label: str, outcome: Outcome, reason: str) -> SideError:
    sentences = [f"The script {label} {outcome.ending.rstrip('.')}.", reason]
    if outcome.timed_out_after is not None:
        sentences.append(f"If it needs longer, set {TIMEOUT_VARIABLE} to more seconds.")
    elif outcome.crashed and (outcome.of_kind("early") or outcome.of_kind("unrelated")):
        sentences.append("RKNN returns zeros for calls that do not depend on the image.")
    sentences += [f"It was not allowed to run: {each['command']}." for each in outcome.of_kind("install")[:1]]
    sentences.append("The end of its output:" if outcome.output else "It printed nothing.")
    return SideError("\n  ".join([" ".join(filter(None, sentences)), *outcome.output]))
