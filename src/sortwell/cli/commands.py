"""The commands of the main job. The library is reached through `sortwell`, which imports each function on use."""

from typing import Any

import click

import sortwell
from sortwell.cli import arguments as takes
from sortwell.cli import summaries
from sortwell.cli.frame import Shown, command, flags
from sortwell.cli.summaries import next_command, wrote
from sortwell.options import (
    ApplyOptions,
    FillOptions,
    LabelOptions,
    ModelOptions,
    ReadOptions,
    RollOptions,
    Settings,
    flag_of,
)
from sortwell.storage import is_database


def _typed(options: ReadOptions) -> list[str]:
    values = {name: getattr(options, name) for name in options.given()}
    return [f"{flag_of(name)}={each}" for name, v in values.items() for each in (v if isinstance(v, tuple) else [v])]


def _fill_in_place(url: str, options: dict[str, Any]) -> Shown:
    result: Any = sortwell.fill(url, **options)
    notes = []
    if result.run:
        notes.append(
            next_command(
                "To take it back", "undo", url, "--run", result.run, *_typed(ReadOptions(ledger=options["ledger"]))
            )
        )
    elif result.filled and result.plan:
        notes.append(next_command("To write exactly this", "fill", url, "--plan", result.plan, "--apply"))
    elif result.filled and not result.suggestions_to:
        notes.append("To write them, run the same command with --apply.")
    saved = None if result.applied else result.plan
    return Shown(result.to_json(), [*summaries.of_fill_in_place(result), *wrote(saved, options["report"])], notes)


def _fill_next(source: str, target: str, options: dict[str, Any], *more: str) -> str:
    """The options that say how to read the source go along."""
    return next_command("Next", "fill", source, "--target", target, *_typed(ReadOptions.pick(options)), *more)


@command("demo")
@takes.out("The folder to write to; a new sortwell-demo unless given.", "FOLDER", required=False)
@takes.overwrite
@click.option("--serve", is_flag=True, help="Then open the review page on it.")
@click.option("--port", default=0, help="Of that page; a free one unless given.")
@flags(Settings, only=["seed"])
def demo(serve: bool, port: int, **options: Any) -> Shown:
    """Fill a generated booking catalogue, to see how it works."""
    from sortwell.api import demo

    if serve:
        from sortwell.web import server
    shown = demo.demo(**options)
    if serve:
        server.serve(shown.filled.out, shown.filled.target, port=port, ready=click.launch)
    lines = [f"Generated {shown.source}. It is synthetic, so these figures say nothing about real tables.", ""]
    lines += [*summaries.of_fill(shown.filled), *wrote(shown.filled.out, shown.report)]
    yours = next_command("Next, on your own table", "fill", "products.xlsx", "--target", "category")
    return Shown(shown.to_json(), lines, [yours])


@command("inspect products.xlsx --target category")
@takes.source
@takes.target("The category column.")
@takes.report
@takes.overwrite
@flags(ReadOptions)
@flags(Settings, only=["empty_as", "keep_label", "ignore", "columns", "kind", "exact_labels"])
def inspect(source: str, **options: Any) -> Shown:
    """Show how a table is read, its classes, duplicates and likely leaks."""
    found = sortwell.inspect(source, **options)
    lines = [*summaries.of_inspection(found), *wrote(options["report"])]
    return Shown(found.to_json(), lines, [_fill_next(source, found.target or "COLUMN", options)])


@command("train products.xlsx --target category --out products.sortwell")
@takes.source
@takes.target("The column to learn.", required=True)
@takes.out("The model file to write.", "MODEL")
@takes.report
@takes.overwrite
@takes.spark
@flags(ReadOptions, Settings)
def train(source: str, out: str, **options: Any) -> Shown:
    """Learn a column from its labelled rows, and say how well."""
    model = sortwell.train(source, out=out, **options)
    lines = [*summaries.of_model(model), *wrote(out, options["report"])]
    return Shown(model.to_json() | {"out": out}, lines, [_fill_next(source, model.target, options, "--model", out)])


@command("evaluate products.sortwell checked.csv")
@takes.model
@takes.source
@takes.target("The column with the true labels, if its name is not the model's.")
@takes.report
@takes.overwrite
@flags(ReadOptions, LabelOptions, ModelOptions, RollOptions)
def evaluate(model: str, source: str, **options: Any) -> Shown:
    """Measure a model on labelled rows that it has not seen."""
    result = sortwell.evaluate(model, source, **options)
    figures = f"Macro F1 {result.macro_f1:.3f}, weighted F1 {result.weighted_f1:.3f}"
    figures += f", calibration error {result.calibration_error:.3f}" + (f", AUC {result.auc:.3f}" if result.auc else "")
    lines = [
        *summaries.of_quality(result, "rows"),
        f"{figures}.",
        *summaries.of_two_classes(result),
        *wrote(options["report"]),
    ]
    if result.fine:
        lines.insert(
            1, "In the model's own classes: first right {top1:.1%}, one of three {top3:.1%}.".format(**result.fine)
        )
    lines += summaries.of_straddled(result.straddled)
    seen = [f"{result.repeats:,} of these rows repeat ones that the model learnt from."] if result.repeats else []
    return Shown(result.to_json(), lines, [*seen, next_command("Next", "fill", "TABLE", "--model", model)])


@command("predict products.sortwell new.csv --out predicted.csv")
@takes.model
@takes.source
@takes.out("The table to write.")
@takes.top(3, "Suggestions for each row.")
@takes.overwrite
@takes.spark
@flags(ReadOptions, ModelOptions, RollOptions)
def predict(model: str, source: str, **options: Any) -> Shown:
    """Add the likeliest classes, with probabilities, to every row."""
    result = sortwell.predict(model, source, **options)
    return Shown(
        result.to_json(), [*summaries.of_straddled(result.straddled), f"Wrote {result.rows:,} rows to {result.out}."]
    )


@command("fill products.xlsx --target category --out filled.xlsx --report report.html")
@takes.source
@takes.target("The column to fill; unless given, that of --model or of an earlier fill.")
@click.option("--model", metavar="MODEL", help="Use this model, and train nothing.")
@takes.out("The table to write; for a file, NAME.filled.EXT unless given.", required=False)
@takes.report
@takes.overwrite
@takes.spark
@flags(FillOptions, ApplyOptions, ReadOptions, Settings, RollOptions)
def fill(source: str, out: str | None, **options: Any) -> Shown:
    """Fill the empty cells that it is sure of, and suggest for the rest."""
    from sortwell.api.filling import filled_name

    if is_database(source) and not out:
        return _fill_in_place(source, options)
    out = out or filled_name(source)
    result = sortwell.fill(source, out=out, **options)
    notes = []
    if result.unsure or result.no_evidence:
        purpose = "Label some of the rows that were left, then run"
        notes.append(next_command(purpose, "fill", out, "--target", result.target))
    if result.filled:
        notes.append(
            next_command(
                "To take it back", "undo", out, "--out", filled_name(out if is_database(source) else source, "undone")
            )
        )
    return Shown(result.to_json(), [*summaries.of_fill(result), *wrote(out, options["report"])], notes)


@command("runs postgresql://host/shop")
@click.argument("url")
@click.option("--ddl", is_flag=True, help="Print the statement that makes the ledger, for an administrator.")
@flags(ReadOptions, only=["ledger"])
def runs(url: str, ddl: bool, ledger: str | None) -> Shown:
    """List the fills that were applied to a database."""
    found = sortwell.runs(url, ledger=ledger)
    return Shown(found.to_json(), found.ddl.expandtabs(4).splitlines() if ddl else summaries.of_runs(found))


@command("undo filled.xlsx --out undone.xlsx\n  sortwell undo postgresql://host/shop --run ID")
@takes.source
@takes.out("For a file: the table to write; NAME.undone.EXT unless given.", required=False)
@click.option("--run", metavar="ID", help="For a database: the fill to take back.")
@takes.target("The filled column, where it cannot be told from the others.")
@click.option("--clean", is_flag=True, help="Also drop the sortwell_ columns, and with them the record of rejections.")
@takes.overwrite
@flags(ReadOptions)
@flags(ApplyOptions, only=["lock_timeout"])
def undo(source: str, **options: Any) -> Shown:
    """Take back a fill, keeping what a person has changed or confirmed."""
    from sortwell.api.filling import filled_name

    if not (is_database(source) or options["out"]):
        options["out"] = filled_name(source, "undone")
    result = sortwell.undo(source, **options)
    counts = (
        f"Restored {result.restored:,} cells, and kept {result.kept:,} that a person had changed, confirmed or deleted."
    )
    if not (result.restored or result.kept):
        counts = "Nothing was left to restore: this fill was undone before, or wrote no cell."
    return Shown(result.to_json(), [counts, *wrote(result.out)])
