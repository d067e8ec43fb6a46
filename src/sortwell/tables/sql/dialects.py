"""What differs between the databases. SQL here goes straight to the driver, with its values bound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import sqlalchemy as sa

from sortwell.tables.values import cell_text

BATCH_ROWS = 50_000
type Schema = dict[str, pl.DataType]


@dataclass(frozen=True)
class Name:
    schema: str
    """Empty for the database that the URL names, except in PostgreSQL, where that depends on the login."""
    table: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.table}" if self.schema else self.table


def frame_of(rows: Sequence[Sequence[Any]], schema: Schema) -> pl.DataFrame:
    """A driver's rows. Bytes become hexadecimal text."""
    columns = []
    for (name, dtype), cells in zip(
        schema.items(), zip(*rows, strict=True) if rows else [()] * len(schema), strict=True
    ):
        kinds = set(map(type, cells)) - {type(None)}
        if dtype == pl.String and kinds == {int} and max(filter(None, cells), default=0) < 2**63:
            columns.append(pl.Series(name, cells, pl.Int64).cast(dtype))
        elif dtype == pl.String and kinds - {str}:
            columns.append(pl.Series(name, [c.hex() if isinstance(c, bytes) else cell_text(c) for c in cells], dtype))
        else:
            columns.append(pl.Series(name, cells, dtype))
    return pl.DataFrame(columns)


class Dialect:
    """The ways that SQLite and MySQL share."""

    driver: str
    extra: str = ""
    mark: str = "%s"
    locking: str = " FOR UPDATE"
    keys_at_once: int = 5_000
    begin_reading: Sequence[str]
    triggers: str
    """Lists the update triggers of a schema's table."""
    ledgers: str
    """Lists the schema and name of every table that has a given column."""

    def __init__(self, engine: sa.Engine) -> None:
        self._preparer = engine.dialect.identifier_preparer

    def quote(self, name: str | Name) -> str:
        parts = [name] if isinstance(name, str) else [part for part in (name.schema, name.table) if part]
        return ".".join(map(self._preparer.quote_identifier, parts))

    def verbatim(self, sql: str) -> str:
        """A user's SQL, safe from the driver's own use of the percent sign."""
        return sql.replace("%", "%%") if self.mark == "%s" else sql

    def begin_writing(self, lock_timeout: float) -> Sequence[str]:
        raise NotImplementedError

    def describe(self, cursor: Any, source: str) -> list[tuple[str, pl.DataType]]:
        cursor.execute(f"SELECT * FROM {source} LIMIT 0", ())
        return [(column[0], self._dtype(column)) for column in cursor.description]

    def _dtype(self, column: Any) -> pl.DataType:
        return pl.String()

    def select(self, schema: Schema) -> str:
        return ", ".join(map(self.quote, schema))

    def stream(self, connection: Any, sql: str, schema: Schema) -> Iterator[pl.DataFrame]:
        cursor = self._streaming_cursor(connection)
        cursor.execute(sql, ())
        while rows := cursor.fetchmany(min(BATCH_ROWS, 20 * BATCH_ROWS // len(schema))):
            yield frame_of(rows, schema)

    def _streaming_cursor(self, connection: Any) -> Any:
        return connection.cursor()

    def native(self, cells: pl.Series, kind: Any) -> list[Any]:
        """Text as the driver must bind it. MySQL would compare a long integer with text as two floats."""
        if isinstance(kind, sa.types.LargeBinary | sa.types.BINARY | sa.types.VARBINARY):
            return [cell and bytes.fromhex(cell) for cell in cells]
        if isinstance(kind, sa.types.Integer | sa.types.Numeric | sa.types.NullType):
            return [int(c) if c and c.removeprefix("-").isdecimal() and str(int(c)) == c else c for c in cells]
        return cells.to_list()

    def _among(self, keys: pl.DataFrame, types: dict[str, Any]) -> tuple[str, list[Any]]:
        """A condition that holds for the rows with these keys, which are text; and its values."""
        row = self.mark if keys.width == 1 else f"({', '.join([self.mark] * keys.width)})"
        values = [
            cell for each in zip(*(self.native(key, types[key.name]) for key in keys), strict=True) for cell in each
        ]
        listed = self._row_list(", ".join([row] * keys.height), keys.width)
        return f"({', '.join(map(self.quote, keys.columns))}) IN ({listed})", values

    def _row_list(self, rows: str, width: int) -> str:
        return rows

    def fetch(
        self, connection: Any, source: str, schema: Schema, keys: pl.DataFrame, types: dict[str, Any], lock: bool
    ) -> Iterator[pl.DataFrame]:
        """The rows with these keys, which are distinct and few enough for one statement."""
        condition, values = self._among(keys, types)
        cursor = connection.cursor()
        cursor.execute(f"SELECT {self.select(schema)} FROM {source} WHERE {condition}{self.locking * lock}", values)
        yield frame_of(cursor.fetchall(), schema)

    def update(
        self, connection: Any, table: Name, rows: pl.DataFrame, types: dict[str, Any], unchanged: Sequence[str]
    ) -> int:
        """Set the last column of `rows` where the others match, with a statement for each value. Gives the count."""
        (*keys, column), cursor, count = rows.columns, connection.cursor(), 0
        settings = [f"{self.quote(column)} = {self.mark}", *(f"{each} = {each}" for each in map(self.quote, unchanged))]
        for _, alike in rows.group_by(pl.nth(-1), maintain_order=True):
            value = self.native(alike[column].head(1), types[column])
            for some in alike[keys].iter_slices(self.keys_at_once // len(keys)):
                condition, values = self._among(some, types)
                cursor.execute(
                    f"UPDATE {self.quote(table)} SET {', '.join(settings)} WHERE {condition}", value + values
                )
                count += cursor.rowcount
        return count

    def exact_types(self, connection: Any, table: Name, reflected: dict[str, Any]) -> dict[str, Any]:
        return reflected

    def insert(self, connection: Any, table: Name, rows: pl.DataFrame, types: dict[str, Any]) -> None:
        columns = [self.native(each, types[each.name]) if each.name in types else each.to_list() for each in rows]
        names = ", ".join(map(self.quote, rows.columns))
        marks = ", ".join([self.mark] * rows.width)
        sql = f"INSERT INTO {self.quote(table)} ({names}) VALUES ({marks})"
        connection.cursor().executemany(sql, list(zip(*columns, strict=True)))


class SQLite(Dialect):
    driver, mark, locking = "sqlite", "?", ""
    begin_reading = "PRAGMA query_only = ON", "BEGIN"
    triggers = """SELECT name FROM sqlite_master WHERE type = 'trigger' AND ? IS NOT NULL
        AND tbl_name = ? COLLATE NOCASE AND substr(sql, 1, instr(upper(sql), 'BEGIN')) LIKE '%UPDATE%'"""
    ledgers = """SELECT '', name FROM sqlite_master WHERE type = 'table' AND instr(sql, ?)"""

    def begin_writing(self, lock_timeout: float) -> Sequence[str]:
        # IMMEDIATE takes the one write lock at once. Foreign keys are not checked unless asked for.
        return f"PRAGMA busy_timeout = {round(lock_timeout * 1000)}", "PRAGMA foreign_keys = ON", "BEGIN IMMEDIATE"

    def _row_list(self, rows: str, width: int) -> str:
        # A bare list of several columns would not use the key's index.
        return rows if width == 1 else f"SELECT * FROM (VALUES {rows})"


class MySQL(Dialect):
    driver, extra = "mysql+pymysql", "mysql"
    begin_reading = (
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET SESSION net_write_timeout = 3600",
        "START TRANSACTION READ ONLY",
    )
    triggers = """SELECT trigger_name FROM information_schema.triggers WHERE event_manipulation = 'UPDATE'
        AND event_object_schema = COALESCE(NULLIF(%s, ''), DATABASE()) AND event_object_table = %s"""
    ledgers = "SELECT table_schema, table_name FROM information_schema.columns WHERE column_name = %s"

    def begin_writing(self, lock_timeout: float) -> Sequence[str]:
        seconds = max(round(lock_timeout), 1)
        return (
            "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
            f"SET SESSION innodb_lock_wait_timeout = {seconds}, lock_wait_timeout = {seconds}",
            # Otherwise a label that is too long, or not in an enum, is cut or blanked without an error.
            "SET SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
            "START TRANSACTION",
        )

    def _dtype(self, column: Any) -> pl.DataType:
        from pymysql.constants import FIELD_TYPE

        if column[1] in (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG):
            return pl.Int64()
        return pl.Float64() if column[1] in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE) else pl.String()

    def _streaming_cursor(self, connection: Any) -> Any:
        from pymysql.cursors import SSCursor

        return connection.cursor(SSCursor)
