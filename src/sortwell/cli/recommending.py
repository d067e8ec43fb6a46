"""The commands that select features and recommend items."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import sortwell
from sortwell.cli import arguments as takes
from sortwell.cli.frame import Shown, command, flags
from sortwell.cli.summaries import grid, some, wrote
from sortwell.options import SELECT_OPTIONS, ReadOptions, RecommendOptions, Settings

if TYPE_CHECKING:
    from sortwell.api.recommending import Recommendations


@command("select genes.csv --target class --k 10")
@takes.source
@takes.target("The column to explain.", required=True)
@click.option("--k", type=int, default=10, metavar="K", show_default=True, help="How many features to pick.")
@click.option(
    "--method", default="mid", metavar="mid|miq", show_default=True, help="Subtract redundancy, or divide by it."
)
@takes.out("Also write them as a table.", required=False)
@takes.overwrite
@takes.spark
@flags(ReadOptions)
@flags(Settings, only=SELECT_OPTIONS)
def select(source: str, **options: Any) -> Shown:
    """Pick the features that say most about a column, and least about each other."""
    result = sortwell.select(source, **options)
    rows = [[each["name"], f"{each['relevance']:.3f}", f"{each['redundancy']:.3f}"] for each in result.features]
    left_out = [f"Left out: {some(f'{name} ({why})' for name, why in result.left_out.items())}"] * bool(result.left_out)
    return Shown(
        result.to_json(), [*grid([["feature", "relevance, bits", "redundancy"], *rows]), *left_out, *wrote(result.out)]
    )


@command("recommend events.csv --items items.csv --customers customers.csv --organisation firm --out picks.csv")
@click.argument("events")
@click.option("--items", required=True, metavar="FILE", help="A row for each item.")
@click.option("--customers", metavar="FILE", help="A row for each customer.")
@takes.out("The table of recommendations.", required=False)
@click.option("--weights-out", metavar="FILE", help="Also write each customer's features and weights.")
@takes.report
@takes.overwrite
@takes.spark
@flags(RecommendOptions, ReadOptions)
def recommend(events: str, **options: Any) -> Shown:
    """Rank the items that each customer is likeliest to take next, and say why."""
    result = sortwell.recommend(events, **options)
    return Shown(result.to_json(), [*_lines(result), *wrote(result.out, result.weights_out, options["report"])])


def _lines(result: Recommendations) -> Iterator[str]:
    yield f"Ranked {result.items:,} items for {result.customers:,} customers, {result.own_models:,} by their own model."
    weights = (f"{name or 'any'} {weight:g} ({result.events[name]:,})" for name, weight in result.event_weights.items())
    yield f"Weights of events: {some(weights)}. {result.no_interest:,} events show no interest."
    if result.unknown_events:
        yield "Not both in the events and in --event-weight: " + some(
            f"{n!r} ({c:,})" for n, c in result.unknown_events.items()
        )
    if result.unknown_item_events:
        yield f"Left out {result.unknown_item_events:,} events about unknown items: {some(result.unknown_items)}."
    if result.failures:
        yield f"{result.failures:,} got the pooled model after a fault: " + some(map(": ".join, result.failed.items()))
    yield from grid([[each["customer"], each["item"], each["because"]] for each in result.sample[:6]])
    if found := result.evaluation:
        yield f"From {found['from']} on, for the {found['customers']:,} known customers who took something new:"
        rows = [
            [name, *(f"{own[key]:.3f}" for key in ("precision", "recall", "ndcg"))]
            for name, own in (("sortwell", found), ("popular", found["popular"]))
        ]
        yield from grid([[f"at {found['k']}", "precision", "recall", "nDCG"], *rows])
