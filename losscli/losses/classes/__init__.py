"""Losses and scores on classes."""
