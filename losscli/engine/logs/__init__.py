"""From the logs that training libraries write, to curves."""
