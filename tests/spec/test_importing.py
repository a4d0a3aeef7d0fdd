"""Imported specs against the libraries that wrote the configs."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from preproc_guard.errors import SpecError
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.importing import import_spec
from preproc_guard.spec.loading import parse_spec, preset_text
from preproc_guard.spec.recipes.processors import BY_MODEL_TYPE, DEFAULTS

FIXED = {"height": 96, "width": 131}
# These classes' own defaults give no fixed size.
NEEDS = {name: {"size": FIXED} for name in ("Detr", "ConditionalDetr", "DeformableDetr")} | {
    "MobileViT": {"size": 288}
}
SETTINGS = [
    ("ViT", {"size": 97, "resample": 3}),
    ("ViT", {"size": [96, 131], "resample": 0}),
    ("ViT", {"size": FIXED, "do_normalize": False, "resample": 1}),
    ("ViT", {"do_rescale": False, "do_normalize": False, "resample": 4}),
    ("ViT", {"do_rescale": False, "image_mean": [104, 117, 123], "image_std": [58, 57, 56], "resample": 5}),
    ("ViT", {"rescale_factor": 1 / 127.5, "image_mean": 1.0, "image_std": 1.0}),
    ("ViT", {"do_center_crop": True, "crop_size": FIXED}),
    ("CLIP", {"do_normalize": None, "image_mean": None}),
    ("CLIP", {"size": 336, "crop_size": 336}),
    ("CLIP", {"size": FIXED, "do_center_crop": False}),
    ("CLIP", {"do_resize": False, "crop_size": {"height": 31, "width": 90}}),
    ("Bit", {"size": {"shortest_edge": 256}, "crop_size": {"height": 201, "width": 224}}),
    ("ConvNext", {"size": 224, "crop_pct": 0.875}),
    ("ConvNext", {"size": {"shortest_edge": 288}, "crop_pct": 0.95}),
    ("ConvNext", {"size": 384, "crop_pct": None}),
    ("Beit", {"size": 256, "do_center_crop": True}),
    ("MobileViT", {"size": 288, "do_flip_channel_order": False, "do_normalize": True}),
    ("PoolFormer", {"size": {"height": 224, "width": 224}, "crop_pct": None}),
    ("PoolFormer", {"size": FIXED, "crop_size": FIXED, "crop_pct": 0.8}),
    ("Levit", {"size": {"height": 240, "width": 251}}),
    ("Segformer", {"size": 128, "do_center_crop": True, "crop_size": 64}),
    ("RTDetr", {"size": FIXED, "do_normalize": True, "do_center_crop": True, "crop_size": 64}),
]


def write(folder, config, name="preprocessor_config.json"):
    (folder / name).write_text(json.dumps(config))
    return str(folder / name)


def assert_same_tensors(source, reference, paths):
    preprocessor = Preprocessor(parse_spec(import_spec(str(source))[0]))
    for path in paths:
        expected = np.asarray(reference(Image.open(path)))
        np.testing.assert_allclose(
            preprocessor.tensor(path)[0], expected, rtol=0, atol=1e-5, err_msg=path.name
        )


@pytest.mark.extras
@pytest.mark.parametrize(("name", "options"), [(name, NEEDS.get(name, {})) for name in DEFAULTS] + SETTINGS)
def test_a_processor_config_gives_the_processors_tensor(name, options, tmp_path, photo_paths):
    import transformers

    # First as old models ship it, leaving the rest to the class, then as transformers saves it.
    write(tmp_path, {"feature_extractor_type": f"{name}FeatureExtractor", **options})
    processor = getattr(transformers, f"{name}ImageProcessorPil").from_pretrained(tmp_path)
    processor.save_pretrained(tmp_path / "saved")
    assert import_spec(str(tmp_path / "saved")) == import_spec(str(tmp_path))
    assert_same_tensors(tmp_path, lambda image: processor(image)["pixel_values"][0], photo_paths[:4])


@pytest.mark.extras
def test_model_types_get_the_processor_that_transformers_picks():
    from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES

    picked = {model_type: IMAGE_PROCESSOR_MAPPING_NAMES[model_type]["pil"] for model_type in BY_MODEL_TYPE}
    assert picked == {model_type: f"{name}ImageProcessorPil" for model_type, name in BY_MODEL_TYPE.items()}


@pytest.mark.extras
@pytest.mark.parametrize(
    "overlay",
    [
        {},
        {"crop_pct": 0.875, "interpolation": "bilinear"},
        {"crop_pct": 1.15},
        {"crop_mode": "squash"},
        {"crop_mode": "squash", "crop_pct": 1.0, "interpolation": "lanczos"},
        {"crop_mode": "border", "crop_pct": 1.0},
        {"input_size": (3, 256, 192)},
        {"input_size": (3, 128, 256), "crop_mode": "squash"},
        {"input_size": (1, 64, 64), "mean": (0.45,), "std": (0.22,)},
    ],
    ids=str,
)
def test_a_timm_config_gives_timms_tensor(overlay, tmp_path, photo_paths):
    import timm
    from timm.models._hub import save_config_for_hf

    model = timm.create_model("test_resnet.r160_in1k", pretrained_cfg_overlay=overlay)
    save_config_for_hf(model, tmp_path / "config.json")
    config = timm.data.resolve_model_data_config(model)
    transform = timm.data.create_transform(**config)
    mode = "L" if config["input_size"][0] == 1 else "RGB"
    assert_same_tensors(tmp_path, lambda image: transform(image.convert(mode)), photo_paths)


def test_a_preset_is_copied_as_it_is():
    assert import_spec("yolox") == (preset_text("yolox"), [])


def test_a_config_without_a_class_takes_it_from_the_model(tmp_path):
    path = write(tmp_path, {"do_resize": True, "size": 224, "crop_pct": 0.875})
    with pytest.raises(SpecError, match="does not name its processor"):
        import_spec(path)
    write(tmp_path, {"model_type": "resnet"}, "config.json")
    assert parse_spec(import_spec(path)[0]).resize.shorter_side == 256


def test_a_combined_processor_config_is_read(tmp_path):
    write(
        tmp_path, {"image_processor": {"image_processor_type": "BlipImageProcessor"}}, "processor_config.json"
    )
    assert parse_spec(import_spec(str(tmp_path))[0]).size.width == 384


def test_timms_test_time_size_is_mentioned(tmp_path):
    config = {"pretrained_cfg": {"input_size": [3, 224, 224], "test_input_size": [3, 288, 288]}}
    text, (note,) = import_spec(write(tmp_path, config, "config.json"))
    assert "288x288" in note
    assert f"# {note}\n" in text


def named(name, **options):
    return {"image_processor_type": f"{name}ImageProcessor", **options}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (named("Detr", size={"shortest_edge": 800, "longest_edge": 1333}), "size varies"),
        (named("Detr", size=800, max_size=1333), "size varies"),
        (named("CLIP", do_center_crop=False), "size varies"),
        (named("ViT", do_resize=False), "neither resizes nor crops"),
        (named("Donut"), "`DonutImageProcessor` are not known"),
        (named("CLIP", auto_map={"AutoImageProcessor": "custom.Own"}), "auto_map"),
        (named("RTDetr", do_pad=True, pad_size={"height": 800, "width": 800}), "pad_size"),
        (named("MobileViT"), "larger than the resized image"),
        (named("ViT", do_rescale=False), "other code probably divides by 255"),
        (named("ViT", resample=9), "`resample` cannot be used"),
        (named("ViT", image_std=[0.5, 0.5]), "has 2 values"),
        ({"pretrained_cfg": {"input_size": [3, 224, 224], "crop_mode": "border"}}, "cannot express"),
        ({"pretrained_cfg": {"input_size": [4, 224, 224]}}, "input_size"),
        ({"model_type": "bert"}, "does not describe image preprocessing"),
        ([1, 2], "no JSON object"),
    ],
)
def test_what_a_spec_cannot_express_is_refused(config, words, tmp_path):
    with pytest.raises(SpecError, match=rf"preprocessor_config\.json.*{words}"):
        import_spec(write(tmp_path, config))


def test_a_missing_or_broken_config_is_explained(tmp_path):
    with pytest.raises(SpecError, match="download its config first"):
        import_spec("google/vit-base-patch16-224")
    with pytest.raises(SpecError, match="holds neither"):
        import_spec(str(tmp_path))
    (tmp_path / "config.json").write_text('{\n"size": 224,,\n}')
    with pytest.raises(SpecError, match=r"config\.json:2: This is not valid JSON"):
        import_spec(str(tmp_path))


KEYS = (
    "size crop_size resample crop_pct do_resize do_center_crop do_rescale rescale_factor image_mean "
    "image_std input_size crop_mode interpolation mean std test_input_size"
)
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 400)
    | st.floats()
    | st.sampled_from(["", "border", "squash"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["height", "width", "shortest_edge"]), inner)
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(
    st.sampled_from([*map(named, DEFAULTS), *[{"input_size": [3, 64, 64], "mean": 0.5, "std": 0.5}] * 6]),
    st.dictionaries(st.sampled_from(KEYS.split()), JSON_VALUES, max_size=3),
)
def test_any_config_gives_a_spec_that_loads_or_a_refusal(tmp_path_factory, base, changes):
    text = None
    with suppress(SpecError):
        text, _ = import_spec(write(tmp_path_factory.getbasetemp(), base | changes))
    assert text is None or parse_spec(text).version == 1
