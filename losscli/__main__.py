"""Run the command line as `python -m losscli`."""

from losscli.cli import main

main()
