"""Deciding which of a database's empty cells to fill. This only reads."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell import progress
from sortwell.errors import DatabaseError
from sortwell.filling.cutoff import Cutoff, Sample
from sortwell.filling.outcome import Outcome
from sortwell.filling.sql.cells import Cells, is_among, row_keys
from sortwell.filling.sql.ledger import Ledgers
from sortwell.filling.sql.plan import Plan, fingerprints
from sortwell.model import marks
from sortwell.model.labels import empty_cells
from sortwell.model.model import Inputs, Model
from sortwell.model.suggestions import Suggestions
from sortwell.options import FillOptions, LabelOptions
from sortwell.tables.sql.database import Session
from sortwell.tables.sql.table import SqlTable

_SOURCE_OPTIONS = "table", "query", "write_to", "key", "ledger"


def target_cells(session: Session, table: SqlTable, target: str) -> Cells:
    if table.base is None:
        raise DatabaseError(f"{table.name} is not a table. Name the one to fill with --write-to, or pass --out FILE.")
    cells = Cells.writable(session, table.base, table.base_keys, target)
    if len(table.keys) < len(cells.keys):
        raise DatabaseError(f"{table.name} must include the key of {table.base.name}: {', '.join(cells.keys)}.")
    return cells


def rejected(ledgers: Ledgers, cells: Cells, changes: pl.DataFrame) -> pl.Series:
    """Which of these empty cells had the same value from an earlier fill, and so were undone or cleared."""
    return is_among(changes, ledgers.entries(ledgers.runs_of(cells)).select("row_key", "new_value"))


@dataclass(frozen=True)
class Proposal:
    plan: Plan
    rows: pl.DataFrame | None
    """If several suggestions were asked for, every empty row's `row_key`, status, and suggestions."""


def propose(
    table: SqlTable, cells: Cells, model: Model, labels: LabelOptions, options: FillOptions, outcome: Outcome, top: int
) -> Proposal:
    """Reads the source once. Of each empty row it keeps only the key and the `top` suggestions."""
    inputs, labels = Inputs(model, table), model.label_options(labels)
    shown = next((name for name in table.columns if name.casefold() == cells.column.casefold()), "")
    frames, found = [], []
    with progress.step("Looking at the empty rows"), table.database.reading() as session:
        for batch in table.batches():
            cell, row_key = marks.text_of(batch, shown), row_keys(batch, table.keys)
            empty = empty_cells(cell, labels, model.labels)
            outcome.locked += int((empty & row_key.is_null()).sum())
            empty &= row_key.is_not_null()
            found.append(model.suggest(inputs(batch, empty), top).first(top))
            prints = fingerprints(batch.filter(empty), inputs.names)
            frames.append(pl.DataFrame([row_key.filter(empty), cell.filter(empty).rename("now"), prints]))
        rows, suggestions = pl.concat(frames), Suggestions.join(found)
        del frames, found
        if not table.is_base:
            if (twice := rows["row_key"].filter(rows["row_key"].is_duplicated())).len():
                raise DatabaseError(
                    f"{table.name} has several rows with the key {twice[0]}. It needs one for each cell."
                )
            # A view may hide or disguise the target, so the table itself says which cells are empty.
            current = cells.read(session, rows["row_key"])
            current = current.filter(empty_cells(current["now"].rename(cells.column), labels, model.labels))
            rows = rows.drop("now").with_row_index().join(current, on="row_key", maintain_order="left")
            suggestions = suggestions.take(rows.drop_in_place("index").to_numpy())
        rows = rows.rename({"now": "old_value"}).with_columns(
            model.label_column("new_value", suggestions.classes[0]), confidence=suggestions.probabilities[0].round(4)
        )
        before = rejected(Ledgers(session, table.options.ledger), cells, rows).to_numpy()

    sample = Sample.of(suggestions)
    cutoff = Cutoff.choose(model.record, sample, options.precision)
    sure = cutoff.passes(suggestions)
    barred = sure & before & np.bool(not options.refill)
    outcome.count(suggestions, cutoff, sure & ~barred, barred)
    outcome.advise(model.record, cutoff, sample)
    source = {name: getattr(table.options, name) for name in _SOURCE_OPTIONS}
    facts = cells.column, inputs.names, model.fingerprint, options.refill, outcome.counts()
    plan = Plan(table.database.database, source, *facts, rows.filter(sure & ~barred))
    if top == 1:
        return Proposal(plan, None)
    status = pl.Series(marks.STATUS, ["no_evidence", "unsure", "sure"]).gather(
        suggestions.evidence + 1 * (sure & ~barred)
    )
    return Proposal(plan, pl.DataFrame([rows["row_key"], status, *model.spell(suggestions, top)]))
