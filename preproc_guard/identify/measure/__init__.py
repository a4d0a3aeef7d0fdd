"""Measurements of one side, made from its outputs alone."""
