"""A database's table under review. Each decision is one transaction with the ledger."""

from typing import Any

import numpy as np
import polars as pl

from sortwell.filling.sql import writing
from sortwell.filling.sql.cells import row_keys
from sortwell.filling.sql.ledger import Ledgers
from sortwell.filling.sql.plan import fingerprints
from sortwell.filling.sql.planning import target_cells
from sortwell.filling.sql.unconfirmed import Marked
from sortwell.model.labels import empty_cells
from sortwell.options import LabelOptions
from sortwell.reviewing.store import EMPTY, GIVEN, LOCKED, Changed, Fills, Store
from sortwell.tables.sql.table import SqlTable

_LOCK_TIMEOUT = 5.0


class SqlStore(Store):
    def __init__(self, table: SqlTable, target: str, options: LabelOptions) -> None:
        with table.database.reading() as session:
            self._cells = target_cells(session, table, target)
        self._table = table
        target = next((name for name in table.columns if name.casefold() == target.casefold()), target)
        super().__init__(Marked(table, target) if target in table.columns else table, target, options)
        self._keys = row_keys(self.frame, table.keys)
        self.states[(self._keys.is_null() | self._keys.is_duplicated()).to_numpy()] = LOCKED

    def _changes(self, rows: list[int], values: list[str | None]) -> pl.DataFrame:
        cells = {"old_value": [self.cells[row] for row in rows], "new_value": values}
        texts = [pl.Series(name, each, pl.String) for name, each in cells.items()]
        return pl.DataFrame([self._keys.gather(rows), *texts, pl.Series("inputs", self.prints[rows])])

    def _refresh(self, row: int) -> None:
        table, key = self._table, self._keys[row : row + 1]
        with table.database.reading() as session:
            fresh = pl.concat(self._cells.fetch_from(session, table, key, table.columns))
            now = self._cells.read(session, key)["now"]
        if fresh.height != 1 or len(now) != 1:
            self.states[row] = LOCKED
            return
        self._fresh[row], self.prints[row] = fresh, fingerprints(fresh, self.inputs)[0]
        if now[0] != self.cells[row]:
            self.cells[row], self.states[row] = (
                now[0],
                EMPTY if empty_cells(now, self.options, filter(None, now))[0] else GIVEN,
            )

    def write(self, rows: list[int], label: str | None, by: str) -> Any:
        changes = self._changes(rows, [label] * len(rows))
        if label is None:
            with self._table.database.reading() as session:
                ledgers = Ledgers(session, self._table.options.ledger)
                was = dict(
                    ledgers.entries(ledgers.runs_of(self._cells))
                    .filter(pl.col("row_key").is_in(changes["row_key"].implode()))["row_key", "old_value"]
                    .rows()
                )
            changes = self._changes(rows, [was.get(key) for key in changes["row_key"]])
        run, written = writing.decide(self._table, self._cells, changes, self.inputs, label and by, _LOCK_TIMEOUT)
        if not written.any():
            self._refresh(rows[0])
            raise Changed("Someone has changed this row. Here it is as it stands.")
        before = {row: (self.cells[row], self.states[row]) for row, done in zip(rows, written, strict=True) if done}
        for row, value in zip(before, changes["new_value"].filter(written), strict=True):
            self.cells[row], self.states[row] = value, EMPTY if label is None else GIVEN
        self.settled.update(before)
        return run, before, changes.filter(written)

    def take_back(self, receipt: Any, by: str) -> None:
        run, before, changes = receipt
        restored = writing.take_back(self._table, self._cells, run, changes, _LOCK_TIMEOUT)
        for (row, old), done in zip(before.items(), restored, strict=True):
            if done:
                self.cells[row], self.states[row] = old
                self.settled.discard(row)
            else:
                self._refresh(row)

    def fills(self) -> list[Fills]:
        rows, found = self._keys.to_frame().with_row_index("row"), []
        with self._table.database.reading() as session:
            ledgers = Ledgers(session, self._table.options.ledger)
            for run in ledgers.runs_of(self._cells):
                if not run.undone and run.model != writing.BY_A_PERSON:
                    entries = ledgers.entries([run]).join(rows, on="row_key", maintain_order="left")
                    found += [
                        Fills(run.run, entries["row"].to_numpy().astype(np.int64), entries["new_value"].to_list())
                    ] * bool(entries.height)
        return found

    def undo(self, fills: Fills, by: str) -> int:
        restored, _ = writing.undo(self._table.database, fills.run, self._table.options.ledger, _LOCK_TIMEOUT)
        for row, value in restored.join(self._keys.to_frame().with_row_index("row"), on="row_key")[
            "row", "old_value"
        ].rows():
            self.cells[row], self.states[row] = value, EMPTY
        return restored.height
