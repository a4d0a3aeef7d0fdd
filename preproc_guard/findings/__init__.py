"""What every check reports with: the codes, a finding, what was not checked, and the verdict."""
