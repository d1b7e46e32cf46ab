"""Results as tables, charts and text of raw values. Nothing here knows an output format."""
