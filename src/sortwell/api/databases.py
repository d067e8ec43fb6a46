"""Filling a database's table in place, listing past runs, and undoing one."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from sortwell import storage
from sortwell.api.filling import Filled, Undone, findings_for, target_for
from sortwell.api.models import write_findings
from sortwell.api.outputs import Out, check_out
from sortwell.api.sources import with_marks
from sortwell.errors import DatabaseError
from sortwell.filling.sql import suggestions, writing
from sortwell.filling.sql.cells import Cells, key_columns
from sortwell.filling.sql.ledger import Ledgers, ddl, definition
from sortwell.filling.sql.plan import Plan, is_plan
from sortwell.filling.sql.planning import propose, target_cells
from sortwell.model.model import Model
from sortwell.options import ApplyOptions, FillOptions, ReadOptions, Settings, flag_of
from sortwell.result import Result
from sortwell.tables import as_text
from sortwell.tables.sql import catalog
from sortwell.tables.sql.database import Database
from sortwell.tables.sql.table import SqlTable

_SAMPLES = 8


@dataclass
class FilledInPlace(Filled):
    """Until `applied`, `filled` counts the cells that would be. `.table` has their keys, old and new values."""

    applied: bool = False
    written_to: str = ""
    skipped: int = 0
    """Planned cells that were left, since they or their inputs had changed."""
    triggers: list[str] = field(default_factory=list)
    sample: list[dict[str, Any]] = field(default_factory=list)
    plan: str | None = None
    suggestions_to: str | None = None


def _sample(table: SqlTable, cells: Cells, plan: Plan, names: dict[str, str]) -> list[dict[str, Any]]:
    """Changes from the surest to the least sure, with the inputs that led to them."""
    ranked = plan.changes.sort("confidence", descending=True, maintain_order=True)
    some = ranked[sorted({(len(ranked) - 1) * at // (_SAMPLES - 1) for at in range(_SAMPLES)}) if len(ranked) else []]
    columns, sample = list(map(table.column, plan.inputs)), []
    with table.database.reading() as session:
        for change, key in zip(some.to_dicts(), key_columns(some["row_key"], table.keys).iter_slices(1), strict=True):
            row = pl.concat(cells.fetch_from(session, table, pl.Series([change["row_key"]]), columns))
            inputs = {column.name: as_text(column).first() for column in row}
            shown = {
                "key": key.row(0, named=True),
                "value": change["new_value"],
                "name": names.get(change["new_value"]),
            }
            sample.append(shown | {"confidence": change["confidence"], "inputs": inputs})
    return sample


def _saved_plan(url: str, target: str | None, reading: ReadOptions, address: str) -> tuple[SqlTable, Plan]:
    plan = Plan.load(address)
    planned = ReadOptions(**plan.source)
    table = SqlTable(url, planned)
    asked = {name: getattr(reading, name) for name in plan.source if getattr(reading, name)}
    differs = [flag_of(name) for name, value in asked.items() if value != getattr(planned, name)]
    differs += ["--target"] * bool(target and target.casefold() != plan.column.casefold())
    differs += ["database"] * (table.database.database != plan.database)
    if differs:
        raise DatabaseError(f"{address} was planned for another {differs[0]}. Make the plan again.")
    return table, plan


def fill(
    url: str, target: str | None, model: Model | None, report: Out, overwrite: bool, options: dict[str, Any]
) -> FilledInPlace:
    reading = ReadOptions.pick(options)
    asked = FillOptions.pick(options)
    how = ApplyOptions.pick(options)
    proposal = None
    if how.apply and how.suggestions_to:
        raise DatabaseError("--suggestions-to leaves the target alone, and --apply writes it. Run them one at a time.")
    if how.plan and how.apply:
        if report:
            raise DatabaseError("A saved plan holds no model, so --report goes with its preview.")
        table, plan = _saved_plan(url, target, reading, how.plan)
        result = FilledInPlace(**plan.outcome, target=plan.column)
    else:
        if how.plan:
            check_out(how.plan, "--plan", [report], overwrite, is_plan)
        table = SqlTable(url, reading)
        result = FilledInPlace(asked.precision, target=target_for(table, target, model))
    with table.database.reading() as session:
        cells = target_cells(session, table, result.target)
        result.written_to = str(cells.table.name)
        result.triggers = catalog.update_triggers(session, cells.table.name)
        if how.suggestions_to:
            suggestions.place(session, how.suggestions_to, cells)
    if not (how.plan and how.apply):
        settings = Settings.pick(options)
        result.findings = findings_for(with_marks(table, result.target), result.target, model, options, report)
        result.model = result.findings.model
        top = suggestions.TOP if how.suggestions_to else 1
        proposal = propose(table, cells, result.model, settings, asked, result, top)
        plan = proposal.plan
        result.sample = _sample(table, cells, plan, result.model.known.names)

    changes, result.plan = plan.changes, how.plan
    if how.plan and not how.apply:
        plan.save(how.plan)
    if proposal and proposal.rows is not None and how.suggestions_to:
        name = suggestions.write(table.database, how.suggestions_to, cells, proposal.rows, how.lock_timeout)
        result.suggestions_to = str(name)
    elif how.apply:
        result.run, changes = writing.apply(table, cells, plan, how.lock_timeout)
        result.applied, result.filled, result.skipped = True, changes.height, plan.changes.height - changes.height
    result._frame = changes.drop("inputs")
    if proposal:
        write_findings(report, replace(result.findings, fill=result, run=result.run, in_place=result.written_to))
    return result


def undo(url: str, run: str | None, options: dict[str, Any]) -> Undone:
    if not run:
        raise DatabaseError("Name the fill to undo with --run. `sortwell runs URL` lists them.")
    timeout = ApplyOptions.pick(options).lock_timeout
    restored, kept = writing.undo(Database(url), run, ReadOptions.pick(options).ledger, timeout)
    return Undone(_frame=restored, restored=restored.height, kept=kept)


@dataclass
class Runs(Result):
    runs: list[dict[str, Any]]
    ddl: str
    """The statement that makes the ledger, for an administrator to run where the login may not."""

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.runs)


def runs(url: str, *, ledger: str | None = None) -> Runs:
    """The fills that were applied to a database, oldest first."""
    if not storage.is_database(url):
        raise DatabaseError(f"{url} is not a database URL. A filled file holds its own record.")
    with Database(url).reading() as session:
        ledgers = Ledgers(session, ledger)
        statement = ddl(session, definition(ledgers.own)).replace("%%", "%")
        return Runs([run.to_json() for run in ledgers.runs()], f"{statement};")
