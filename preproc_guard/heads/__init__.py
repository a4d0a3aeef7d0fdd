"""What a model's outputs mean: recognising a head, planting objects in it, and decoding it."""
