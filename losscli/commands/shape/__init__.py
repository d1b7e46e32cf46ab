"""`shape`: what a loss does to a residual, or to a margin."""
