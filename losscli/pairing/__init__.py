"""Rows of several tables brought together, by position or by id."""
