"""Rewrites the parts of the docs that come from the code. `make docs` runs it."""

import json
import re
from pathlib import Path

from preproc_guard.findings.catalogue import catalogue
from preproc_guard.spec.schema import spec_schema

DOCS = Path(__file__).parent
_TABLE = re.compile(r"(<!-- codes: ([a-z -]+) -->\n)(?:\|.*\n)*")


def generated() -> dict[Path, str]:
    """Each file's current text."""
    findings = DOCS / "findings.md"
    return {
        findings: _TABLE.sub(lambda found: found[1] + _table(found[2].split()), findings.read_text("utf-8")),
        DOCS / "spec.schema.json": json.dumps(spec_schema(), indent=2) + "\n",
    }


def _table(families: list[str]) -> str:
    rows = [
        f"| `{code}` | {cause} | {fix} |\n"
        for family in families
        for code, (cause, fix) in catalogue().items()
        if code.partition(".")[0] == family
    ]
    return "| code | cause | fix |\n|---|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    for file, text in generated().items():
        file.write_text(text, "utf-8")
