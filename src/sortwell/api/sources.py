"""Opening a source to learn from."""

from typing import Any

from sortwell.options import ReadOptions
from sortwell.storage import is_database
from sortwell.tables import Table, open_table


def open_labelled(source: Any, options: ReadOptions, target: str | None) -> Table:
    """As `open_table`, but a database's rows show which labels are the model's own, as a filled file's do."""
    table = open_table(source, options, target)
    return with_marks(table, target) if target and is_database(source) else table


def with_marks(table: Any, target: str) -> Table:
    from sortwell.filling.sql.unconfirmed import Marked

    shown = [name for name in table.columns if name.casefold() == target.strip().casefold()]
    return Marked(table, table.column(target)) if shown else table
