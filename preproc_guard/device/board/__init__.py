"""The runner, which a bundle carries to the board. It records, and judges nothing.

It needs Python 3.8 and numpy, and imports nothing from preproc-guard but the worker.
"""
