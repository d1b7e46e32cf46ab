"""Which rows belong together: pairing, filters and groups."""
