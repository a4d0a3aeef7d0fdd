"""What a script went on without, or with a mock's answer, though the board may differ."""

from preproc_guard.findings.collector import Topic
from preproc_guard.sides.base import Side
from preproc_guard.words import some
from preproc_guard.worker.naming import shown
from preproc_guard.worker.recording import Recording

# More names than this make a line that nobody reads.
_MOST_NAMED = 6
_SENTENCES = {
    "import": "What the script does where it can import {}. Here it went on without.",
    "settings": "What the script does with {}, which it looked for. Here it went on without.",
    "filter": "What ffmpeg does to the picture with {}: probes came after it.",
    "parameter": "What a launch file sets: these ROS parameters kept their defaults: {}.",
    "route": "The routes {}: they were not asked, or did not lead to this model.",
    "copy": "What native code reads from {}: the script's changes went to a copy.",
}


def note(side: Side, recording: Recording, only: str | None = None) -> None:
    for about in [only] if only else _SENTENCES:
        names = (each["name"] for each in recording.of_kind("assumed") if each["about"] == about)
        if listed := list(dict.fromkeys(map(shown, names) if about == "settings" else names)):
            side.skip(Topic.OTHER_CODE, _SENTENCES[about].format(some(listed, _MOST_NAMED)))
