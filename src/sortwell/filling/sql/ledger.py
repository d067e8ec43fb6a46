"""The ledger: a table in the user's database with a row for every cell that a fill wrote."""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from sortwell.errors import DatabaseError
from sortwell.filling.sql.cells import Cells
from sortwell.tables.sql import catalog
from sortwell.tables.sql.database import Session
from sortwell.tables.sql.dialects import BATCH_ROWS, MySQL, Name, frame_of
from sortwell.tables.sql.postgres import PostgreSQL

FORMAT_VERSION = 1
DEFAULT_NAME = "sortwell_ledger"
_VERSION = "sortwell_ledger_version"
"""The column by which a ledger is known, whatever its name."""
_TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
_CREATION_LOCK = 0x736F7274


def definition(name: Name) -> sa.Table:
    return sa.Table(
        name.table,
        sa.MetaData(),
        sa.Column("run", sa.String(32), primary_key=True),
        sa.Column("entry", sa.Integer, primary_key=True, autoincrement=False),
        *(
            sa.Column(each, sa.Text, nullable=False)
            for each in ("table_schema", "table_name", "column_name", "key_columns")
        ),
        sa.Column("row_key", sa.Text, nullable=False),
        sa.Column("old_value", sa.Text),
        sa.Column("new_value", sa.Text, nullable=False),
        sa.Column("confidence", sa.Double),
        sa.Column("model", sa.Text),
        sa.Column("filled_at", _TIME, nullable=False),
        sa.Column("confirmed_by", sa.Text),
        sa.Column("undone_at", _TIME),
        sa.Column(_VERSION, sa.SmallInteger, nullable=False),
        schema=name.schema or None,
    )


def ddl(session: Session, table: sa.Table) -> str:
    table.dialect_options["mysql"].update({"engine": "InnoDB", "charset": "utf8mb4"})
    return str(sa.schema.CreateTable(table, if_not_exists=True).compile(session.connection)).strip()


def create(session: Session, table: sa.Table) -> None:
    """In MySQL this commits, so it must come before any write or lock."""
    if isinstance(session.dialect, PostgreSQL):  # There, two at once would collide even with IF NOT EXISTS.
        session.run("SELECT pg_advisory_xact_lock(%s)", (_CREATION_LOCK,))
    session.run(ddl(session, table))


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")


def new_run() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


@dataclass(frozen=True)
class Run:
    run: str
    table: Name
    column: str
    keys: list[str]
    model: str
    time: str
    filled: int
    confirmed: int
    undone: bool
    ledger: Name

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"table": str(self.table), "ledger": str(self.ledger)}


class Ledgers:
    """All ledgers in the database. Reading them all keeps a forgotten `--ledger` from hiding earlier fills."""

    def __init__(self, session: Session, named: str | None) -> None:
        self._session, self._quote, self._mark = session, session.dialect.quote, session.dialect.mark
        self.own = catalog.place_for(session, named or DEFAULT_NAME)
        """The one that new fills go to."""
        self._all = [
            catalog.name_in(session, *row) for row in session.run(session.dialect.ledgers, (_VERSION,)).fetchall()
        ]
        if self.own not in self._all and catalog.look_up(session, named or DEFAULT_NAME):
            if _VERSION not in session.describe(session.source_of(self.own)):
                raise DatabaseError(f"{self.own} exists, and is not a sortwell ledger. Name another with --ledger.")
            self._all.append(self.own)

    @property
    def exists(self) -> bool:
        return self.own in self._all

    def runs(self, schema: str = "") -> list[Run]:
        """Oldest first. MySQL's schemas are whole databases, so of the others only that of `schema` counts."""
        runs = []
        for version, run in (pair for ledger in self._all for pair in self._runs_in(ledger)):
            is_near = run.table.schema in ("", schema) or run.ledger.schema == "" or run.ledger == self.own
            if is_near or not isinstance(self._session.dialect, MySQL):
                if version > FORMAT_VERSION:
                    raise DatabaseError(f"The ledger {run.ledger} was written by a newer sortwell. Upgrade sortwell.")
                runs.append(run)
        return sorted(runs, key=lambda run: run.time)

    def _runs_in(self, ledger: Name) -> Iterator[tuple[int, Run]]:
        sql = f"""SELECT version, head.run, table_schema, table_name, column_name, key_columns, model, filled_at,
            cells, confirmed, undone_at FROM {self._quote(ledger)} AS head JOIN (
                SELECT run, MIN(entry) AS lowest, COUNT(*) AS cells, COUNT(confirmed_by) AS confirmed,
                MAX({_VERSION}) AS version FROM {self._quote(ledger)} GROUP BY run
            ) AS counts ON head.run = counts.run AND head.entry = counts.lowest"""
        for version, run, schema, table, column, keys, model, time, *counts, undone in self._session.run(
            sql
        ).fetchall():
            name = catalog.name_in(self._session, schema or ledger.schema, table)
            yield (
                version,
                Run(run, name, column, json.loads(keys), model, str(time), counts[0], counts[1], bool(undone), ledger),
            )

    def entries(self, runs: Sequence[Run]) -> pl.DataFrame:
        """The cells of these runs, with `live` where the run stands and `confirmed` where a person vouched for it."""
        schema: dict[str, pl.DataType] = dict.fromkeys(
            ["run", "row_key", "old_value", "new_value", "confirmed_by"], pl.String()
        )
        batches = [frame_of([], schema)]
        for run in runs:
            sql = f"SELECT {', '.join(schema)} FROM {self._quote(run.ledger)} WHERE run = {self._mark} ORDER BY entry"
            cursor = self._session.run(sql, (run.run,))
            batches += (frame_of(rows, schema) for rows in iter(lambda c=cursor: list(c.fetchmany(BATCH_ROWS)), []))  # type: ignore[misc]
        live = pl.col("run").is_in([run.run for run in runs if not run.undone])
        return pl.concat(batches).with_columns(live=live, confirmed=pl.col("confirmed_by").is_not_null())

    def runs_of(self, cells: Cells) -> list[Run]:
        runs = [
            run
            for run in self.runs(cells.table.name.schema)
            if (run.table, run.column) == (cells.table.name, cells.column)
        ]
        for run in runs:
            if run.keys != cells.keys:
                raise DatabaseError(f"Earlier fills of {run.table} used another key. Pass --key {','.join(run.keys)}.")
        return runs

    def record(
        self, run: str, cells: Cells, model: str, changes: pl.DataFrame, first: int, by: str | None = None
    ) -> None:
        name = cells.table.name
        # Empty stands for the ledger's own schema, so that a copy of both under another name is still right.
        schema = "" if name.schema == self.own.schema else name.schema or self._session.inspector.default_schema_name
        same = {"run": run, "table_schema": schema, "table_name": name.table, "column_name": cells.column}
        same |= {"key_columns": json.dumps(cells.keys, ensure_ascii=False), "model": model, "filled_at": now()}
        same |= {"confirmed_by": by} if by else {}
        rows = changes.select("row_key", "old_value", "new_value", "confidence").with_row_index("entry", first)
        constants = (pl.lit(value).alias(column) for column, value in {**same, _VERSION: FORMAT_VERSION}.items())
        self._session.insert(self.own, rows.with_columns(constants))

    def claim_undo(self, run: str, ledger: Name) -> bool:
        """Mark the run as undone. False if it already was, perhaps by a transaction that this one had to wait for."""
        where = f"run = {self._mark} AND undone_at IS NULL"
        sql = f"UPDATE {self._quote(ledger)} SET undone_at = {self._mark} WHERE {where}"
        return bool(self._session.run(sql, (now(), run)).rowcount)
