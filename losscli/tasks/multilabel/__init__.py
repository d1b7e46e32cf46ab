"""Several labels a row: a score or a decision for each, against multi-hot rows or lists of tags."""
