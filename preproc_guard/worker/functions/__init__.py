"""Calling users' functions. `client` runs in the caller, and the rest in the function's own process."""
