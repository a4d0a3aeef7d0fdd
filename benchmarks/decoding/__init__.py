"""Seeded applications that decode a detector's outputs, rightly or with one fault."""
