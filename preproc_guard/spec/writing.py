"""A spec as commented YAML, and its toolkit settings as Python source."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

from preproc_guard.spec.fields import Section, Size
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.spec.resize import Resize
from preproc_guard.spec.units import in_other_units, units_contradiction
from preproc_guard.words import printable

_COMMENT_COLUMN = 32
# By field, or by field and value.
_COMMENTS = {
    "color": "what the model was trained on",
    "layout": "of the model before conversion",
    "exif": "a photo is turned by its orientation tag",
    "orientation": "before resizing; rotations are clockwise",
    "stride": "bytes per row, and rows before the chroma plane",
    "fit: stretch": "ignores the aspect ratio",
    "fit: letterbox": "keeps the aspect ratio, and pads",
    "fit: crop": "cuts the model's size out of the picture",
    "fit: none": "sources must already have the model's size",
    "shorter_side": "scaled to this before the crop",
    "scale_to": "scaled to this before the crop",
    "keep_aspect": "covers scale_to instead of stretching to it",
    "rescale": "crops the source as it is",
    "enlarge_with": "used instead when no axis shrinks",
    "round_pixels": "the resized picture is rounded to uint8",
    "upscale": "a small source is padded, not enlarged",
    "fill_height": "a line too long for the width is squeezed",
    "order: fit-first": "crops or pads the source, then resizes",
    "size_rounding": "of scaled sizes",
    "arithmetic": "the number type of the scale",
    "pin_side": "only the other side is computed from the scale",
    "size_multiple": "scaled sizes go down to multiples of these",
    "offset_rounding": "of a centred offset",
    "offset_multiple": "a centred offset goes down to a multiple of this",
    "pad_value": "a pixel, before normalising",
    "sampling: slice": "cuts whole pixels, then applies resize",
    "round_sizes": "the first corner and the size are rounded",
    "outside_value": "a pixel, before normalising",
    "units: 0-1": "mean and std apply after dividing by 255",
    "units: 0-255": "mean and std apply to the pixels as they are",
    "mean": "in the order of color",
    "normalize_on: npu": "the NPU applies mean and std; the host sends pixels",
    "normalize_on: host": "the host applies mean and std, and sends floats",
    "allow": "these findings are only warnings",
    "strict": "warnings fail the check too",
    "tolerance": "in grey levels",
}


def spec_to_yaml(spec: Spec, header: Sequence[str] = ()) -> str:
    """Text that reads back as `spec`, with `header` as comments above it.

    Constants that the reader would refuse for contradicting their units are restated in the other units.
    """
    comments = [
        f"# {printable(line)}".rstrip() for text in header for line in text.expandtabs().splitlines() or [""]
    ]
    normalize = in_other_units(spec.normalize) if units_contradiction(spec.normalize) else spec.normalize
    fields = {
        "version": spec.version,
        "size": spec.size,
        "color": spec.color,
        "layout": spec.layout,
        **{
            name: getattr(spec, name)
            for name in ("exif", "orientation")
            if getattr(spec, name) != Spec.model_fields[name].default
        },
        "source": {name: value for name, value in spec.source or () if value is not None},
        "resize": _resize_fields(spec.resize),
        "roi": spec.roi.stated() if spec.roi else {},
        "align": {name: value for name, value in spec.align or () if value},
        "normalize": dict(normalize),
        "outputs": {name: value for name, value in spec.outputs or () if value},
        "rknn": dict(spec.rknn),
        "check": _changed(spec.check, CheckSettings()),
    }
    return "".join(f"{line}\n" for line in (*comments, *_lines(fields)))


def rknn_config_line(config: Mapping[str, object]) -> str:
    return f"rknn.config({', '.join(f'{name}={_python(value)}' for name, value in config.items())})"


def _changed(section: Section, defaults: Section) -> dict[str, object]:
    return {name: value for name, value in section if value != getattr(defaults, name)}


def _resize_fields(resize: Resize) -> dict[str, object]:
    fields = resize.stated()
    # `stated` merges equal channels, which would read back as another tuple.
    if len(resize.pad_value) > 1:
        fields["pad_value"] = resize.pad_value
    return fields


def _lines(fields: Mapping[str, object], indent: str = "") -> Iterable[str]:
    for name, value in fields.items():
        if not isinstance(value, dict):
            entry = f"{name}: {_yaml(value)}"
            comment = _COMMENTS.get(entry) or _COMMENTS.get(name)
            yield f"{indent + entry:<{_COMMENT_COLUMN}}  # {comment}" if comment else indent + entry
        elif value:
            yield f"{name}:"
            yield from _lines(value, "  ")


def _yaml(value: object) -> str:
    if isinstance(value, Size):
        return f"{{height: {value.height}, width: {value.width}}}"
    if isinstance(value, tuple):
        lone_number = len(value) == 1 and not isinstance(value[0], str)
        return _yaml(value[0]) if lone_number else f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return _number(value) if isinstance(value, float) else str(value)


def _python(value: object) -> str:
    if isinstance(value, list | tuple):
        words = list(map(_python, value))
        # The toolkit refuses a list that mixes whole numbers and floats.
        if any("." in word for word in words):
            words = [f"{word}.0" if word.lstrip("-").isdecimal() else word for word in words]
        return f"[{', '.join(words)}]"
    if isinstance(value, str) and value.isalnum():
        return f'"{value}"'
    return _number(float(value)) if isinstance(value, Real) and not isinstance(value, bool) else repr(value)


def _number(value: float) -> str:
    """Every digit, in a form that both Python and YAML 1.1 read as a number."""
    text = repr(float(value)).removesuffix(".0")
    return text if "." in text else text.replace("e", ".0e")
