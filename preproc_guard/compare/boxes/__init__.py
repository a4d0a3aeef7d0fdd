"""How two sides differ in cutting boxes out of an image."""
