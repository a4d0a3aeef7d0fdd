"""From a source model and a spec to a .rknn file, or to a model that runs in the simulator."""
