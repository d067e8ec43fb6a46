"""The command line. Each command parses its flags, calls one library function and shows the result."""

from sortwell.cli.commands import main

__all__ = ["main"]
