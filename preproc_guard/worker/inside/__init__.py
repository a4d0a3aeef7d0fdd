"""What runs in the script's interpreter. It needs only the standard library to start."""
