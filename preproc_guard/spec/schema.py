"""The spec's JSON Schema, for editors. `make docs` writes it to docs/."""

from typing import Any

from preproc_guard.spec.model import Spec


def spec_schema() -> dict[str, Any]:
    """Describes the canonical spelling. The reader forgives more, and also checks across fields."""
    schema = Spec.model_json_schema()
    sections = schema["$defs"]
    for section in (schema, *sections.values()):
        for field in section["properties"].values():
            field.pop("title", None)
    for section, name in (("Normalize", "mean"), ("Normalize", "std"), ("Resize", "pad_value")):
        field = sections[section]["properties"][name]
        number = field.pop("items") | ({"exclusiveMinimum": 0} if name == "std" else {})
        channels = {"type": field.pop("type"), "items": number, "minItems": 1, "maxItems": 3}
        field["anyOf"] = [number, channels]
    # These depend on `fit`.
    for name in ("size_rounding", "arithmetic", "offset_rounding", "pad_value"):
        del sections["Resize"]["properties"][name]["default"]
    schema["properties"]["$schema"] = {"type": "string"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "preproc-guard spec",
    }
