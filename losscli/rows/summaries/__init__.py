"""Rows that hold a total or an average of other rows."""
