"""`inspect`: what a file says about a model's input, alone or compared with a spec. It runs no code."""
