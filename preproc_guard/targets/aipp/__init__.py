"""Huawei Ascend's AIPP: its config file, its arithmetic, and its documented limits."""
