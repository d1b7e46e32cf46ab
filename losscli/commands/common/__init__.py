"""What several commands share: keywords, tests between models, and parts of reports."""
