"""Which column is which, from the files' first rows."""
