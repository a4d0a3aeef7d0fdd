"""What a side does with a model's outputs, found by answering its inference with planted objects.

Decoding is asked at the model's own size, where most ways to map back agree. If the objects do not come
back, the outputs are written another way, such as in logits or channels last (`variants.py`). A cause is
named only if that brings them back, or if a replay of it gives the very boxes that were seen. Then come a
frame of several classes, a crowded one, and the mapping at 1829x1031, 709x1013 and `--source-size`,
against the inverse of deployment's own resize.

The source is a picture whose every pixel encodes its place, so samples of any canvas or crop say how that
lies in the source. A reaction is read in every way that could hold boxes (`views.py`), and most of those
readings are noise. So the search runs from prediction to evidence: `placing.py` asks whether the planted
shapes occur among them under one map.
"""
