"""From what a side gave to a description of what it does. No prose, and no findings."""
