"""For a side known only by its outputs for the user's photos.

A recipe is fitted to each photo, and a stand-in answers the probes by that recipe at the photos' sizes.
The usual diagnosis then names the faults, and compares the recipe with the real outputs.
"""
