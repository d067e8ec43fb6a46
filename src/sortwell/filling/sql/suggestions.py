"""A table of suggestions for the user's own application."""

import polars as pl
import sqlalchemy as sa

from sortwell.errors import DatabaseError
from sortwell.filling.sql import ledger
from sortwell.filling.sql.cells import Cells, key_columns
from sortwell.model import marks
from sortwell.tables.sql import catalog
from sortwell.tables.sql.database import Database, Session
from sortwell.tables.sql.dialects import Name

TOP = 3
_FOR = "sortwell_suggestions_for"
"""The column by which sortwell knows its own table."""


def _definition(name: Name, cells: Cells) -> sa.Table:
    def like(column: str, called: str, **more: bool) -> sa.Column[object]:
        kind = cells.table.types[column]
        plain = isinstance(kind, sa.Enum | sa.types.NullType)
        return sa.Column(called, sa.String(255) if plain else kind, **more)  # type: ignore[arg-type]

    columns = [like(key, key, primary_key=True, autoincrement=False) for key in cells.keys]
    for place in range(1, TOP + 1):
        columns += [like(cells.column, f"prediction_{place}"), sa.Column(f"probability_{place}", sa.Double)]
    own = sa.Column(marks.STATUS, sa.String(16)), sa.Column(_FOR, sa.Text)
    return sa.Table(name.table, sa.MetaData(), *columns, *own, schema=name.schema or None)


def _subject(cells: Cells) -> str:
    return f"{cells.table.name}.{cells.column}"


def place(session: Session, wanted: str, cells: Cells) -> tuple[Name, bool]:
    """Where the table goes, and whether it is there. Any table but sortwell's own for this column is refused."""
    name = catalog.place_for(session, wanted)
    if not catalog.look_up(session, wanted):
        return name, False
    source, mark = session.source_of(name), session.dialect.mark
    ours = list(session.describe(source)) == _definition(name, cells).columns.keys()
    others = f"SELECT 1 FROM {source} WHERE {_FOR} IS NULL OR {_FOR} <> {mark} LIMIT 1"
    if (
        not ours
        or name.table in catalog.views_in(session, name.schema)
        or session.run(others, (_subject(cells),)).fetchall()
    ):
        raise DatabaseError(
            f"{name} exists, and is not sortwell's table of suggestions for {_subject(cells)}. It is never replaced: "
            "choose another name."
        )
    return name, True


def write(database: Database, wanted: str, cells: Cells, rows: pl.DataFrame, lock_timeout: float) -> Name:
    """Readers see the old rows or the new ones. The table itself stays, and with it any grants."""
    rows = rows.filter(pl.col(marks.STATUS) != "no_evidence")
    rows = (
        key_columns(rows["row_key"], cells.keys)
        .hstack(rows.drop("row_key"))
        .with_columns(pl.lit(_subject(cells)).alias(_FOR))
    )
    with database.writing(lock_timeout) as session:
        name, exists = place(session, wanted, cells)
        if not exists:
            ledger.create(session, _definition(name, cells))
        session.run(f"DELETE FROM {session.dialect.quote(name)}")
        session.insert(name, rows, {key: cells.table.types[key] for key in cells.keys})
    return name
