"""A spec as a C99 header and source."""

from preproc_guard.codegen.c.generator import generate, generate_with_timing

__all__ = ["generate", "generate_with_timing"]
