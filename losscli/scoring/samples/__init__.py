"""`--per`: several rows as one sample."""
