"""What the NPU does to its input, and the files and toolkit that say so."""
