"""What runs in the user's interpreter, one file for each library that it stands in for.

It needs only the standard library to start.
"""
