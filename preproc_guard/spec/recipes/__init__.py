"""Readers of other libraries' model files and configs. None of them runs or unpickles what it reads."""
