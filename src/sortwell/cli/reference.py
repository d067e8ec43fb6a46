"""Prints the manual's command reference, which is the help of every command."""

import click

from sortwell.cli import main


def reference() -> str:
    parts = ["# Commands\n\nThis page is the output of `--help`; `make docs` writes it.\n"]
    root = click.Context(main, info_name="sortwell", terminal_width=110, help_option_names=[])
    for name, command in main.commands.items():
        parts.append(f"## {name}\n\n```text\n{command.get_help(click.Context(command, root, name))}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
