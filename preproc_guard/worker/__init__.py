"""Drives an unmodified script with chosen images, and records what it hands to a model.

This package stands alone: it needs Python 3.8 and numpy, imports nothing from the rest of preproc-guard, and
works under any name, so it can be copied to a board. `runner` and `discovery` run outside the script, and
`inside` runs in the script's interpreter. They exchange JSON and .npy files.
"""
