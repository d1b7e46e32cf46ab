"""Sequences of labels, such as the tags of a sentence's words."""
