"""The audit of an ONNX graph. Its modules import onnx, so import them only once there is a model to read."""
