"""Applying a plan and undoing a run. Each is one transaction that locks its rows, checks them, then writes."""

import polars as pl

from sortwell import progress
from sortwell.errors import DatabaseError, choices
from sortwell.filling.sql import ledger
from sortwell.filling.sql.cells import Cells, is_among, row_keys
from sortwell.filling.sql.ledger import Ledgers
from sortwell.filling.sql.plan import Plan, fingerprints
from sortwell.filling.sql.planning import rejected
from sortwell.tables.sql import catalog
from sortwell.tables.sql.catalog import Relation
from sortwell.tables.sql.database import Database, Session
from sortwell.tables.sql.table import SqlTable

_ROWS_AT_ONCE = 100_000
BY_A_PERSON = "review"
"""In place of a model's fingerprint."""


def _locked(session: Session, table: SqlTable, cells: Cells, wanted: pl.Series, inputs: list[str]) -> pl.DataFrame:
    """Lock the planned rows, and give each one's cell and inputs as they are now."""
    inputs = [table.column(name) for name in inputs]
    if table.is_base:
        batches = cells.fetch(session, wanted, lock=True, more=inputs)
        return pl.concat(cells.keyed(batch).with_columns(fingerprints(batch, inputs)) for batch in batches)
    current = cells.read(session, wanted, lock=True)
    # A view or query never runs with the right to write. The locks keep its rows of this table as they are meanwhile.
    with table.database.reading() as reader:
        batches = cells.fetch_from(reader, table, wanted, (*table.keys, *inputs))
        seen = pl.concat(pl.DataFrame([row_keys(batch, table.keys), fingerprints(batch, inputs)]) for batch in batches)
    return current.join(seen.unique("row_key", keep="none"), on="row_key")


def _make_ledger(table: SqlTable, cells: Cells, lock_timeout: float) -> None:
    with table.database.writing(lock_timeout) as session:
        cells.check_right(session)
        ledgers = Ledgers(session, table.options.ledger)
        if ledgers.exists:
            return catalog.refuse_without_transactions(session, ledgers.own)
    try:
        with table.database.writing(lock_timeout) as session:
            ledger.create(session, ledger.definition(ledgers.own))
    except DatabaseError as error:
        raise DatabaseError(
            f"The ledger {ledgers.own} could not be made. {error} `sortwell runs URL --ddl` prints the statement for "
            "an administrator to run, and --ledger SCHEMA.TABLE names another place."
        ) from None


def apply(table: SqlTable, cells: Cells, plan: Plan, lock_timeout: float) -> tuple[str | None, pl.DataFrame]:
    """The run, if any cell was written; and the planned changes whose cell and inputs had stayed as they were."""
    if plan.changes.is_empty():
        return None, plan.changes
    _make_ledger(table, cells, lock_timeout)
    with progress.step("Writing", plan.changes.height) as advance, table.database.writing(lock_timeout) as session:
        ledgers, run = Ledgers(session, table.options.ledger), ledger.new_run()
        planned = plan.changes if plan.refill else plan.changes.filter(~rejected(ledgers, cells, plan.changes))
        written = [pl.Series(dtype=pl.Boolean)]
        for some in planned.iter_slices(_ROWS_AT_ONCE):
            current = _locked(session, table, cells, some["row_key"], plan.inputs).rename({"now": "old_value"})
            written.append(is_among(some, current))
            changes = some.filter(written[-1])
            cells.write(session, changes["row_key"], changes["new_value"])
            ledgers.record(run, cells, plan.model, changes, first=sum(int(each.sum()) for each in written[:-1]))
            advance(some.height)
    changes = planned.filter(pl.concat(written))
    return run if changes.height else None, changes


def decide(
    table: SqlTable, cells: Cells, changes: pl.DataFrame, inputs: list[str], by: str | None, lock_timeout: float
) -> tuple[str | None, pl.Series]:
    """A person's changes: the run, and which were written. None is, if the first row is not as the person saw it.

    Without `by` they clear fills, which the ledger shows without a new entry.
    """
    _make_ledger(table, cells, lock_timeout)
    with table.database.writing(lock_timeout) as session:
        unchanged = is_among(
            changes, _locked(session, table, cells, changes["row_key"], inputs).rename({"now": "old_value"})
        )
        if not unchanged[0]:
            return None, unchanged & False
        changes = changes.filter(unchanged).with_columns(confidence=pl.lit(None, pl.Float64))
        run = by and ledger.new_run()
        cells.write(session, changes["row_key"], changes["new_value"])
        if run:
            Ledgers(session, table.options.ledger).record(run, cells, BY_A_PERSON, changes, 0, by)
    return run, unchanged


def take_back(table: SqlTable, cells: Cells, run: str | None, changes: pl.DataFrame, lock_timeout: float) -> pl.Series:
    """What `decide` wrote. Gives which cells were restored: those that nobody has changed since."""
    with table.database.writing(lock_timeout) as session:
        own = is_among(changes, cells.read(session, changes["row_key"], lock=True).rename({"now": "new_value"}))
        cells.write(session, changes["row_key"].filter(own), changes["old_value"].filter(own))
        if run:
            (ledgers := Ledgers(session, table.options.ledger)).claim_undo(run, ledgers.own)
    return own


def undo(database: Database, wanted: str, named: str | None, lock_timeout: float) -> tuple[pl.DataFrame, int]:
    """The cells that were restored, and the count of those that were kept. A second undo finds neither."""
    with progress.step("Undoing"), database.writing(lock_timeout) as session:
        ledgers = Ledgers(session, named)
        runs = {run.run: run for run in ledgers.runs()}
        if (run := runs.get(wanted)) is None:
            known = choices(wanted, list(runs)[::-1], most=5) if runs else "It has no runs at all."
            raise DatabaseError(f"{database.name} has no run {wanted!r}. {known}")
        cells = Cells.writable(session, Relation.of(session, run.table), run.keys, run.column)
        claimed = ledgers.claim_undo(run.run, run.ledger)
        entries = ledgers.entries([run] if claimed else [])
        current = cells.read(session, entries["row_key"], lock=True).rename({"now": "new_value"})
        # A cell that was cleared and then filled again belongs to the later run.
        later = ledgers.entries(
            [
                each
                for each in ledgers.runs_of(cells)
                if each.time > run.time and not (each.undone and each.model == BY_A_PERSON)
            ]
        )
        own = entries.filter(~pl.col("confirmed")).join(later, on="row_key", how="anti", maintain_order="left")
        own = own.join(current, on=current.columns, how="semi", maintain_order="left")
        cells.write(session, own["row_key"], own["old_value"])
    return own.select("row_key", "old_value", "new_value"), entries.height - own.height
