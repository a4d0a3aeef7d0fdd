"""YUV frames, to and from RGB."""

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.spec.camera import Camera

_RED_AND_BLUE_SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}


def rgb_from_yuv(camera: Camera) -> Array:
    """3x4: RGB is this times (Y, U, V, 1), before rounding and clipping."""
    red, blue = _RED_AND_BLUE_SHARES[camera.matrix]
    green = 1 - red - blue
    matrix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    black = 16 if camera.range == "limited" else 0
    if camera.range == "limited":
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([matrix, -matrix @ (black, 128, 128)])


def decode_frame(frame: Array, camera: Camera) -> Array:
    """`frame` is flat uint8. Each chroma sample serves its own pixels, as in OpenCV."""
    luma, chroma = _planes(frame, camera)
    if (camera.matrix, camera.range) == ("bt601", "limited"):
        if camera.layout == "packed":
            code = cv2.COLOR_YUV2RGB_YUYV if camera.has_u_first else cv2.COLOR_YUV2RGB_YVYU
            return cv2.cvtColor(np.dstack([luma, chroma.reshape(luma.shape)]), code)
        code = cv2.COLOR_YUV2RGB_NV12 if camera.has_u_first else cv2.COLOR_YUV2RGB_NV21
        return cv2.cvtColorTwoPlane(np.ascontiguousarray(luma), np.ascontiguousarray(chroma), code)
    if camera.range == "limited":
        luma = np.maximum(luma, 16)
    first, second = cv2.split(cv2.resize(chroma, luma.shape[::-1], interpolation=cv2.INTER_NEAREST))
    u, v = (first, second) if camera.has_u_first else (second, first)
    return cv2.transform(cv2.merge([np.ascontiguousarray(luma), u, v]), rgb_from_yuv(camera))


def encode_frame(rgb: Array, camera: Camera) -> Array:
    """A whole buffer, of `camera.buffer_shape`, whose padding is 0. The picture has the camera's size."""
    inverse = np.linalg.inv(np.vstack([rgb_from_yuv(camera), (0, 0, 0, 1)]))[:3]
    frame = np.zeros(camera.buffer_shape, np.uint8)
    luma, chroma = _planes(frame.reshape(-1), camera)
    picture = rgb.astype(np.float32)
    halved = cv2.resize(picture, chroma.shape[1::-1], interpolation=cv2.INTER_AREA)
    order = [1, 2] if camera.has_u_first else [2, 1]
    luma[...] = cv2.transform(picture, inverse[:1]).reshape(luma.shape).round().clip(0, 255)
    chroma[...] = cv2.transform(halved, inverse[order]).round().clip(0, 255)
    return frame


def _planes(frame: Array, camera: Camera) -> tuple[Array, Array]:
    """Views of the luma, and of the pairs of chroma samples in their stored order."""
    height, width, pitch = camera.size.height, camera.size.width, camera.buffer_shape[1]

    def view(shape: tuple[int, ...], start: int, *strides: int) -> Array:
        return np.ndarray(shape, np.uint8, frame.data, start, strides)

    if camera.layout == "packed":
        return view((height, width), 0, pitch, 2), view((height, width // 2, 2), 1, pitch, 4, 2)
    start = camera.padded.height * pitch
    strides = (pitch // 2, 1, start // 4) if camera.layout == "planar" else (pitch, 2, 1)
    return view((height, width), 0, pitch, 1), view((height // 2, width // 2, 2), start, *strides)
