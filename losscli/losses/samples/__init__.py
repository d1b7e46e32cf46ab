"""Scores of graded answers and of ranked lists."""
