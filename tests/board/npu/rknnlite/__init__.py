"""A mock of rknn-toolkit-lite2, for the one thing that tests lack: an NPU."""
