"""The arguments that many commands take, so that each has one name and one meaning."""

import click

from sortwell.cli.frame import Decorator

source, model = click.argument("source"), click.argument("model")
report = click.option("--report", metavar="FILE.html", help="Also write a page that explains the result.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
spark = click.option("--spark", metavar="MASTER", help="Run on Spark: local[*], a master's URL, or submitted.")


def target(about: str, required: bool = False) -> Decorator:
    return click.option("--target", "-t", metavar="COL", required=required, help=about)


def out(about: str, shape: str = "FILE", required: bool = True) -> Decorator:
    return click.option("--out", "-o", metavar=shape, required=required, help=about)


def top(default: int, about: str) -> Decorator:
    return click.option("--top", type=click.IntRange(1), default=default, metavar="N", show_default=True, help=about)
