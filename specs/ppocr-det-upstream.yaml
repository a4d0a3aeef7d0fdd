# PaddleOCR's training for text detection: letterbox to 960 at the top left, black pad, BGR, ImageNet's.
# This is EastRandomCropData of PaddleOCR 2 at PP-OCRv3's size, on the whole picture. Its inference also keeps
# the aspect ratio, at a size that follows the source.
# PaddleOCR applies the constants to BGR in their RGB order, and trains that way: do not reverse them.
version: 1
size: {height: 960, width: 960}
color: bgr                        # what the model was trained on
layout: nchw                      # of the model before conversion
exif: apply                       # OpenCV turns a photo by its orientation tag
resize:
  fit: letterbox                  # keeps the aspect ratio
  interpolation: opencv-linear
  size_rounding: floor            # int(side * scale)
  anchor: top-left                # pads only the right or the bottom
  pad_value: 0
normalize:
  units: 0-1                      # mean and std apply after dividing by 255
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
rknn:
  platform: rk3588
  normalize_on: npu               # the NPU applies mean and std; the host sends pixels
