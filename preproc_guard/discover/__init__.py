"""From a folder to the checks that are worth running. Nothing here runs the user's code."""
