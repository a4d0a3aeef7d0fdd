"""The other images of a batch, and the later inferences of a run. Each is diagnosed as a side of its own.

The script runs once past its inference, which returns zeros, and up to four further arrays are checked.
That run ends after 30 inferences, or 3 s without one. It also ends as soon as the script would use the
network, start a program or write outside its mirror, so that it does not act on the zeros.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from preproc_guard.compare.differences import GeometryDifference
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.collector import Checked, Collector, Entry, Topic, Undecided
from preproc_guard.findings.finding import Finding
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.probe import Probe
from preproc_guard.sides.base import LaterCall, Side
from preproc_guard.sides.batches import BatchImage, distinct_images

# Each costs a whole check.
_MOST = 4


def later_calls(
    deployed: ProbedSide, reference: ProbedSide, folder: Path, found: Collector
) -> list[tuple[LaterCall, Side]]:
    """Each with the side to compare it with."""
    size = next(iter(deployed.known.results))
    side, batch = deployed.side, deployed.known.sample.output.array
    calls = []
    if batch.ndim == 4 and len(batch) > 1:
        other = deployed.run_one(Probe("red", size, folder)).output.array
        for index in distinct_images(batch, other):
            # Training may make the same several views of an image.
            is_alike = reference.known.sample.output.array.shape[:-3] == batch.shape[:1]
            against = BatchImage(reference.side, index) if is_alike else reference.side
            calls.append((LaterCall(BatchImage(side, index), f"In image {index + 1} of the batch"), against))
    calls += [(each, reference.side) for each in side.later_calls(Probe(HOLDOUT, size, folder))]
    found.add(*side.info.not_checked)
    if len(calls) > _MOST:
        text = f"One image reaches the model in {len(calls) + 1} ways, and only {_MOST + 1} were checked."
        found.leave_open(Topic.OTHER_INPUTS, text)
    return calls[:_MOST]


def news_of(
    call: LaterCall, pair: Pair | None, findings: Sequence[Finding], known: Sequence[Finding]
) -> Iterator[Entry]:
    """What the call adds to the findings that are `known`."""
    new = [each for each in findings if not any(_is_same(each, other) for other in known)]
    meant = _meant(pair) if pair else set()
    for finding in new:
        update: dict[str, object] = {
            "summary": f"{call.where}: {finding.summary}",
            "call": call.side.info.location,
        }
        update["is_later"] = True
        if finding.code in meant:
            note = " That is no fault if it is test-time augmentation, or tiling."
            update |= {"severity": "warning", "evidence": finding.evidence + note}
        yield finding.model_copy(update=update)
    if pair is None or (call.is_repeat and not meant and all(each.severity != "error" for each in new)):
        yield Undecided(
            Topic.SEQUENCE, f"{call.where}, the same image gave another array, and nothing explains why."
        )
    else:
        yield Checked(f"all that again {call.where[0].lower()}{call.where[1:]}")


def _is_same(one: Finding, other: Finding) -> bool:
    # A later call repeats the first one's fault at its own line, and one fix seldom serves both lines.
    is_in_one_place = one.location == other.location or one.severity == "warning"
    return (one.code, one.observed) == (other.code, other.observed) and is_in_one_place


def _meant(pair: Pair) -> set[str]:
    """The codes of a mirrored copy, or of a crop away from the centre."""
    side = pair.observed
    codes = (
        {"orientation.flip"}
        if {size.orientation for size in side.sizes.values()} == {"flip-horizontal"}
        else set()
    )
    if (
        side.sizes
        and side.outline.fit == "crop"
        and {side.outline.horizontal, side.outline.vertical} - {"centre", None}
    ):
        codes |= {each.code for each in pair.of(GeometryDifference)}
    return codes
