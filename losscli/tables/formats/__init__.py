"""A module or a few for each format, which `tables/opening.py` imports on use."""
