"""From the rows to a verdict, and to the one thing to fix first. Cosine takes no part in either."""

from collections.abc import Sequence
from dataclasses import dataclass

from preproc_guard.findings.finding import Finding
from preproc_guard.impact.report import Estimate, ImpactVerdict, OutputFigures, Row, RowKind

DEFAULT_MAX_DROP = 1.0
# In percent. Sound int8 models stay within a few.
_SMALL_ERROR = 10.0
_PART_IS_LOST = 0.25


@dataclass(frozen=True)
class Cost:
    """What a row loses, by the best measure at hand."""

    points: Estimate
    words: str
    is_score: bool = False
    is_error: bool = False


class Judge:
    def __init__(
        self,
        rows: Sequence[Row],
        main_output: str | None,
        findings: Sequence[Finding],
        refused: Sequence[str],
        max_drop: float | None,
    ) -> None:
        self._measured = [row for row in rows if row.images]
        self._main, self._findings, self._refused = main_output, findings, refused
        has_score = bool(rows[0].metric or rows[0].accuracy or rows[0].mean_ap)
        self.max_drop = DEFAULT_MAX_DROP if max_drop is None and has_score else max_drop

    def verdict(self, doubts: Sequence[str]) -> tuple[ImpactVerdict, str]:
        if self._refused:
            return "fail", "RKNN would refuse the deployed array"
        deployed = [row for row in self._measured if row.kind in ("deployed", "deployed-int8")]
        drops = [(row, cost) for row in deployed for cost in self._judged(row)]
        worst = max(drops, key=lambda each: each[1].points.value, default=None)
        if worst and self.max_drop is not None and self._exceeds(worst[1], self.max_drop):
            return "fail", f"'{worst[0].title}' {worst[1].words}, and --max-drop is {self.max_drop:g}"
        if doubts:
            return "inconclusive", doubts[0]
        if worst is None or self.max_drop is None:
            return "measured", "without labels, --metric or --max-drop, there is no limit to compare with"
        reason = f"no deployed row loses more than --max-drop, {self.max_drop:g}"
        high = worst[1].points.high
        if high is not None and high > self.max_drop:
            reason += f", though so few photos leave room for a loss of {high:.1f}"
        return "pass", reason

    @property
    def blames_conversion(self) -> bool:
        converted, cause = (
            self._row("int8") or self._row("float16"),
            self._worst_preprocessing(self._row("deployed")),
        )
        if self._refused or not converted or not self._matters(converted):
            return False
        return not cause or self._rank(converted) > self._rank(cause[1])

    def fix_first(self) -> str:
        if self._refused:
            return f"Fix {self._refused[0]} first: RKNN would refuse the deployed array."
        deployed, float16, int8 = (self._row(kind) for kind in ("deployed", "float16", "int8"))
        converted, cause = int8 or float16, self._worst_preprocessing(deployed)
        if converted and self.blames_conversion:
            return self._blame_conversion(float16, converted, cause[1] if cause else None)
        if cause:
            name, row = cause
            rivals = [each for each in self._measured if each.kind in ("finding", "int8") and each is not row]
            rival = max(rivals, key=self._rank, default=None) if row.code else int8
            subject = "alone, it" if row.code else "the deployed side"
            return f"Fix {name} first: {subject} {self._claim(row, rival)}."
        if (own := self._row("deployed-int8")) and int8 and self._matters(own) and not self._matters(int8):
            codes = " and ".join(
                dict.fromkeys(each.code for each in self._findings if each.family == "calibration")
            )
            return f"Fix {codes or 'the calibration'} first: '{own.title}' {self._claim(own, int8)}."
        errors = [each.code for each in self._findings if each.severity == "error"]
        if worst := max((row for row in self._measured if row.code in errors), key=self._rank, default=None):
            return f"Fix {worst.code} first, though on these photos it {self._costs(worst)[0].words}."
        if errors:
            return f"Fix {errors[0]} first, though its cost alone was not measured."
        if deployed is None:
            return "Make the deployed side give the model's input for every photo first: it was not measured."
        if int8 is None:
            return (
                "Preprocessing costs little on these photos, so measure quantisation next, in the simulator."
            )
        return (
            "Preprocessing and quantisation cost little here, so look at the code that decodes the outputs."
        )

    def _worst_preprocessing(self, deployed: Row | None) -> tuple[str, Row] | None:
        alone = max((row for row in self._measured if row.code), key=self._rank, default=None)
        if deployed and not self._matters(deployed):
            return None
        if alone and alone.code and self._matters(alone):
            explains_most = not deployed or 2 * self._rank(alone)[0] >= self._rank(deployed)[0]
            if explains_most or not self._unreplayed():
                return alone.code, alone
        if deployed is None:
            return None
        codes = self._unreplayed() or [each.code for each in self._findings if self._is_seen(each)]
        return " and ".join(dict.fromkeys(codes)) or "the small differences in preprocessing", deployed

    def _unreplayed(self) -> list[str]:
        errors = (each for each in self._findings if each.severity == "error" and not self._is_seen(each))
        return [each.code for each in errors if each.family not in ("calibration", "model", "quantization")]

    def _is_seen(self, finding: Finding) -> bool:
        return any(row.code == finding.code for row in self._measured)

    def _blame_conversion(self, float16: Row | None, converted: Row, rival: Row | None) -> str:
        if float16 and self._matters(float16) and 2 * self._rank(float16)[0] >= self._rank(converted)[0]:
            claim = self._claim(float16, rival)
            return f"Fix the conversion first: with correct preprocessing, even float16 {claim}."
        for output in converted.outputs:
            small = min(output.parts, key=lambda part: part.peak, default=None)
            if small and small.relative_error >= _PART_IS_LOST:
                large = max(output.parts, key=lambda part: part.peak)
                fate = "come out all alike" if small.is_constant else f"are {small.relative_error:.0%} off"
                return (
                    f"Fix quantisation first: in {output.name}, the values of {small.index} "
                    f"(up to {small.peak:.3g}) share one int8 scale with {large.index} "
                    f"(up to {large.peak:.3g}) and {fate}, "
                    "so export them as separate outputs (convert --split-outputs)."
                )
        return f"Fix quantisation first: with correct preprocessing, int8 {self._claim(converted, rival)}."

    def _claim(self, row: Row, rival: Row | None) -> str:
        cost = self._costs(row)[0]
        low = cost.points.low
        if rival and low is not None and self._costs(rival)[0].points.value >= low:
            return f"{cost.words}, though {row.images} photos cannot tell that from '{rival.title}'"
        return cost.words

    def _row(self, kind: RowKind) -> Row | None:
        return next((row for row in self._measured if row.kind == kind), None)

    def _rank(self, row: Row) -> tuple[float, ...]:
        return tuple(cost.points.value for cost in self._costs(row))

    def _matters(self, row: Row) -> bool:
        limit = DEFAULT_MAX_DROP if self.max_drop is None else self.max_drop
        return any(
            self._exceeds(cost, _SMALL_ERROR if cost.is_error and self.max_drop is None else limit)
            for cost in self._judged(row)
        )

    @staticmethod
    def _exceeds(cost: Cost, limit: float) -> bool:
        return round(cost.points.value, 9) > limit

    def _judged(self, row: Row) -> list[Cost]:
        costs = self._costs(row)
        return [cost for cost in costs if cost.is_score] or costs[:1]

    def _costs(self, row: Row) -> list[Cost]:
        """The most telling first."""
        costs = [
            Cost(score.drop, f"loses {score.drop.value:.1f} points of {name}", is_score=True)
            for name, score in (("your metric", row.metric), ("accuracy", row.accuracy), ("mAP", row.mean_ap))
            if score and score.drop
        ]
        agreement = next((each.agreement for each in row.outputs if each.name == self._main), None)
        agreement, what = (row.detections.same, "detections") if row.detections else (agreement, "answers")
        if agreement:
            value, low, high = (
                None if share is None else 100 * (1 - share)
                for share in (agreement.value, agreement.high, agreement.low)
            )
            assert value is not None
            costs.append(
                Cost(Estimate(value=value, low=low, high=high), f"changes {value:.1f}% of the {what}")
            )
        errors = [cost for output in row.outputs for cost in _errors(output, row.images)]
        return [*costs, max(errors, key=lambda cost: cost.points.value)]


def _errors(output: OutputFigures, images: int) -> list[Cost]:
    shares = [(part.relative_error, f"{output.name}{part.index}") for part in output.parts]
    if output.relative_error:
        shares.append((output.relative_error.value, output.name))
    costs = [(share, f"moves {name} by {share:.1%}") for share, name in shares]
    spoiled = output.incomparable / images
    costs.append(
        (spoiled, f"gives {output.name} another shape, or no finite values, on {spoiled:.0%} of the photos")
    )
    return [Cost(Estimate(value=100 * share), words, is_error=True) for share, words in costs]
