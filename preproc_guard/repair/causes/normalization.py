"""`normalization`, and the rest of `rknn.config`: the host's arithmetic and the NPU's, which must add up."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.normalization import SAME_CONSTANTS, Constants
from preproc_guard.repair.causes.case import Blame, Case, Edit
from preproc_guard.repair.constants import as_list, set_numbers, written_at
from preproc_guard.repair.origins import argument
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.steps import ImageStep
from preproc_guard.repair.trace import Seen
from preproc_guard.spec.constants import distance, number, tidy

_NAMES = ("mean_values", "std_values")
_NO_CONFIG = (
    "The constants are in the .rknn file, or on the command line. Convert the model again, or name its "
    "script with --convert."
)


@dataclass(frozen=True)
class _Term:
    """One number that the host adds to each channel, or multiplies it by."""

    step: ImageStep
    use: Seen | None
    value: Array
    is_factor: bool
    is_inverse: bool
    """The code subtracts or divides."""

    def then(self, constants: Constants) -> Constants:
        mean, std = constants
        if self.is_factor:
            return Constants(mean, std * self.value if self.is_inverse else std / self.value)
        return Constants(mean + std * self.value * (1 if self.is_inverse else -1), std)


def constants(case: Case) -> Blame | None:
    scales, right = case.path.where("scales"), Constants(*tidy(*case.pair.expected.constants))
    npu, terms = case.pair.observed.npu_constants, _terms(case)
    is_configured = case.pair.observed.feeds_npu and not case.pair.observed.sample.output.pass_through
    nothing = Constants(0 * right.mean, 1 + 0 * right.std)
    plain = config_cause(case, nothing) if scales and is_configured and case.conversion else None
    on_the_host = plain.edits if plain else ()
    if scales and _is_same(npu, right):
        return Blame(scales[0].seen, [partial(without_arithmetic, case), *on_the_host])
    host = next(_host_causes(case, terms, npu, right), None) if terms is not None else None
    config = config_cause(case, right) if is_configured and case.conversion else None
    if not scales:
        if config or not npu.do_nothing:
            return config
        # With no conversion to see, the NPU is as likely a place as the host.
        return host if not is_configured else None
    if config and terms is not None and _is_same(_total(terms, _NOTHING), right):
        return Blame(scales[0].seen, [partial(_on_the_npu, case, config), *on_the_host])
    both: list[Edit] = [partial(_on_the_npu, case, config)] if config else []
    return Blame(host.site, [*host.edits, *both]) if host else Blame(scales[0].seen, both)


_NOTHING = Constants(np.zeros(1), np.ones(1))


def _is_same(one: Constants, other: Constants) -> bool:
    with np.errstate(all="ignore"):
        return len(one.mean) in (1, len(other.mean)) and distance(*one, *other) <= SAME_CONSTANTS


def _terms(case: Case) -> list[_Term] | None:
    """None if a step changes the values in another way."""
    terms, count = [], case.pair.expected.shape.channels
    for step in case.path.where("scales"):
        operation, operand = getattr(step.seen.node, "op", None), step.operand
        if operand and operand.numbers is not None and operand.numbers.size in (1, count):
            is_inverse = isinstance(operation, ast.Sub | ast.Div)
            if not isinstance(operation, ast.Sub | ast.Div | ast.Add | ast.Mult):
                return None
            value = np.resize(operand.numbers, count)
            terms.append(_Term(step, operand, value, isinstance(operation, ast.Div | ast.Mult), is_inverse))
        else:
            return None
    return terms


def _total(terms: Sequence[_Term], npu: Constants) -> Constants:
    host = _NOTHING
    for each in terms:
        host = each.then(host)
    return Constants(host.mean + host.std * npu.mean, host.std * npu.std)


def _host_causes(case: Case, terms: list[_Term], npu: Constants, right: Constants) -> Iterator[Blame]:
    """The smallest change first. Each is one that the arithmetic says will do."""
    for term in reversed(terms):
        if _is_same(_total([each for each in terms if each is not term], npu), right):
            yield Blame(term.step.seen, [lambda patch, step=term.step: patch.remove([step])])
    steps = case.path.steps
    last = steps[steps.index(terms[0].step) - 1] if terms else steps[-1]
    if terms and _is_same(_total([_Term(last, None, np.array([255.0]), True, True), *terms], npu), right):
        yield Blame(terms[0].step.seen, [lambda patch: patch.wrap(case.use_after(last), "", " / 255", False)])
    for count in (1, 2):
        for free in reversed(list(combinations(range(len(terms)), count))):
            solved = _solved(terms, free, npu, right)
            changed = [solved[at] for at in free]
            if _is_same(_total(solved, npu), right) and (first := changed[0].use):
                yield Blame(written_at(first), [partial(_set_terms, changed)])
    last = (
        terms[-1].step if terms else next((each for each in reversed(steps) if each.is_geometric), steps[0])
    )
    yield Blame(last.seen, [partial(_append, case, last, _total(terms, _NOTHING), npu, right)])


def _solved(terms: list[_Term], free: Sequence[int], npu: Constants, right: Constants) -> list[_Term]:
    terms = list(terms)
    for at in sorted(free, key=lambda at: not terms[at].is_factor):
        term, total = terms[at], _total(terms, npu)
        with np.errstate(all="ignore"):
            if term.is_factor:
                value = term.value * (right.std / total.std) ** (1 if term.is_inverse else -1)
            else:
                moved = _total([*terms[:at], replace(term, value=term.value + 1), *terms[at + 1 :]], npu)
                value = term.value + (right.mean - total.mean) / (moved.mean - total.mean)
        terms[at] = replace(term, value=np.array([float(number(each)) for each in np.nan_to_num(value)]))
    return terms


def _set_terms(terms: Sequence[_Term], patch: CodePatch) -> None:
    for each in terms:
        assert each.use
        set_numbers(patch, each.use, each.value.tolist())


def _append(
    case: Case, step: ImageStep, host: Constants, npu: Constants, right: Constants, patch: CodePatch
) -> None:
    std = right.std / npu.std / host.std
    mean = (right.mean - host.mean) / host.std - npu.mean * std
    if step.picture["library"] != "numpy":
        step = next(
            (
                each
                for each in case.path.steps[case.path.steps.index(step) :]
                if each.picture["library"] == "numpy"
            ),
            step,
        )
    use = case.use_after(step)
    numpy, shape = (
        patch.library(use.source, "numpy"),
        "[:, None, None]" * (step.picture.get("channel_axis") == 0),
    )
    words = [
        f"{numpy}.float32({number(v[0])})"
        if np.ptp(v) < 1e-9
        else f"{numpy}.float32({as_list(v.tolist())}){shape}"
        for v in (mean, std)
    ]
    if np.abs(mean).max() < 1e-6:
        patch.wrap(
            use, "", f".astype({numpy}.float32) / {words[1] if np.ptp(std) else number(std[0])}", False
        )
    else:
        patch.wrap(use, "(", f".astype({numpy}.float32) - {words[0]}) / {words[1]}", False)


def without_arithmetic(case: Case, patch: CodePatch, more: Sequence[ImageStep] = ()) -> None:
    steps = [each for each in case.path.steps if each.scales or each in more]
    if not all(each.only_scales or each in more for each in steps):
        raise WithheldError(
            "The host scales the pixels in a library's call, which cannot be taken out alone."
        )
    patch.remove(steps)


def _on_the_npu(case: Case, config: Blame, patch: CodePatch) -> None:
    without_arithmetic(case, patch)
    config.edits[0](patch)


def config_cause(case: Case, right: Constants | None = None) -> Blame | None:
    call, wanted = case.find_config(), right or Constants(*tidy(*case.pair.expected.constants))
    if call is None:
        return None
    uses = [argument(call, at, name) for at, name in enumerate(_NAMES)]

    def is_wrong(use: Seen | None, values: Array, default: float) -> bool:
        given = np.full(len(values), default) if not use or use.value.get("plain", 0) is None else use.numbers
        return (
            given is None
            or given.size != len(values)
            or not np.allclose(given.ravel(), values, atol=SAME_CONSTANTS / 10)
        )

    wrong = [at for at in (0, 1) if is_wrong(uses[at], wanted[at], at)] or [0, 1]

    def edit(patch: CodePatch) -> None:
        patch.changes_the_model = True
        for at in wrong:
            use, values = uses[at], wanted[at].tolist()
            if use and use.numbers is not None and use.numbers.size > len(values):
                raise WithheldError("The model has several inputs, whose constants are in one list.")
            if use and use.numbers is not None and use.numbers.size == len(values):
                set_numbers(patch, use, values, is_list=True)
            else:
                patch.set_argument(call, at, _NAMES[at], f"[{as_list(values)}]")

    first = uses[wrong[0]]
    return Blame(written_at(first) if first else call, [edit])


def calibration_order(case: Case) -> Blame | None:
    if not (call := case.find_config()) or not case.conversion:
        return None
    stated, wanted = argument(call, None, "quant_img_RGB2BGR"), not case.conversion.calibrates_in_bgr

    def edit(patch: CodePatch) -> None:
        patch.changes_the_model = True
        patch.set_argument(call, None, "quant_img_RGB2BGR", str(wanted))

    return Blame(written_at(stated) if stated else call, [edit])


def why_no_edit(case: Case) -> str | None:
    is_in_reach = case.conversion or case.path.where("scales") or not case.pair.observed.feeds_npu
    return None if is_in_reach else _NO_CONFIG
