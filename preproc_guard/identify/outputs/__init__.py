"""What a side does with a model's outputs, found by answering its inference with planted objects."""
