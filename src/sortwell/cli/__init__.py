"""The command line. Importing a module of commands adds them to `main`."""

from sortwell.cli import classes, commands, insight, recommending, serving
from sortwell.cli.frame import main

__all__ = ["classes", "commands", "insight", "main", "recommending", "serving"]
