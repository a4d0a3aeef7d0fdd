# TensorFlow's DeepLabv3: the longer side to 513, padded at the right and the bottom, RGB, -1 to 1.
# The resize is that of its demo notebook. Its input_preprocess.py pads with the mean pixel, 127.5, so frames are
# float32. Write `pad_value: 128` for uint8 frames whose pad is half a grey level off.
# Write `layout: nhwc` if you convert the TensorFlow graph itself and not an NCHW export.
version: 1
size: {height: 513, width: 513}
color: rgb                        # what the model was trained on
layout: nchw                      # of the model before conversion
resize:
  fit: letterbox                  # keeps the aspect ratio
  interpolation: pillow-lanczos
  size_rounding: floor            # int(side * scale)
  anchor: top-left                # pads only the right or the bottom
  pad_value: 127.5
normalize:
  units: 0-255                    # mean and std apply to the pixels as they are
  mean: [127.5, 127.5, 127.5]
  std: [127.5, 127.5, 127.5]
rknn:
  platform: rk3588
  normalize_on: npu               # the NPU applies mean and std; the host sends pixels
