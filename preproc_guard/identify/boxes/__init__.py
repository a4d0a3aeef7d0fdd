"""The front end for functions that cut boxes out of an image."""
