"""The one object that a training script and an inference script share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError, PreprocGuardError
from preproc_guard.runtime.aligning import align_faces
from preproc_guard.runtime.cropping import crop_boxes
from preproc_guard.runtime.fitting import Fitter, pixel_type
from preproc_guard.runtime.frame import Frame
from preproc_guard.runtime.normalizing import Normalizer
from preproc_guard.runtime.source import ImageInput, InputColor, open_source
from preproc_guard.runtime.verifying import verify_model
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import Spec

Transform = Callable[[Any], Any]


def load(name_or_path: str | Path) -> "Preprocessor":
    """Read a spec file, or a preset such as "imagenet". A bad spec raises a ValueError that names its line.

    Example:
        frame = preproc_guard.load("preprocess.yaml").prepare(cv2.imread("cat.jpg"), color="bgr")
        outputs = rknn.inference(inputs=[frame.array], data_format="nhwc")
    """
    return Preprocessor(load_spec(name_or_path))


class Preprocessor:
    """A spec, ready to run. Threads may share it, and it pickles."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._shape = (1, *spec.shape)
        self._pixel_type = pixel_type(spec)
        self._fitter = Fitter(spec, spec.color)
        self._normalizer = Normalizer(spec)

    @property
    def spec(self) -> Spec:
        """The frozen spec, with its file's fields as attributes: `pre.spec.size.width`."""
        return self._spec

    def train_transform(self, augment: Transform | Sequence[Transform] | None = None) -> Transform:
        """A torchvision `Compose` from a PIL image of any mode to the model's input, without batch axis.

        `augment` runs after resizing and before normalising, on an RGB or grey PIL image. Where the pixels
        do not fit uint8, it gets a CxHxW float tensor from 0 to 1 instead.

        The pixels do not fit uint8 with a fractional `pad_value`, or with a torch or ONNX resampler and no
        `round_pixels`. An augmentation that needs the full photo goes in front of this transform.
        torchvision's own steps are used wherever they express the spec. It works in `DataLoader` workers
        under `spawn`.
        """
        try:
            from preproc_guard.runtime.training import build_transform
        except ModuleNotFoundError as error:
            raise PreprocGuardError(
                f"train_transform needs {error.name}. Run: pip install 'preproc-guard[torch]'"
            ) from error
        if augment is None:
            augment = ()
        return build_transform(self._spec, augment if isinstance(augment, Sequence) else [augment])

    def rknn_config(self) -> dict[str, Any]:
        """The mean, std, calibration order and platform, for `rknn.config(**pre.rknn_config())`.

        The constants are in 0-255 units, or 0 and 1 with `normalize_on: host`. `quant_img_RGB2BGR` is true
        for `color: bgr`. The fingerprint is not included.
        """
        spec = self._spec
        mean, std = spec.npu_constants
        return {
            "mean_values": [list(mean)],
            "std_values": [list(std)],
            # This swaps only the image files of a calibration list, and never mean and std.
            "quant_img_RGB2BGR": spec.color == "bgr",
            "target_platform": spec.rknn.platform,
        }

    def verify_model(self, path: str | Path, *, require_fingerprint: bool = True) -> None:
        """Raise `PreprocGuardError` unless this .rknn file was built from this spec. It needs no toolkit.

        With `require_fingerprint=False`, a model that holds none passes if its size, mean and std fit.

        A missing, damaged or encrypted file raises too. For a conversion of your own, the error gives the
        `custom_string` to add.
        """
        verify_model(self._spec, path, require_fingerprint=require_fingerprint)

    def prepare(
        self, image: ImageInput, color: InputColor | None = None, *, out: Array | None = None
    ) -> Frame:
        """Make the input for a model built with `rknn_config`: pass the result's `array` to RKNN.

        The array is uint8. It is float32 in 0-255 units where the pixels do not fit uint8, and normalised
        float32 with `normalize_on: host`.

        Pillow decodes files. Alpha is dropped, and 16-bit values keep their high byte. A TIFF is always
        rotated upright, because Pillow and OpenCV both do that. A truncated file, or one above 170 million
        pixels, raises a ValueError.

        Args:
            image: A path, a PIL image, or a uint8 array of height x width x channels.
            color: For an array only: "bgr" as OpenCV gives, "rgb" or "gray". For a camera frame, the
                format of the spec's `source`.
            out: An earlier frame's `array`, to be filled again in place of a new one.
        """
        on_host = self._spec.rknn.normalize_on == "host"
        dtype = np.float32 if on_host else self._pixel_type
        if out is None:
            out = np.empty(self._shape, dtype)
        else:
            _check_out(out, self._shape, np.dtype(dtype))
            if isinstance(image, np.ndarray) and np.may_share_memory(image, out):
                image = image.copy()
        source = open_source(image, color, self._spec)
        pixels, plan = self._fitter.fit(source, None if on_host else out[0])
        if on_host:
            self._normalizer.interleaved(pixels, out[0])
        return Frame(out, plan, source.turn)

    def crops(self, image: ImageInput, boxes: Any, color: InputColor | None = None) -> Array:
        """One crop per box, by the spec's `roi`: (N, H, W, C), for a model built with `rknn_config`.

        `boxes` is (N, 4). Further columns, such as a score and a class, are ignored.

        Slices have the type that `prepare` gives, and the other samplings give float32. The spec's
        `orientation` rotates each crop. No boxes give an empty batch. A slice with no area keeps one
        pixel, and a clipped slice wholly outside the image takes the nearest row or column. A box that
        ends before it starts, or is not finite, raises an error that names it.
        """
        return crop_boxes(self._spec, self._normalizer, image, boxes, color)

    def aligned(self, image: ImageInput, landmarks: Any, color: InputColor | None = None) -> Array:
        """One crop per face, by the spec's `align`: (N, H, W, C), for a model built with `rknn_config`.

        `landmarks` is (N, points, 2), in the image's pixels. A further column, such as a score, is ignored.

        The warp is the least-squares similarity, with OpenCV's bilinear sampling and black beyond the
        frame.
        """
        return align_faces(self._spec, self._normalizer, image, landmarks, color)

    def tensor(self, image: ImageInput, color: InputColor | None = None) -> Array:
        """What the first layer sees: float32, normalised, in the spec's layout, with a batch axis.

        It takes what `prepare` takes. Feed it to PyTorch or onnxruntime, never to a model that normalises.
        """
        pixels, _ = self._fitter.fit(open_source(image, color, self._spec))
        if self._spec.layout == "nhwc":
            tensor = np.empty(self._shape, np.float32)
            self._normalizer.interleaved(pixels, tensor[0])
            return tensor
        planes = np.empty((1, pixels.shape[2], *pixels.shape[:2]), np.float32)
        self._normalizer.planar(pixels, planes[0])
        return planes


def _check_out(out: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if not isinstance(out, np.ndarray):
        found = type(out).__name__
    elif out.shape != shape or out.dtype != dtype:
        found = f"{out.dtype} of shape {out.shape}"
    elif not (out.flags.c_contiguous and out.flags.writeable):
        found = "a view with gaps" if out.flags.writeable else "a read-only one"
    else:
        return
    raise ImageError(f"`out` must be a writable, C-contiguous {dtype} array of shape {shape}, not {found}.")
