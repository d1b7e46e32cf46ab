"""Predictions of classes: scores, labels and tags."""
