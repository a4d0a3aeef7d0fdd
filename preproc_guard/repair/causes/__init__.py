"""For each family of findings: the code that causes one, and the edits that may fix it."""
