"""The commands. The library is reached through `sortwell`, which imports each function only when it is used."""

from typing import Any

import click

import sortwell
from sortwell.cli import summaries
from sortwell.cli.frame import Decorator, Shown, command, flags
from sortwell.cli.summaries import next_command
from sortwell.options import ApplyOptions, FillOptions, LabelOptions, ReadOptions, Settings, flag_of
from sortwell.storage import is_database

_source, _model = click.argument("source"), click.argument("model")
_report = click.option("--report", metavar="FILE.html", help="Also write a page that explains the result.")
_overwrite = click.option("--overwrite", is_flag=True, help="Replace --out if it exists.")


def _target(about: str, required: bool = False) -> Decorator:
    return click.option("--target", metavar="COL", required=required, help=about)


def _out(about: str, shape: str = "FILE", required: bool = True) -> Decorator:
    return click.option("--out", metavar=shape, required=required, help=about)


def _wrote(*files: object) -> list[str]:
    return [f"Wrote {' and '.join(map(str, written))}."] if (written := [file for file in files if file]) else []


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
    return Shown(result.to_json(), [*summaries.of_fill_in_place(result), *_wrote(saved, options["report"])], notes)


def _fill_next(source: str, target: str, options: dict[str, Any], *more: str) -> str:
    """The options that say how to read the source go along."""
    return next_command("Next", "fill", source, "--target", target, *_typed(ReadOptions.pick(options)), *more)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="sortwell", prog_name="sortwell")
def main() -> None:
    """Fill the empty cells of a table's category column.

    Try `sortwell demo`, then `sortwell fill products.xlsx --target category`.
    """


@command(main, "demo")
@_out("The folder to write to; a new sortwell-demo unless given.", "FOLDER", required=False)
@_overwrite
@flags(Settings, only=["seed"])
def demo(**options: Any) -> Shown:
    """Fill a generated booking catalogue, to see how it works."""
    from sortwell.api import demo

    shown = demo.demo(**options)
    lines = [f"Generated {shown.source}. It is synthetic, so these figures say nothing about real tables.", ""]
    lines += [*summaries.of_fill(shown.filled), *_wrote(shown.filled.out, shown.report)]
    yours = next_command("Next, on your own table", "fill", "products.xlsx", "--target", "category")
    return Shown(shown.to_json(), lines, [yours])


@command(main, "inspect products.xlsx --target category")
@_source
@_target("The category column.")
@_report
@flags(ReadOptions)
@flags(Settings, only=["empty_as", "keep_label", "ignore", "columns", "kind", "exact_labels"])
def inspect(source: str, **options: Any) -> Shown:
    """Show how a table is read, its classes, duplicates and likely leaks."""
    found = sortwell.inspect(source, **options)
    lines = [*summaries.of_inspection(found), *_wrote(options["report"])]
    return Shown(found.to_json(), lines, [_fill_next(source, found.target or "COLUMN", options)])


@command(main, "train products.xlsx --target category --out products.sortwell")
@_source
@_target("The column to learn.", required=True)
@_out("The model file to write.", "MODEL")
@_report
@_overwrite
@flags(ReadOptions, Settings)
def train(source: str, out: str, **options: Any) -> Shown:
    """Learn a column from its labelled rows, and say how well."""
    model = sortwell.train(source, out=out, **options)
    lines = [*summaries.of_model(model), *_wrote(out, options["report"])]
    return Shown(model.to_json() | {"out": out}, lines, [_fill_next(source, model.target, options, "--model", out)])


@command(main, "evaluate products.sortwell checked.csv")
@_model
@_source
@_target("The column with the true labels, if its name is not the model's.")
@_report
@flags(ReadOptions, LabelOptions)
def evaluate(model: str, source: str, **options: Any) -> Shown:
    """Measure a model on labelled rows that it has not seen."""
    result = sortwell.evaluate(model, source, **options)
    figures = f"Macro F1 {result.macro_f1:.3f}, weighted F1 {result.weighted_f1:.3f}"
    figures += f", calibration error {result.calibration_error:.3f}" + (f", AUC {result.auc:.3f}" if result.auc else "")
    lines = [*summaries.of_quality(result, "rows"), f"{figures}.", *_wrote(options["report"])]
    seen = [f"{result.repeats:,} of these rows repeat ones that the model learnt from."] if result.repeats else []
    return Shown(result.to_json(), lines, [*seen, next_command("Next", "fill", "TABLE", "--model", model)])


@command(main, "predict products.sortwell new.csv --out predicted.csv")
@_model
@_source
@_out("The table to write.")
@click.option("--top", type=int, default=3, metavar="N", show_default=True, help="Suggestions for each row.")
@_overwrite
@flags(ReadOptions)
def predict(model: str, source: str, **options: Any) -> Shown:
    """Add the likeliest classes, with probabilities, to every row."""
    result = sortwell.predict(model, source, **options)
    return Shown(result.to_json(), [f"Wrote {result.rows:,} rows to {result.out}."])


@command(main, "fill products.xlsx --target category --out filled.xlsx --report report.html")
@_source
@_target("The column to fill; the model's own if --model is given.")
@click.option("--model", metavar="MODEL", help="Use this model, and train nothing.")
@_out("The table to write; for a file, NAME.filled.EXT unless given.", required=False)
@_report
@_overwrite
@flags(FillOptions, ApplyOptions, ReadOptions, Settings)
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
    return Shown(result.to_json(), [*summaries.of_fill(result), *_wrote(out, options["report"])], notes)


@command(main, "runs postgresql://host/shop")
@click.argument("url")
@click.option("--ddl", is_flag=True, help="Print the statement that makes the ledger, for an administrator.")
@flags(ReadOptions, only=["ledger"])
def runs(url: str, ddl: bool, ledger: str | None) -> Shown:
    """List the fills that were applied to a database."""
    found = sortwell.runs(url, ledger=ledger)
    return Shown(found.to_json(), found.ddl.expandtabs(4).splitlines() if ddl else summaries.of_runs(found))


@command(main, "undo filled.xlsx --out undone.xlsx\n  sortwell undo postgresql://host/shop --run ID")
@_source
@_out("For a file: the table to write.", required=False)
@click.option("--run", metavar="ID", help="For a database: the fill to take back.")
@_target("The filled column, where it cannot be told from the others.")
@click.option("--clean", is_flag=True, help="Also drop the sortwell_ columns, and with them the record of rejections.")
@_overwrite
@flags(ReadOptions)
@flags(ApplyOptions, only=["lock_timeout"])
def undo(source: str, **options: Any) -> Shown:
    """Take back a fill, keeping what a person has changed or confirmed."""
    if not (is_database(source) or options["out"]):
        raise sortwell.SortwellError("Name the file to write with --out.")
    result = sortwell.undo(source, **options)
    counts = f"Restored {result.restored:,} cells, and kept {result.kept:,} that a person had changed or confirmed."
    return Shown(result.to_json(), [counts, *_wrote(result.out)])
