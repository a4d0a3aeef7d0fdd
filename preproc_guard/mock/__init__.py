"""The mocks of Rockchip's libraries in `native/`: building them, and telling them of a model and a chip.

The mock runtime has the binary interface of SDK 1.3 to 2.3, for librknnrt and librknnmrt: ordinary and
zero-copy input, dynamic shapes, several contexts, threads and models, and dma heaps. Matmul and the
queries of custom operations fail with their names. It includes the capture library's source, so both
record alike, and it asks Python to describe a model, so the .rknn format has one reader.

`rknn_query` is answered from the model that the program loads, else from `--rknn`, else from the spec and
`--onnx`. In the last case the model is taken to be int8. With no outputs stated, it is Rockchip's YOLOv8
from 320 px up, and else a classifier. Outputs come in the type and layout that the program asks for. Row
strides and NC1HWC2 groups are those of the toolkit's build log. A board may lay out an output otherwise
where its last operation runs on the CPU.

The mock RGA carries out `imcopy`, `imresize`, `imcrop`, `imtranslate`, `imcvtcolor`, `imrotate`, `imflip`,
`imfill`, `imrectangle`, `immakeBorder`, `improcess`, their tasks, and `c_RkRgaBlit`, on 8-bit RGB, RGBA
and YUV with each colour matrix. Blending and the rest fail with their names.
"""
