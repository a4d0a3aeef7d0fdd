"""`--outputs` for a C program, which gets them in the model's own type and layout."""

import pytest

from tests.applications.conftest import write_detector
from tests.outputs_helpers import codes, way_back

LOGITS = ((-14, 6), (-22, 5), (-13, 13))


@pytest.mark.parametrize(
    ("options", "spans", "seen_as"),
    [
        ("-", ((0, 1),) * 3, "printed"),
        ("want-float", ((0, 1),) * 3, "printed"),
        ("zero-copy,sigmoid", LOGITS, "printed"),
        ("paints", ((0, 1),) * 3, "shown"),
    ],
)
def test_a_right_decoder_passes(detector, options, spans, seen_as):
    report = way_back(spec=write_detector(spans=spans), deploy=detector(f"cpu,{options}"))
    assert (report.verdict, codes(report), report.outputs.seen_as) == ("match", set(), seen_as)


@pytest.mark.parametrize(
    ("options", "code", "fix"),
    [
        ("as-uint8", "decoding.dequantization", "int8_t *data"),
        ("want-float,as-int8", "decoding.dequantization", "read outputs[i].buf as float"),
        ("want-float,twice", "decoding.dequantization", "want_float = 1"),
        ("sigmoid,first-constants", "decoding.dequantization", "output_attrs[i].zp"),
        ("zero-copy,planes", "decoding.layout", "c % C2"),
        ("sigmoid", "decoding.sigmoid-twice", "Remove the sigmoid"),
        ("no-pad", "mapping.pad", "(x - left) / scale, y ="),
        ("paints,no-pad", "mapping.pad", "emit SPEC --to c"),
    ],
)
def test_each_misreading_is_named_with_a_fix_in_c(detector, options, code, fix):
    spec = write_detector(spans=LOGITS) if "constants" in options else write_detector()
    (found,) = way_back(spec=spec, deploy=detector(f"cpu,{options}")).findings
    assert (found.code, found.severity) == (code, "error")
    assert fix in found.fix
