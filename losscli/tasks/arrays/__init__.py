"""Arrays of three axes or more."""
