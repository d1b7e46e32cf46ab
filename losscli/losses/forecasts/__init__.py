"""Losses on quantiles, intervals and whole distributions."""
