"""Keeping a model from learning from its own fills in a database, also through a view or a query."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import polars as pl

from sortwell.errors import DatabaseError
from sortwell.filling.sql.cells import Cells, row_keys
from sortwell.filling.sql.ledger import Ledgers, Run
from sortwell.model import marks
from sortwell.tables import Editor, Table
from sortwell.tables.sql import catalog
from sortwell.tables.sql.catalog import Relation
from sortwell.tables.sql.database import Session
from sortwell.tables.sql.table import SqlTable


def _may_show(session: Session, table: SqlTable, target: str, run: Run) -> bool:
    """Whether the target of this source may be the column that the run filled, perhaps renamed or joined to a name."""
    if table.relation and not table.relation.is_view:
        return (table.relation.name, target) == (run.table, run.column)
    sql = catalog.expand_views(session, table.source.replace("%%", "%"))
    if sql is not None and not catalog.mentions(sql, run.table.table):
        return False
    if run.column.casefold() == target.casefold():
        return True
    is_other_column = target in session.describe(session.source_of(run.table))
    return not is_other_column and (sql is None or catalog.mentions(sql, run.column))


def _own_fills(session: Session, table: SqlTable, target: str) -> list[tuple[list[str], pl.Series]]:
    """For each filled column behind the target: the source's key columns, and the keys of the model's own cells."""
    ledgers, found = Ledgers(session, table.options.ledger), []
    standing: dict[tuple[object, ...], list[Run]] = {}
    for run in ledgers.runs(named.name.schema if (named := table.base or table.relation) else ""):
        if not run.undone and session.inspector.has_table(run.table.table, run.table.schema or None):
            standing.setdefault((run.table, run.column, *run.keys), []).append(run)
    for runs in (runs for runs in standing.values() if _may_show(session, table, target, runs[0])):
        run, entries = runs[0], ledgers.entries(runs)
        base = Relation.of(session, run.table)
        cells = Cells(base, [base.column(key) for key in run.keys], base.column(run.column))
        current = cells.read(session, entries["row_key"].unique(maintain_order=True)).rename({"now": "new_value"})
        latest = entries.unique("row_key", keep="last").filter(~pl.col("confirmed"))
        own = latest.join(current, on=["row_key", "new_value"])["row_key"]
        if own.is_empty():
            continue
        if not {key.casefold() for key in run.keys} <= {name.casefold() for name in table.columns}:
            raise DatabaseError(
                f"{table.name} reads {run.table}, where {len(own):,} labels are sortwell's own unconfirmed fills. To "
                f"leave those out, it must include that table's key: {', '.join(run.keys)}."
            )
        found.append(([table.column(key) for key in run.keys], own))
    return found


class Marked(Table):
    """A database's rows, with the model's own fills marked as a filled file marks them."""

    def __init__(self, table: SqlTable, target: str) -> None:
        vars(self).update(
            {name: getattr(table, name) for name in ("name", "columns", "facts", "options", "keys", "coded")}
        )
        self._table, self._target = table, target

    def batches(self) -> Iterator[pl.DataFrame]:
        with self._table.database.reading() as session:
            fills = _own_fills(session, self._table, self._target)
            for batch in self._table.batches():
                if fills:
                    own = pl.any_horizontal(row_keys(batch, keys).is_in(known.implode()) for keys, known in fills)
                    label = pl.when(own).then(marks.text_of(batch, self._target)).alias(marks.SUGGESTIONS[0])
                    batch = batch.with_columns(pl.when(own).then(pl.lit("filled")).alias(marks.STATUS), label)
                yield batch

    def rewrite(self, file: BinaryIO, editor: Editor, drop: Sequence[str] = ()) -> None:
        self._table.rewrite(file, editor, drop)

    def label_names(self, column: str) -> dict[str, str]:
        return self._table.label_names(column)
