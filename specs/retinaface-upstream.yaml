# Pytorch_Retinaface's training: pad to a square with the mean, resize to 640, BGR, mean 104 117 123.
# This is its data_augment.py without the random steps. Training picks one of five OpenCV resamplers for each
# image, and linear stands for them here. 640 is MobileNet's size, and ResNet-50's is 840.
version: 1
size: {height: 640, width: 640}
color: bgr                        # what the model was trained on
layout: nchw                      # of the model before conversion
exif: apply                       # OpenCV turns a photo by its orientation tag
resize:
  fit: letterbox                  # keeps the aspect ratio
  order: fit-first                # pads the source, then resizes
  interpolation: opencv-linear
  anchor: top-left                # pads only the right or the bottom
  pad_value: [104, 117, 123]
normalize:
  units: 0-255                    # mean and std apply to the pixels as they are
  mean: [104, 117, 123]
  std: [1, 1, 1]
rknn:
  platform: rk3588
  normalize_on: npu               # the NPU applies mean and std; the host sends pixels
