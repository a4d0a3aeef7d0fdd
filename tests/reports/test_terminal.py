"""The report as people read it."""

import pytest

from preproc_guard.reports.model import Report
from preproc_guard.reports.terminal import render

FIX = "rknn.config(mean_values=[[123.675, 116.28, 103.53]], std_values=[[58.395, 57.12, 57.375]])"
DIFFERENCE = {"sum": 1234567, "mean": 7.4, "max": 123, "share_beyond_tolerance": 0.62}
STATISTICS = {"image": "scene", "shape": (1, 8, 8, 3), "dtype": "uint8"} | dict.fromkeys(
    ("mean", "std", "min", "max"), (0.25, -1.5, 2)
)


def report(text="plain", **changes):
    group = {
        "count": 2,
        "total": DIFFERENCE,
        "worst": [{"name": text, "difference": DIFFERENCE}],
        "skipped": [text],
    }
    npu = {"mean_values": (0, 0, 0), "std_values": (255,) * 3, "source": text, "assumed": True}
    finding = {
        "code": "normalization.units",
        "severity": "error",
        "summary": f"the constants are in other units {text}",
        "expected": "123.675",
        "observed": "0.485",
        "evidence": "many words " * 12 + "`cv2.resize(image, (224, 224), interpolation=cv2.INTER_AREA)`",
        "fix": f"Convert with:\n{FIX}",
        "size": DIFFERENCE,
        "box_shift_px": 3.25,
        "at_source_size": "hidden",
        "location": text,
    }
    fields = {
        "verdict": "mismatch",
        "findings": [finding, finding | {"code": "padding", "severity": "warning", "allowed": True}],
        "not_checked": ["code that runs after the function", text],
        "undecided": ["pass --deploy-takes"],
        "next_steps": ["try your photos"],
        "tolerance": 2,
        "sides": {"deploy": {"label": text, "form": "function", "npu": npu, "recovered": {"fit": "stretch"}}},
        "probes": {
            "red_image": {
                "train": {"channel": 0, "levels": (255, 0, 0)},
                "deploy": {"channel": 2, "levels": (0, -0.1, 255)},
            },
            "sad": {"probes": group, "images": group},
            "tensor_statistics": {"train": STATISTICS, "deploy": STATISTICS},
        },
        "proof": {"images": 2, "explained": 0.9996, "remaining": DIFFERENCE},
    }
    return Report.model_validate(fields | changes)


@pytest.mark.parametrize(
    "expected",
    [
        "error[normalization.units]: the constants",
        "warning[padding]",
        "(allowed)",
        "expected: 123.675",
        "observed: 0.485",
        "mean 7.40, max 123.0 grey levels, 62.0%",
        "3.2 source pixels",
        "no harm",
        "plain (function)",
        "std_values [255, 255, 255] (assumed)",
        "red image",
        "deploy channel 2 levels 0, 0, 255",
        "SAD",
        "2 probes 1,234,567 7.40 123.0 62.0%",
        "tensor statistics",
        "uint8 (1, 8, 8, 3)",
        "explain >99.9%",
        "code that runs after the function",
        "pass --deploy-takes",
        "try your photos",
        "mismatch: 1 error, 1 warning",
    ],
)
def test_the_report_shows(expected):
    assert expected in " ".join(render(report()).plain.split())


def test_prose_is_wrapped_and_code_is_not():
    lines = [line.strip() for line in render(report(), width=50).plain.splitlines()]
    assert FIX in lines
    assert "`cv2.resize(image, (224, 224), interpolation=cv2.INTER_AREA)`" in lines
    assert all(len(line) <= 50 for line in lines if "many" in line)


def test_users_text_stays_text():
    text = render(report("[bold]\u732b[/]:smile:\x1b[2J\r\x9b\u202e"), verbose=True).plain
    assert "[bold]\u732b[/]:smile:\\x1b[2J\\r\\x9b\\u202e" in text
    assert all(character.isprintable() or character == "\n" for character in text)


def test_verbose_adds_what_was_measured():
    assert "fit: stretch" not in render(report()).plain
    assert "fit: stretch" in render(report(), verbose=True).plain


def test_a_bare_report_is_one_line():
    assert render(Report(verdict="match")).plain == "match: no findings"
