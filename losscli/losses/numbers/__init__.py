"""Losses and scores on point predictions of numbers."""
