"""Plan how to read the files, pair their rows, and fold the losses into results."""
