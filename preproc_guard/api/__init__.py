"""From the user's arguments to sides, and on to a report."""
