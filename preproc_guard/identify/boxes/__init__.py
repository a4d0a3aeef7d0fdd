"""The front end for functions that cut boxes out of an image.

- Solid colours give each channel's colour, gain and offset.
- Each of a box's numbers is raised in turn. Ramps show how the crop's centre follows, which gives order
  and units.
- Known slices and grids are replayed on noise. Whole boxes settle the fit and the kernel, fractional ones
  the rounding, and boxes that cross the edge what lies outside.
- The result is replayed on unseen boxes, on an image of another size unless `--source-size` fixes it.

Beside the spec's samplings, it knows inclusive slices, `spatial_scale`, `cv2.warpAffine`, `grid_sample`,
Pillow's `resize(box=...)`, and grids that run from corner to corner.

The image is tried as a path, a uint8 HWC or grey array, a PIL image, and a float32 array or tensor in any
layout. A feature map is NCHW with 3 channels, or a power of two up to 256. Boxes are tried as (N, 4), one
per call, a list per image, TensorRT's (1, N, 4, 1), (N, 5) with an index first or a score last, and whole
numbers. The result may be a batch with channels first or last, (1, N, C, h, w), a list of crops, or a
tuple or dict that holds one. Crops that are still pixels get the other side's mean and std, unless the
NPU's are stated.
"""
