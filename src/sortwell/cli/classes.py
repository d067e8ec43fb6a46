"""The commands that design classes, and the one that finds similar rows."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

import sortwell
from sortwell.cli import arguments as takes
from sortwell.cli.frame import Shown, command, flags, main
from sortwell.cli.summaries import brief, grid, next_command, some, wrote
from sortwell.options import LabelOptions, ReadOptions, Settings

if TYPE_CHECKING:
    from sortwell.api.designing import Designed

_MOST_LISTED = 20
_count = click.option("--count", type=int, metavar="K", help="How many classes.")
_imbalance = click.option(
    "--imbalance", default=0.05, metavar="SHARE", show_default=True, help="How far a class may be above the mean size."
)
_seed = flags(Settings, only=["seed"])


@main.group()
def classes() -> None:
    """Design balanced classes from a number, a hierarchy, a network or coordinates."""


def _outputs(function: Callable[..., Any]) -> Any:
    scheme = click.option("--scheme", metavar="FILE.json", help="Save the design here, or use it if it exists.")
    added = click.option("--added", default="class", metavar="COL", show_default=True, help="The new column's name.")
    out = takes.out("The table to write.", required=False)
    return out(scheme(added(takes.report(takes.overwrite(flags(ReadOptions)(function))))))


def _spread(sizes: dict[str, int], deviation: float) -> str:
    counts = list(sizes.values()) or [0]
    return f"{len(sizes):,} classes of {min(counts):,} to {max(counts):,} rows, standard deviation {deviation:,.0f}."


def _lines(result: Designed) -> Iterator[str]:
    yield f"Before ({result.before}): {_spread(result.sizes_before, result.std_before)}"
    yield f"After: {_spread(result.sizes, result.std_after)}"
    names, liked = result.facts.get("names", {}), result.facts.get("favourites", {})
    yield from grid(
        [
            [
                label,
                f"{size:,}",
                brief(names.get(label), 60),
                ", ".join(each["node"] for each in liked.get(label, [])[:5]),
            ]
            for label, size in list(result.sizes.items())[:_MOST_LISTED]
        ]
    )
    if result.classes > _MOST_LISTED:
        yield f"  and {result.classes - _MOST_LISTED:,} more"
    if liked:
        yield f"Beside each are its favourite neighbours. {result.cut:.1%} of the edges run between communities."
    if result.facts.get("unlisted"):
        yield f"{result.unlisted:,} nodes have edges but no row in --nodes."
    if result.facts.get("outside_size"):
        yield f"The hierarchy leaves these outside --size: {some(result.outside_size)}."
    if result.unclassed:
        yield f"{result.unclassed:,} rows have nothing to go by, and no class."
    if result.reused:
        yield f"The classes are those of {result.scheme}."


def _shown(result: Designed, options: dict[str, Any]) -> Shown:
    files = wrote(result.out, None if result.reused else result.scheme, options["report"])
    ignored = [f"--ignore={name}" for name in result.columns]
    train = next_command("Next", "train", result.out, "--target", result.added, *ignored, "--out", "classes.sortwell")
    return Shown(result.to_json(), [*_lines(result), *files], [train] if result.out and result.columns else [])


@command("classes buckets diamonds.csv --column price --count 10 --out classed.csv", classes)
@takes.source
@click.option("--column", metavar="COL", help="The number to cut.")
@click.option("--count", type=int, metavar="K", help="How many buckets; 10 unless given.")
@_outputs
def buckets(source: str, **options: Any) -> Shown:
    """Cut a number into buckets with equal counts of rows."""
    return _shown(sortwell.classes.buckets(source, **options), options)


@command("classes tree firms.csv --target code --hierarchy codes.csv --count 60 --out classed.csv", classes)
@takes.source
@takes.target("The column of nodes or paths.")
@click.option("--hierarchy", metavar="FILE", help="A table of node, parent and name. Not needed for paths.")
@_count
@click.option("--size", metavar="MIN:MAX", help="The rows that a class should have, in place of --count.")
@click.option("--path-mark", default=">", metavar="SIGN", show_default=True, help="What stands between a path's steps.")
@_outputs
@flags(LabelOptions)
@_seed
def tree(source: str, **options: Any) -> Shown:
    """Choose the nodes of a hierarchy that make the most even classes."""
    return _shown(sortwell.classes.tree(source, **options), options)


@command("classes graph friends.csv --count 10 --nodes people.csv --out classed.csv", classes)
@click.argument("edges")
@click.option("--count", metavar="K|auto", help="How many communities; auto unless given.")
@click.option("--columns", metavar="A,B", help="An edge's two ends; source and target, or the first two, unless given.")
@click.option("--weight", metavar="COL", help="An edge's weight; the column weight, if there is one.")
@click.option("--nodes", metavar="FILE", help="A table about the nodes, to add the class to.")
@click.option("--method", default="metis", metavar="metis|spectral", show_default=True, help="How to cut.")
@_imbalance
@takes.top(10, "Favourite neighbours of each community.")
@_outputs
@_seed
def graph(edges: str, **options: Any) -> Shown:
    """Cut a network into communities of equal size."""
    return _shown(sortwell.classes.graph(edges, **options), options)


@command("classes points trips.csv --columns lat,lon --count 20 --out classed.csv", classes)
@takes.source
@click.option("--columns", metavar="LAT,LON", help="The coordinates.")
@_count
@_imbalance
@_outputs
@_seed
def points(source: str, **options: Any) -> Shown:
    """Cut points into regions with equal counts of rows."""
    return _shown(sortwell.classes.points(source, **options), options)


@command("similar films.csv --columns tagline,overview --key title --to Minions")
@click.argument("source", required=False)
@click.option("--columns", multiple=True, metavar="A,B", help="What to compare; every text column unless given.")
@click.option("--key", metavar="COL", help="What a row is called; its number from 0 unless given.")
@click.option("--to", metavar="KEY", help="Find the rows like this one.")
@click.option("--text", metavar="WORDS", help="Find the rows like these words.")
@takes.out("The table to write; without --to or --text, the matches of every row.", required=False)
@takes.top(5, "Matches for each.")
@click.option("--index", metavar="FILE", help="Keep the features here. With one that exists, SOURCE may be left out.")
@click.option(
    "--embeddings", is_flag=False, flag_value="default", metavar="[NAME|FOLDER]", help="Compare meanings, not words."
)
@takes.overwrite
@flags(ReadOptions, only=[each.name for each in ReadOptions.declared() if each.name != "key"])
@flags(Settings, only=["kind", "language", "stop_words"])
def similar(source: str | None, **options: Any) -> Shown:
    """Find the rows most like one row, some words, or every row."""
    if not any(options[name] is not None for name in ("to", "text", "out", "index")):
        raise sortwell.SortwellError("Pass --to KEY or --text WORDS, or --out FILE for every row's matches.")
    result = sortwell.similar(source, **options)
    rows = [[each["key"] or "", f"{each['score']:.2f}", each["shared"]] for each in result.matches]
    asked = options["to"] is not None or options["text"] is not None
    lines = (
        (grid(rows) if rows else ["No row has a word in common with it."]) if asked else [f"Read {result.rows:,} rows."]
    )
    return Shown(result.to_json(), [*lines, *wrote(result.out)])
