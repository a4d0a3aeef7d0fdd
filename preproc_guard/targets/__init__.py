"""What is known of each NPU and model format."""
