"""The commands that help to understand a model and its labels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import sortwell
from sortwell.cli import arguments as takes
from sortwell.cli.frame import Shown, command, flags
from sortwell.cli.summaries import brief, grid, wrote
from sortwell.options import LabelOptions, ModelOptions, ReadOptions, Settings

if TYPE_CHECKING:
    from sortwell.api.insight import Checked, Comparison, Explanation

_MOST_CLASSES, _MOST_ROWS = 40, 10


@command("compare reviews.csv --target verdict --report compare.html")
@takes.source
@takes.target("The column to learn.", required=True)
@takes.report
@takes.overwrite
@flags(ReadOptions, Settings)
def compare(source: str, **options: Any) -> Shown:
    """Measure richer and richer features, then each learner."""
    result = sortwell.compare(source, **options)
    return Shown(result.to_json(), [*_of_comparison(result), *wrote(options["report"])])


def _of_comparison(result: Comparison) -> Iterator[str]:
    watched = result.watched[:3]
    rows = [["step", "top-1", "top-3", "macro F1", *(brief(label, 16) for label in watched), "gain"]]
    for step in result.steps:
        classes = [
            f"{step['per_class'][each]['precision']:.0%} / {step['per_class'][each]['recall']:.0%}" for each in watched
        ]
        noise = "" if step["more_than_noise"] else ", may be noise"
        gain = f"{100 * step['gain']:+.1f} over {step['against']}{noise}" if step["against"] else ""
        rows.append(
            [step["name"], f"{step['top1']:.1%}", f"{step['top3']:.1%}", f"{step['macro_f1']:.3f}", *classes, gain]
        )
    yield f"On {result.steps[0]['rows']:,} held-out rows, with precision / recall of the largest classes:"
    yield from grid(rows)
    yield from (f"Not tried, {name}: {why}." for name, why in result.skipped.items())


@command("explain products.sortwell\n  sortwell explain products.sortwell products.csv --row 12")
@takes.model
@click.argument("source", required=False)
@click.option("--row", "rows", type=int, multiple=True, metavar="N", help="Explain only this row, counted from 0.")
@click.option("--group", metavar="NAME", help="Of a model trained with --by: show this group's.")
@takes.top(8, "Reasons for each class or row.")
@takes.out("The table to write the reasons to.", required=False)
@takes.report
@takes.overwrite
@flags(ReadOptions, LabelOptions, ModelOptions)
def explain(model: str, source: str | None, **options: Any) -> Shown:
    """Show what a model relies on, or why it suggests what it does for each row."""
    result = sortwell.explain(model, source, **options)
    lines = _of_rows(result) if source else _of_model(result)
    return Shown(result.to_json(), [*lines, *wrote(result.out, options["report"])])


def _rest(count: int, most: int, what: str) -> list[str]:
    return [f"And {count - most:,} more {what}; --out writes them all."] if count > most else []


def _of_model(result: Explanation) -> Iterator[str]:
    if result.group == "pooled":
        yield "This is the pooled model, which serves small and new groups. --group shows one that has its own."
    yield "Importance: " + ", ".join(
        f"{each['name']} {each['importance']:.0%}" for each in result.columns[:_MOST_CLASSES]
    )
    classes = list(result.features.items())
    yield from grid(
        [[brief(label, 40), ", ".join(each["name"] for each in own)] for label, own in classes[:_MOST_CLASSES]]
    )
    yield from _rest(len(classes), _MOST_CLASSES, "classes")


def _inputs(row: dict[str, Any]) -> str:
    return brief(" | ".join(filter(None, row["inputs"].values())), 80)


def _of_rows(result: Explanation) -> Iterator[str]:
    for row in result.explanations[:_MOST_ROWS]:
        yield f"Row {row['row']}: {_inputs(row)}"
        lines = [["suggests", f"{row['prediction']} ({row['probability']:.1%})"]]
        for side in ("for", "against"):
            lines.append([side, ", ".join(f"{each['name']} {each['value']:+.2f}" for each in row[side])])
        yield from grid(lines + [["like", f"{_inputs(each)} ({each['label']})"] for each in row["similar"]])
    yield from _rest(len(result.explanations), _MOST_ROWS, "rows")


@command("check products.xlsx --target category --out suspects.csv")
@takes.source
@takes.target("The column whose labels to check.", required=True)
@takes.out("The table to write, most suspect row first.", required=False)
@takes.report
@takes.overwrite
@flags(ReadOptions, Settings)
def check(source: str, **options: Any) -> Shown:
    """Find labels that are probably wrong, and classes that look like one."""
    result = sortwell.check(source, **options)
    return Shown(result.to_json(), [*_of_check(result), *wrote(result.out, options["report"])])


def _of_check(result: Checked) -> Iterator[str]:
    yield f"Of {result.rows:,} labels, {result.suspects:,} look wrong."
    rows = [
        [str(row["line"]), brief(row["given"], 30), brief(row["suggested"], 30), _inputs(row)] for row in result.first
    ]
    yield from grid([["line", "given", "suggested", "inputs"], *rows[:_MOST_ROWS]]) if rows else ()
    for pair in result.alike_classes[:_MOST_ROWS]:
        yield "{!r} and {!r} look like one class: {:,} rows are taken for the other.".format(
            *pair["classes"], pair["rows"]
        )
