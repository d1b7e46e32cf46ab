"""A module or a folder a command: its keywords, result and report. None prints or exits."""
