"""The machinery for speed. The algorithms are one folder up."""
