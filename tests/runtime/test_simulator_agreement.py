"""`rknn_config` and `prepare`, through the real toolkit's simulator, give the training tensor."""

import itertools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.runtime.test_runtime import CROP, LETTERBOX, build

pytestmark = pytest.mark.extras

MODELS = {
    "rgb": ("rgb", CROP, {"units": "0-1", "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}),
    "bgr": ("bgr", LETTERBOX, {"units": "0-255", "mean": [104, 117, 123], "std": [57, 58, 59]}),
    "gray": ("gray", CROP, {"units": "0-1", "mean": 0.45, "std": 0.25}),
    "fractional-pad": ("bgr", {**LETTERBOX, "pad_value": 127.5}, {"units": "0-1", "mean": 0.5, "std": 0.5}),
}


def first_layer_inputs(config, arrays, calibration=None):
    """Runs in the child: an Identity model returns what its first layer sees."""
    import onnx.parser
    from rknn.api import RKNN

    _, height, width, channels = arrays[0].shape
    tensor = f"float[1, {channels}, {height}, {width}]"
    text = f'<ir_version: 8, opset_import: ["": 13]> tap ({tensor} x) => ({tensor} y) {{ y = Identity(x) }}'
    onnx.save(onnx.parser.parse_model(text), "tap.onnx")
    rknn = RKNN()
    rknn.config(**config)
    assert rknn.load_onnx("tap.onnx") == 0
    assert rknn.build(do_quantization=calibration is not None, dataset=calibration) == 0
    assert rknn.init_runtime() == 0
    return [rknn.inference(inputs=[array], data_format="nhwc")[0] for array in arrays]


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    folder, context = tmp_path_factory.mktemp("toolkit"), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=os.chdir, initargs=(folder,)) as child:
        yield lambda *arguments: child.submit(first_layer_inputs, *arguments).result(timeout=120)


@pytest.mark.parametrize(("model", "normalize_on"), list(itertools.product(MODELS, ["npu", "host"])))
def test_the_first_layer_sees_the_training_tensor(simulate, photos, model, normalize_on):
    color, resize, normalize = MODELS[model]
    pre = build(resize, color=color, normalize=normalize, rknn={"normalize_on": normalize_on})
    arrays = [pre.prepare(photo[:, :, ::-1], "bgr").array for photo in photos]
    for photo, seen in zip(photos, simulate(pre.rknn_config(), arrays), strict=True):
        trained = pre.train_transform()(Image.fromarray(photo))[None].numpy()
        np.testing.assert_allclose(seen, trained, rtol=np.finfo(np.float16).eps, atol=1e-5)


@pytest.mark.parametrize("color", ["rgb", "bgr"])
def test_calibration_files_are_read_in_the_models_channel_order(simulate, tmp_path, color):
    # The channels' ranges differ so much that calibrating in the other order would clip one of them.
    image = Image.new("RGB", (128, 96), (250, 20, 20))
    image.save(tmp_path / "red.png")
    (tmp_path / "dataset.txt").write_text(f"{tmp_path / 'red.png'}\n")
    std = [1, 10, 10] if color == "rgb" else [10, 10, 1]
    pre = build(color=color, normalize={"units": "0-255", "std": std})
    (seen,) = simulate(pre.rknn_config(), [pre.prepare(image).array], str(tmp_path / "dataset.txt"))
    np.testing.assert_allclose(seen, pre.train_transform()(image)[None], atol=1)
