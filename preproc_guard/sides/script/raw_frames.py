"""What was assumed of a script's raw frames, and what it made of YUV ones."""

from preproc_guard.errors import SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.findings.finding import make_finding
from preproc_guard.sides.base import Side
from preproc_guard.worker.naming import shown
from preproc_guard.worker.recording import Recording

_ASSUMED = {
    "topic": (Topic.COLOR, "Your camera's own encoding: the image messages were bgr8."),
    "scaled camera": (Topic.OTHER_CODE, "The camera's own crop and scaling: probes came after them."),
}
_OWN_DECODER = (
    "Its frames are YUV, and it does not decode them whole with cv2.cvtColor. Describe the camera in the "
    "spec's `source` section, and name the function that takes a frame:\n"
    "preproc-guard check SPEC --deploy file.py:preprocess --deploy-takes frame"
)


def refuse_own_decoder(label: str, recording: Recording) -> None:
    has_used_it = recording.call or recording.skipped("unrelated")
    if has_used_it and recording.of_kind("yuv") and not recording.of_kind("yuv decoded"):
        raise SideError(f"Cannot check {label}. {_OWN_DECODER}")


def note(side: Side, recording: Recording) -> None:
    """From a run that reached its inference."""
    for source in {each["source"] for each in recording.of_kind("read")} & _ASSUMED.keys():
        side.skip(*_ASSUMED[source])
    for each in recording.of_kind("assumed frames"):
        side.skip(
            Topic.COLOR, f"What its pipe really holds: by the size of a read, {each['form']} was taken."
        )
    refuse_own_decoder(side.info.label, recording)
    for each in recording.of_kind("yuv decoded")[:1]:
        side.skip(Topic.COLOR, "The camera's matrix and range: cv2.cvtColor takes BT.601, limited range.")
        if (held := each["form"]) != (read := each["read"]):
            is_swap = {held, read} in ({"NV12", "NV21"}, {"I420", "YV12"}, {"YUYV", "YVYU"})
            finding = make_finding(
                "color-space.chroma-order",
                f"Deployment reads {held} frames as {read}.",
                held,
                read,
                "That nearly exchanges red and blue, and the rest was checked as if it did."
                if is_swap
                else "Their chroma lies otherwise.",
                f"Decode with cv2.COLOR_YUV2RGB_{held} or cv2.COLOR_YUV2BGR_{held}.",
                severity="warning" if is_swap else "error",
                location=shown(each["location"]),
            )
            side.learn(findings=(*side.info.findings, finding))
