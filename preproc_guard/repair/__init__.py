"""From a difference to the line of source that causes it, and on to a patch."""
