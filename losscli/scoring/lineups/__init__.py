"""Which models there are to rank, and where each one lies."""
