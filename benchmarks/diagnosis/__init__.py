"""How often `check` names exactly the faults that were planted in a pipeline.

The pipelines and their labels come from OpenCV, Pillow, torch and onnxruntime alone. The only
thing taken from preproc_guard is the `check` function under test, and the probes that it writes for dumps.
"""
