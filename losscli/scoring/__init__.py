"""Blocks to batches, and batches to accumulators, here or on a cluster."""
