"""Saying why a script gave nothing."""

from collections.abc import Iterable

from preproc_guard.errors import SideError
from preproc_guard.worker.naming import closeness, shown
from preproc_guard.worker.processes import TIMEOUT_VARIABLE
from preproc_guard.worker.recording import Recording

_WAITS = "Other RKNN models return zeros. To reach one that waits for their detections, add --outputs."
NAME_A_FUNCTION = (
    "Name the code that takes an image instead:\n"
    "  def detect(frame): ...  # from a BGR array, or encoded bytes, to the inference\n"
    "  --deploy file.py:detect --deploy-takes bgr\n"
)


def listing(models: Iterable[str]) -> str:
    return ", ".join(map(shown, models))


def one_line(recording: Recording) -> str:
    if recording.failure:
        return recording.failure
    last = (
        f": {recording.output[-1].strip()}" if recording.output and not recording.of_kind("crashed") else ""
    )
    return f"it {recording.ending} before its inference{last}"


def no_inference(label: str, recording: Recording, wanted: str | None, models: Iterable[str]) -> SideError:
    models = list(models)
    if recording.crashed and wanted and recording.skipped("other") and closeness(wanted, models):
        reason = f"That may be no fault of the script. {_WAITS}"
    elif recording.crashed or recording.timed_out_after is not None:
        reason = "No inference on the image came before that." if recording.of_kind("started") else ""
    elif recording.of_kind("pressed"):
        reason = f"No timer or button led to an inference. {NAME_A_FUNCTION}"
    elif recording.of_kind("served"):
        replies = dict.fromkeys(" ".join(each["text"].split())[:160] for each in recording.of_kind("replied"))
        asked = (
            f"No request led to an inference: {'; '.join(replies)}."
            if replies
            else "No route is about images."
        )
        reason = f"{asked} {NAME_A_FUNCTION}"
    elif recording.of_kind("listens") and not recording.of_kind("read"):
        reason = f"Of servers, only Flask and FastAPI are sent requests. {NAME_A_FUNCTION}"
    elif not recording.of_kind("read"):
        reason = (
            "It read no image through cv2.imread, cv2.imdecode, cv2.VideoCapture or PIL.Image.open. "
            f"If it lists a folder, that must hold an image. {NAME_A_FUNCTION}"
        )
    elif wanted and not closeness(wanted, models):
        reason = f"It has no model called {wanted}. It loads {listing(models) or 'none'}."
    elif wanted:
        reason = f"It never ran {wanted} on the image. {_WAITS}"
    else:
        reason = "It read an image, but no inference in RKNN, onnxruntime or PyTorch depended on it."
    return script_error(label, recording, reason)


def script_error(label: str, recording: Recording, reason: str) -> SideError:
    sentences = [f"The script {label} {recording.ending.rstrip('.')}.", reason]
    if recording.timed_out_after is not None:
        sentences.append(f"If it needs longer, set {TIMEOUT_VARIABLE} to more seconds.")
    elif recording.crashed and recording.skipped("early", "unrelated"):
        sentences.append("RKNN returns zeros for calls that do not depend on the image.")
    sentences += [
        f"It was not allowed to run: {each['command']}." for each in recording.of_kind("install")[:1]
    ]
    sentences += [
        f"It imports {it['package']}, which was mocked." for it in recording.of_kind("absent package")
    ]
    replaced = dict.fromkeys(each["what"] for each in recording.of_kind("replaced file"))
    sentences += [f"This machine lacks {each}." for each in replaced]
    sentences.append("The end of its output:" if recording.output else "It printed nothing.")
    return SideError("\n  ".join([" ".join(filter(None, sentences)), *recording.output]))
