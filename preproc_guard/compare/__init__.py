"""From two recovered sides to typed differences. One module per family."""
