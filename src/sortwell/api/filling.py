"""Filling the empty cells of a table, and taking that back."""

import operator
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import PurePath
from typing import Any

from sortwell import progress, storage
from sortwell.api.models import learn, load, rolled_up, write_findings
from sortwell.api.outputs import Out, Written, check_report, check_table_out
from sortwell.api.sources import placed
from sortwell.errors import ColumnError, SortwellError
from sortwell.filling import history
from sortwell.filling.files import FileFill, FileUndo
from sortwell.filling.outcome import Outcome
from sortwell.model import marks
from sortwell.model.model import Model
from sortwell.options import (
    ApplyOptions,
    FillOptions,
    LabelOptions,
    ReadOptions,
    RollOptions,
    Settings,
    flag_of,
    refuse_unknown,
)
from sortwell.report.findings import Findings
from sortwell.result import hidden
from sortwell.spark import jobs
from sortwell.tables import Table, is_spark, open_table


@dataclass
class Filled(Written, Outcome):
    run: str | None = None
    """Only a database numbers its fills."""
    target: str = ""
    rows: int = 0
    model: Model = hidden()
    findings: Findings = hidden()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"model": self.model.to_json() if self.model else None}


def filled_name(source: storage.Address, word: str = "filled") -> str:
    """NAME.filled.EXT, beside the source."""
    path = PurePath(source)
    ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return f"{str(source).removesuffix(ending)}.{word}{ending}"


def target_for(table: Table, target: str | None, model: Model | None) -> str:
    """A table may lack the column that a given model was trained for. The fill then adds it."""
    if not (target or model) and marks.STATUS in table.columns and len(names := history.filled_columns(table)) == 1:
        return names[0]
    if not (wanted := target or (model and model.target)):
        raise SortwellError("Name the column to fill with --target.")
    try:
        name = table.column(wanted)
    except ColumnError:
        if model is None or wanted.casefold() != model.target.casefold():
            raise
        return model.target
    if marks.is_mark(name) or (model and name.casefold() in {column.name.casefold() for column in model.columns}):
        raise ColumnError(f"Column {name!r} cannot be filled: it is one of the model's inputs, or of sortwell's own.")
    return name


def findings_for(table: Table, target: str, model: Model | None, options: dict[str, Any], report: Out) -> Findings:
    """Trains, unless given a model."""
    if model is None:
        findings = learn(table, target, Settings.pick(options), report)
    else:
        for name in Settings.pick(options | {"embeddings": None}).given():
            if name not in ("seed", *(option.name for option in LabelOptions.declared())):
                raise SortwellError(
                    f"{flag_of(name)} is for training, and a given model is already trained. Leave one out."
                )
        if names := table.label_names(target):
            model = replace(model, known=replace(model.known, names=names))
        findings = Findings(table.name, table.facts, model, model.quality, held_out=True)
    model = rolled_up(findings.model, RollOptions.pick(options))
    return findings if model is findings.model else Findings(table.name, table.facts, model, model.quality, True)


def fill(
    source: Any,
    target: str | None = None,
    *,
    model: Model | storage.Address | None = None,
    out: Out = None,
    report: Out = None,
    overwrite: bool = False,
    spark: str | None = None,
    **options: Any,
) -> Filled:
    """Fill the empty cells that the model is sure of, and add three suggestions to each empty row.

    Trains on the labelled rows unless given a `model`. A file or frame is never changed: the result goes to `out`,
    or is only kept as `.table`. A database is changed only with `apply=True`.
    `options` are the command's flags, such as `precision=0.98`.
    """
    refuse_unknown(options, ReadOptions, Settings, FillOptions, ApplyOptions, RollOptions)
    settings, asked = Settings.pick(options), FillOptions.pick(options)
    check_table_out(out, [source, model], overwrite)
    check_report(report, [source, model, out], overwrite)
    given = None if model is None else load(model, embeddings=settings.embeddings)
    if (spark or is_spark(source)) and (given is None or (storage.is_database(source) and out is None)):
        raise SortwellError("On Spark, a fill needs --model, and a database is not filled in place.")
    if storage.is_database(source) and out is None:
        from sortwell.api import databases

        return databases.fill(source, target, given, report, overwrite, options)
    for name in ApplyOptions.pick(options).given():
        raise SortwellError(f"{flag_of(name)} is for filling a database in place, from its URL and without --out.")
    with placed(source, spark, ReadOptions.pick(options), target or (given.target if given else None)) as (
        table,
        spread,
    ):
        target = target_for(table, target, given)
        history.refuse_other_target(table, target)
        findings = findings_for(table, target, given, options, report)
        result = Filled(asked.precision, target=target, model=findings.model)
        job = FileFill(table, target, findings.model, settings, asked)
        if spread and job.outcome.locked:
            raise SortwellError(f"{table.name} has formulas or merged cells in {target!r}. Fill it without --spark.")
        with progress.step("Looking at the empty rows"):
            seen = spread.each(job.look).total() if spread else reduce(operator.add, map(job.look, table.batches()))
        job.settle(seen)
        if spread:
            outcome = jobs.counted(spread, job)
            result.write_spread(spread, out, job)
        else:
            result.write(table, out, job, seen.rows)
            outcome = job.outcome
    vars(result).update(outcome.counts(), rows=seen.rows)
    result.advise(findings.model.record, job.cutoff, seen.sample)
    result.findings = replace(findings, fill=result, out=result.out)
    write_findings(report, result.findings)
    return result


@dataclass
class Undone(Written):
    restored: int = 0
    kept: int = 0
    """Fills that a person has changed, cleared or confirmed since."""


def undo(
    source: Any,
    *,
    out: Out = None,
    target: str | None = None,
    run: str | None = None,
    clean: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Undone:
    """Put back what the filled cells held, except where a person has changed or confirmed them.

    The `sortwell_` columns stay, so that a later fill does not write the same values again. `clean` drops them.
    A database's fill is named by its `run`.
    """
    refuse_unknown(options, ReadOptions, ApplyOptions)
    if storage.is_database(source):
        from sortwell.api import databases

        if out or clean:
            raise SortwellError("A database's fill is undone in place, so --out and --clean do not go with a URL.")
        return databases.undo(source, run, options)
    if run:
        raise SortwellError("--run names a fill in a database. For a file, pass --out alone.")
    check_table_out(out, [source], overwrite)
    table = open_table(source, ReadOptions.pick(options), marks.STATUS)
    job, result = FileUndo(history.target_to_undo(table, target)), Undone()
    result.write(table, out, job, drop=marks.ALL if clean else ())
    result.restored, result.kept = job.restored, job.kept
    return result
