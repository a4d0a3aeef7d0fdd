"""Estimated cycles of the generated C on ARM cores."""
