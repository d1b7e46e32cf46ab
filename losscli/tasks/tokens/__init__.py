"""Token log-probabilities, with their masks and padding."""
