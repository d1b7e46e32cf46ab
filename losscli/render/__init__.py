"""Reports to text and images, and per-sample rows to files."""
