"""From what a side gave to a description of what it does. No prose, and no findings.

Each step undoes what it finds, so that the next one sees a cleaner picture. That is why several faults
come apart.

- Stability: the scene, four times. A side that answers differently is random, unless the change is
  confined to edge rows or columns, which is a stale buffer. Any odd output is run again before it is
  blamed. Before a match, every probe on which the sides differ is run again, and one more up to 40 times.
- Order of values: reshapes and row strides are tried, and the one that makes the ramps clearly smoother
  wins. The stride comes from the drift between neighbouring rows.
- Pixel transform: seven greys give each channel's gain, offset, wrap-around or curve. Three primaries say
  which colour it holds.
- Warp: a ramp that climbs along both axes is rotated or sheared, and then no geometry is fitted.
- Positions: a ramp gives each output pixel's source position to about a pixel, and its direction. The
  phases of three waves refine it.
- Resampler: every known one is replayed on noise, with each whole-pixel plan near those positions. Failing
  that, kernels at free positions are tried, then kernels with a small filter.
- Pad: the value of the pixels that no probe changes.
- Proof: both recovered sides are replayed on the scene and the worst photos. What is left is
  `unexplained`.

The grey probes are a function of x plus a function of y. A separable resize keeps that form, so each axis
is measured and replayed as one row of numbers.

Real code switches resizer by size, so each source size is identified apart. The eight standard sizes are
awkward on purpose, since 1920x1080 hides every rounding rule and most kernels. More are added for the
model's own size, for a very small or very large model, for `--source-size`, for a photo that differs, and
to tell a filter from an unknown resampler.

`init` lists the `resize` sections that give the measured plans, probes further sizes until their rounding
rules no longer disagree, and then picks the resampler that gives the side's bytes.
"""
