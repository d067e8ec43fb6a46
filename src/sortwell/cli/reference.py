"""Prints the manual's command reference, which is the help of every command."""

import click

from sortwell.cli import main

_COMPLETION = """For completion in Bash, run `eval "$(_SORTWELL_COMPLETE=bash_source sortwell)"`.
In Zsh, use `zsh_source`.
"""


def reference() -> str:
    parts = ["# Commands\n\nThis page is the output of `--help`; `make docs` writes it.\n", _COMPLETION]
    root = click.Context(main, info_name="sortwell", terminal_width=110, help_option_names=[])
    for top, group in main.commands.items():
        inner = {f"{top} {name}": each for name, each in getattr(group, "commands", {}).items()}
        for name, command in (inner or {top: group}).items():
            parts.append(f"## {name}\n\n```text\n{command.get_help(click.Context(command, root, name))}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
