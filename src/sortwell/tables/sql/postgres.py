"""PostgreSQL's ways. Rows travel by COPY, which Polars reads and writes as CSV."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from sortwell.tables.sql.dialects import BATCH_ROWS, Dialect, Name, Schema

_INTEGERS, _FLOATS = (20, 21, 23), (700, 701)
"""Type identifiers, which are the same in every database."""
_BATCH_BYTES = 8 << 20


class _Spelled(sa.types.UserDefinedType[Any]):
    """A type as the server names it, which also serves for domains and the types of extensions."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name


class PostgreSQL(Dialect):
    driver, extra, keys_at_once = "postgresql+psycopg", "postgres", BATCH_ROWS
    begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", "SET LOCAL DateStyle = ISO"
    triggers = """SELECT tgname FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
        JOIN pg_namespace n ON n.oid = relnamespace
        WHERE NOT tgisinternal AND tgtype & 16 > 0 AND tgenabled <> 'D' AND nspname = %s AND relname = %s"""
    ledgers = """SELECT nspname, relname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        JOIN pg_namespace n ON n.oid = relnamespace WHERE attname = %s AND relkind = 'r'"""

    def __init__(self, engine: sa.Engine) -> None:
        super().__init__(engine)
        self._dialect = engine.dialect

    def begin_writing(self, lock_timeout: float) -> Sequence[str]:
        timeout = f"SET LOCAL lock_timeout = {max(round(lock_timeout * 1000), 1)}"
        return "SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "SET LOCAL DateStyle = ISO", timeout

    def describe(self, cursor: Any, source: str) -> list[tuple[str, pl.DataType]]:
        # A bound value makes the server refuse several statements, one of which could end the read-only transaction.
        cursor.execute(f"SELECT * FROM {source} LIMIT %s", (0,))
        return [(column.name, self._dtype(column)) for column in cursor.description]

    def _dtype(self, column: Any) -> pl.DataType:
        if column.type_code in _INTEGERS:
            return pl.Int64()
        return pl.Float64() if column.type_code in _FLOATS else pl.String()

    def select(self, schema: Schema) -> str:
        return ", ".join(self.quote(name) + ("::text" if dtype == pl.String else "") for name, dtype in schema.items())

    def stream(self, connection: Any, sql: str, schema: Schema) -> Iterator[pl.DataFrame]:
        return self._copy_out(connection, sql.replace("%%", "%"), schema)

    def _copy_out(self, connection: Any, sql: str, schema: Schema) -> Iterator[pl.DataFrame]:
        from psycopg import errors, pq

        def check(result: Any) -> None:
            if result.status not in (pq.ExecStatus.COPY_OUT, pq.ExecStatus.COMMAND_OK):
                raise errors.error_from_result(result)

        # libpq hands over one row at a time, and the driver's own loop around that would double the time.
        link = connection.pgconn
        check(link.exec_(f"COPY ({sql}) TO STDOUT (FORMAT csv)".encode()))
        take, size = link.get_copy_data, 0
        while size >= 0:
            text = bytearray(b"," * (len(schema) - 1) + b"-\n")
            while len(text) < _BATCH_BYTES:
                size, row = take(0)
                if size < 0:
                    break
                text += row
            yield pl.read_csv(bytes(text), infer_schema=False, new_columns=list(schema)).cast(schema)  # type: ignore[arg-type]
        check(link.get_result())
        link.get_result()

    def _listed(self, rows: pl.DataFrame, types: dict[str, Any]) -> tuple[str, str]:
        """Rows of text as a table `wanted` of the columns' own types, and the JSON to bind to it."""
        names = {name: f"sortwell_{at}" for at, name in enumerate(rows.columns)}
        shapes = ", ".join(f"{new} {types[old].compile(self._dialect)}" for old, new in names.items())
        return f"json_to_recordset(%s) AS wanted({shapes})", rows.rename(names).write_json()

    def _matching(self, keys: Sequence[str]) -> str:
        return " AND ".join(f"source.{self.quote(name)} = wanted.sortwell_{at}" for at, name in enumerate(keys))

    def fetch(
        self, connection: Any, source: str, schema: Schema, keys: pl.DataFrame, types: dict[str, Any], lock: bool
    ) -> Iterator[pl.DataFrame]:
        from psycopg import ClientCursor

        # A join visits the rows in the order given, where IN would shuffle them. COPY takes no bound values, so the
        # driver quotes this one. The weak lock does not hold up inserts into tables that refer to these rows.
        listed, value = self._listed(keys, types)
        sql = f"SELECT {self.select(schema)} FROM {source} JOIN {listed} ON {self._matching(keys.columns)}"
        quoted = ClientCursor(connection).mogrify(sql + (" FOR NO KEY UPDATE OF source" if lock else ""), [value])
        return self._copy_out(connection, quoted, schema)

    def update(
        self, connection: Any, table: Name, rows: pl.DataFrame, types: dict[str, Any], unchanged: Sequence[str]
    ) -> int:
        (*keys, column), count = rows.columns, 0
        for some in rows.iter_slices(BATCH_ROWS):
            listed, value = self._listed(some, types)
            sql = f"UPDATE {self.quote(table)} AS source SET {self.quote(column)} = wanted.sortwell_{len(keys)}"
            count += connection.execute(f"{sql} FROM {listed} WHERE {self._matching(keys)}", [value]).rowcount
        return count

    def exact_types(self, connection: Any, table: Name, reflected: dict[str, Any]) -> dict[str, Any]:
        sql = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = %s::regclass"
        spelled = dict(connection.execute(sql, [self.quote(table).replace("%%", "%")]).fetchall())
        return {
            name: kind if isinstance(kind, sa.Enum) else _Spelled(self.verbatim(spelled[name]))
            for name, kind in reflected.items()
        }

    def insert(self, connection: Any, table: Name, rows: pl.DataFrame, types: dict[str, Any]) -> None:
        sql = f"COPY {self.quote(table)} ({', '.join(map(self.quote, rows.columns))}) FROM STDIN (FORMAT csv)"
        with connection.cursor().copy(sql.replace("%%", "%")) as copy:
            copy.write(rows.write_csv(include_header=False, quote_style="non_numeric"))
