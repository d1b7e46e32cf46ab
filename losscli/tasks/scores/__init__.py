"""Class scores."""
