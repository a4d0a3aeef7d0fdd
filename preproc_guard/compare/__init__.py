"""From two recovered sides to typed differences. One module per family.

Two guards stand behind the names. With no cause named, the sides must simply agree on every probe and
photo. And a weak or self-contradicting measurement counts only where a known resampler reproduces it.

Each cause is sized with the others corrected. The size is measured on the scene probe, or on a harsher
probe where only that one shows it. A pad is sized on a source that is shaped like a photo.
"""
