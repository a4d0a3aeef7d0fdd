"""Filling the templates, so that users' text stays text.

The pictures are each side's first-layer tensor, with training's normalisation undone and the channels read
in training's order. A heat map shows each pixel's largest difference over the channels, on its own scale,
which ends near its 99th percentile. Histogram heights are square roots. A fitted kernel ripples around a
sharp edge, as with nearest-neighbour.
"""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from preproc_guard.findings.finding import Finding
from preproc_guard.reports import words
from preproc_guard.reports.html import plots
from preproc_guard.reports.model import Report
from preproc_guard.spec.constants import numbers
from preproc_guard.words import counted, printable

PAGE_MARK = "<!doctype html>\n<!-- Written by preproc-guard, which replaces this file without asking. -->\n"
"""How every page begins. Changing it makes earlier pages strangers' files."""

_TEMPLATES = Path(__file__).with_name("templates")
_CODE = re.compile(r"(`[^`\n]+`|(?<![^\s(])--[a-z][a-z-]*)")
_ROLES = {"spec": "Spec", "train": "Training", "deploy": "Deployment"}


def check_page(report: Report, command: str = "check") -> str:
    return render_page("check", report=report, command=command)


def render_page(name: str, **values: Any) -> str:
    style = (_TEMPLATES / "page.css").read_text(encoding="utf-8")
    page = _environment().get_template(f"{name}.html.j2")
    return PAGE_MARK + page.render(
        style=Markup(style),
        style_hash=_base64(hashlib.sha256(style.encode()).digest()),
        version=version("preproc-guard"),
        written=datetime.now(timezone.utc),
        **values,
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    wording = (
        words.level,
        words.percent,
        numbers,
        counted,
        words.verdict_words,
        words.effects,
        words.place_words,
        words.fix_notes,
    )
    environment.filters.update({each.__name__: each for each in wording})
    environment.filters.update(
        base64=_base64, split_at_code=_CODE.split, role=lambda name: _ROLES.get(name, name)
    )
    environment.globals.update(plots=plots, spec_rows=spec_rows)
    return environment


def _visible(value: object) -> object:
    """Escaping lets through what reorders or hides text, and the surrogates of undecodable file names."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return "\n".join(map(printable, value.split("\n")))


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


_FIELD_OF = {
    "channel-order": "color",
    "normalization": "normalize",
    "geometry": "geometry",
    "interpolation": "interpolation",
    "padding": "pad",
    "orientation": "orientation",
    "orientation.exif": "exif",
    "layout": "array",
    "dtype": "array",
    "stride": "array",
}


@dataclass(frozen=True)
class SpecRow:
    field: str
    values: dict[str, str | None]
    """By side. None where the side has no such step, or does not show it."""
    findings: dict[int, Finding]
    """By their number in the report, from 1."""

    @property
    def differs(self) -> bool:
        # The NPU takes another type and layout than training does, by design.
        return self.field != "array" and len(set(self.values.values()) - {None}) > 1

    @property
    def mark(self) -> str:
        severities = {finding.severity for finding in self.findings.values()}
        if severities:
            return "error" if "error" in severities else "warning"
        return "differs" if self.differs else ""


def spec_rows(report: Report) -> Iterator[SpecRow]:
    measured = [field for side in report.sides.values() for field in side.recovered]
    for field in dict.fromkeys([*_FIELD_OF.values(), *measured]):
        if field in measured:
            values = {role: side.recovered.get(field) for role, side in report.sides.items()}
            numbered = enumerate(report.findings, 1)
            yield SpecRow(field, values, {number: each for number, each in numbered if _field(each) == field})


def _field(finding: Finding) -> str | None:
    return _FIELD_OF.get(finding.code) or _FIELD_OF.get(finding.family)
