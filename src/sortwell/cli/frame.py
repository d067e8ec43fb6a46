"""What all commands share: flags made from the option classes, `--json`, progress bars and the exit status."""

import atexit
import gc
import json
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import click

from sortwell.errors import SortwellError, without_secrets
from sortwell.options import Options, flag_of

type Decorator = Callable[[Callable[..., Any]], Any]
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Shown:
    """A command's result for programs, and for people."""

    json: dict[str, Any]
    lines: Iterable[str]
    notes: Iterable[str] = field(default=())


class _Rare(click.Option):
    """An option that help lists after those that most people need."""


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:  # It may quote a URL that was put in the wrong place.
            raise click.UsageError(without_secrets(error.format_message()), ctx) from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, rare in (("Options", False), ("More options", True)):
            chosen = [
                each
                for each in self.get_params(ctx)
                if isinstance(each, click.Option) and isinstance(each, _Rare) == rare
            ]
            if records := [record for each in chosen if (record := each.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)


def flags(*kinds: type[Options], only: Iterable[str] | None = None, **defaults: str) -> Decorator:
    """A flag that is not given arrives as None, which the option classes take for their default.

    `defaults` are those that help shows where the command has its own.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed([option for kind in kinds for option in kind.declared()]):
            if only is not None and option.name not in only:
                continue
            facts, default = option.metadata, defaults.get(option.name, option.metadata["default"])
            function = click.option(
                flag_of(option.name),
                cls=click.Option if facts["common"] else _Rare,
                help=facts["about"] + (f" [default: {default}]" if type(default) in (str, int, float) else ""),
                **({"metavar": facts["shape"], "multiple": facts["repeats"]} if facts["shape"] else {"is_flag": True}),
            )(function)
        return function

    return decorate


class _Hinted(click.types.StringParamType):
    """Any text passes, since the option classes check it. The shell is offered these words, or else file names."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self._words = list(words)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        hints = click.Choice(self._words) if self._words else click.Path()
        return hints.shell_complete(ctx, param, incomplete)


def _completing(parameter: click.Parameter) -> _Hinted | None:
    """By the shape that help shows."""
    shape = parameter.metavar or ""
    if isinstance(parameter, click.Argument) or re.search("FILE|MODEL|FOLDER", shape):
        return _Hinted()
    return _Hinted(shape.split("|")) if re.fullmatch(r"[a-z]+(\|[a-z]+)+", shape) else None


def _say(text: str, err: bool = False) -> None:
    """Labels and file names are users' text, and must not steer the terminal."""
    click.echo(_CONTROLS.sub(lambda match: repr(match[0])[1:-1], text), err=err)


def _start(arguments: dict[str, Any]) -> None:
    # Imports make most of a command's objects, and looking through those for cycles costs a fifth of a small job.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if "language" in arguments and not any(map(arguments.get, ("language", "model", "index"))):
        from sortwell.features import identifier

        identifier.unpack_meanwhile()


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="sortwell", prog_name="sortwell")
def main() -> None:
    """Fill the empty cells of a table's category column.

    Try `sortwell demo`, then `sortwell fill products.xlsx --target category`.
    """


def command(example: str, group: click.Group = main) -> Decorator:
    """Make a function that returns `Shown` a command."""

    def decorate(function: Callable[..., Shown]) -> click.Command:
        @wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            for stream in (sys.stdout, sys.stderr):
                stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
            _start(arguments)
            try:
                with ExitStack() as stack:
                    if sys.stderr.isatty():
                        from sortwell.cli import bars

                        stack.enter_context(bars.showing())
                    shown = function(**arguments)
            except (SortwellError, OSError) as error:
                _say(f"Error: {error}", err=True)
                sys.exit(2 if isinstance(error, SortwellError) else 1)
            _say(json.dumps(shown.json) if as_json else "\n".join(shown.lines))
            for note in shown.notes:
                _say(note, err=True)

        made: click.Command = group.command(cls=_Command, epilog=f"\b\nExample:\n  sortwell {example}")(run)
        made.params.append(
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object and nothing else.")
        )
        for each in made.params:
            each.type = _completing(each) or each.type
        return made

    return decorate
