"""The tolerances of identifying and comparing. Each has a unit, a reason, and a unit test.

Those that also decide a finding's severity are in findings/.
"""

Levels = float  # Grey levels, 0 to 255.
Length = float  # In pixels.
Portion = float  # From 0 to 1.
Ratio = float
Count = int

# Solid probes
STRAIGHT: Levels = 0.6
"""Greys this close to a line lie on it: rounding to whole numbers moves one by half a level."""
FLOAT_SCATTER: Levels = 0.1
"""float16 scatters greys less than this, so more means that the side quantises."""
FEW_LEVELS: Levels = 32
"""Scaled floats that are cut to integers span under ten values, and pixels span 255."""
SAME_SCALING: Levels = 0.25
"""From a plain `pixel * gain + offset`. float16 stays inside it, and 256 for 255 does not."""
SAME_MIX: Portion = 0.008
"""A weight is read from a whole level, so to 1/255, and libraries round their luma again."""
SAME_MIX_UNDER_CURVE: Portion = 0.2
"""A curve is least sure at its ends, which is where the primaries lie."""
WRAP_RESIDUE: Levels = 1.2
"""Beside whole turns of 256. Casting a fractional mean costs up to a level."""
CLIP_RESIDUE: Levels = 1.0
"""Between the shifts of unclipped greys, for the same reason."""
GAMMA_RESIDUE: Levels = 1.5
"""A gamma table is cut to whole levels, and its exponent is only fitted."""

# The array's order, and repeats
SMOOTHER_BY: Ratio = 0.8
"""Of the roughness, for each step that reorders pixels. On a sound array, wrong steps can tie."""
REPEATABLE: Portion = 1e-5
"""Threaded float sums differ in their last bits from run to run."""
STALE_SPAN: Portion = 0.5
"""Of the picture's other side. Unwritten rows are whole ones, and random erasing is not."""
STEADY_PICTURE: Portion = 0.05
"""Of what lies between stale bands must respond, or that is only the pad of a random side."""

# Where samples lie
RESPONDS: Levels = 0.25
"""A pixel that moves less across the probes is pad. Picture moves by tens of levels."""
SAME_WHEN_PACKED: Levels = 0.05
"""Between a pattern alone and as one channel of three. Only float32's rounding, far below RESPONDS."""
RAMP_STRAY: Levels = 1.5
"""From the ramp's line. The ramp and the side each round once."""
ENOUGH_SAMPLES: Count = 14
"""Along one axis. The fit to the waves has six unknowns, and on fewer some plan fits by chance."""
WAVES_AGREE: Portion = 0.3
"""Of the waves' spread is left where their phases lie as the ramp says. Otherwise most is."""
BORDER_WIDTH: Length = 8
"""Beside the picture may follow the image and be no border: Lanczos blends four at each end."""
SAME_BORDER: Levels = 3
"""Between a border's ramp and the picture's, on top of the edge's own uncertainty."""
SIZE_ROUNDING: Length = 3.5
"""Rounding a size to a multiple of 4 moves an edge by up to 3 pixels."""
COVERS: Portion = 0.995
"""Of the tighter side is kept by a crop that only covers. The next usual crop keeps 0.96."""
UNIFORM_PAD: Portion = 0.5
"""Of the pad must hold its median, or it has no one value."""

WARP_TILT: Levels = 2.0
"""A ramp that climbs this much along the other axis is rotated. Rounding alone tilts it by under one."""
SAME_WARP: Levels = 1.0
"""Two warps whose ramps lie this close are one. Their pixels are then compared as they are."""
SOURCE_ROWS_FIT: Levels = 1.5
"""A mean error of a replay with misread rows. A wrong pitch leaves over 20, and a wrong class about 5."""

# Resamplers
KERNEL_MISFIT: Levels = 0.4
"""Root mean square on noise. Rounding to whole levels leaves 0.29, and a wrong kernel over 1."""
WORST_MISFIT: Ratio = 2.8
"""Of the allowed misfit, at any one sample. One wrong neighbour would hide in a mean."""
WARP_MISFIT: Levels = 0.5
"""More for freely placed samples: cv2.warpAffine rounds its positions to a 32nd of a pixel."""
NEAREST_AGREES: Portion = 0.85
"""Of freely placed nearest samples must match. The rest lie too near a boundary to say."""
BLOCKY_LEEWAY: Length = 0.55
"""A blocky kernel's samples can all err the same way at a simple ratio, by half a pixel."""
SAME_CLASS: Ratio = 1.25
"""Of the best misfit. Resamplers within it differ only in how they round."""
SAME_EDGE: Levels = 4.0
"""Beyond the best fit at the picture's edge. Another pixel there errs by tens, and rounding by one."""
SAME_PLAN_COST: Levels = 0.12
"""Plans this close fit alike. It is less than what a window costs over a plain resize."""

# Camera frames
SMOOTH_RAMP: Portion = 0.25
"""Of a ramp's spread lies between neighbours at most, where a side understood its input."""
DECODERS_AGREE: Levels = 1.6
"""Two decoders of one matrix round their fixed-point arithmetic differently."""
DECODINGS_TIE: Levels = 0.7
"""Beyond the best misfit. A grey model shows so little chroma that several decodings fit."""
TINT_IS_SEEN: Levels = 20
"""A quarter of the chroma wave's amplitude. Below it, noise sets the phase."""

# Photos alone
PHOTO_CONSTANTS: Levels = 0.75
"""Rounding and decoders bias a fit by up to this, so nearer constants count as the same."""
PHOTO_SCATTER: Levels = 1.5
"""Block means scatter less about a line, whatever the resampler. More is a curve."""
PHOTO_CURVE: Levels = 48.0
"""A curve bends the fitted line so far, and must not pass for other constants."""
SAME_PICTURE: Portion = 0.9
"""Correlation between a placed photo and its output. Another photo stays far below."""
UPRIGHT_BIAS: Portion = 0.02
"""Of correlation. A rotation must fit clearly better, since many scenes are nearly symmetric."""
PHOTO_REPRODUCED: Levels = 1.0
"""Rounding alone leaves 0.3 to 0.4, and another JPEG decoder about as much again."""

DECODER_MEAN: Levels = 2.0
"""JPEG decoders differ by less on average. The fast DCT leaves about 1, and another kernel 3 or more."""
DECODER_WORST: Levels = 40.0
"""They differ most at edges between strong colours, by up to about 30."""

# Boxes
SAME_BOX_ORDER: Portion = 0.08
"""Under half the distance between the two closest patterns, those of xyxy and xywh."""
SAME_BOX_SCALE: Portion = 0.08
"""A box moves a dozen pixels while it is measured, and the side rounds it to whole ones."""
SAME_RECIPE: Levels = 0.02
"""A mean error per crop. A later recipe that gains less has only rounded luckily."""
SAME_CROP_PAD: Levels = 0.51
"""A pad is measured in whole levels."""
ENOUGH_BOXES: Portion = 0.75
"""Of the unseen boxes must be answered. Each shape is a fifth of them."""

# Outputs
SAME_CANVAS: Levels = 0.8
"""Between a canvas and the probe's ramps. The ramps are whole levels, and a resize rounds again."""
SAME_OBJECT: Length = 1.6
"""In the model's pixels. A decoder may cut a box to whole ones, and round the pad the other way."""
DRAWN_PIXEL: Length = 1.2
"""In the drawn picture's pixels, where a coordinate is cut to a whole one again."""
SAME_MAP: Length = 2.0
"""In the model's pixels, at the picture's corners, which lie beyond the boxes that a map is fitted to."""

# Comparing
FLOAT16_NOISE: Levels = 0.25
"""float16 holds 11 bits, and a normalised pixel is rounded to them up to three times."""
CURVE_MAY_MOVE: Levels = 64.0
"""Under an unknown curve only black and white fix the line, and the curve may move them."""
STRIDE_ROUNDING: Length = 17.0
"""Training that rounds its size to a multiple of 32, as PaddleOCR does, moves an edge by up to 16."""
EXPLAINS: Portion = 0.5
"""Of a residue's energy must follow one pattern, before it is said to look like that."""
VISIBLE: Levels = 1.5
"""Two replays that differ less have only rounded differently."""
ONE_PIXEL: Length = 1.05
"""Between windows that differ by rounding, with room for the measured scale."""
NARROW_CROP: Ratio = 4
"""Through a crop this much shorter than the picture, its length cannot be measured to a pixel."""
SAME_PLACE: Length = 0.02
"""Freely placed samples are measured to about a hundredth of a source pixel."""
NEAR_SATURATION: Levels = 4
"""From black or white, libraries clip a kernel's overshoot at different steps."""
NOTABLE_SHARE: Portion = 2e-4
"""Of a replay's values may stray, as ties do, before the side has a step of its own."""
LONE_PIXEL: Levels = 12.0
"""Beyond the noise floor, even a few pixels are reported: no resampler's edge errs so far."""
ALIKE_SCATTER: Levels = 0.6
"""Two outputs are one picture if a gain and an offset leave only rounding."""
ALIKE_CONSTANTS: Levels = 0.5
"""A mean error between such outputs. Less is the fit's own."""
SAME_BYTES: Levels = 0.02
"""`init` reproduces a side exactly if only float32's error is left."""
