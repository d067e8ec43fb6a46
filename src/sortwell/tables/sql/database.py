"""Connecting to a database: read-only and writing transactions, and its errors in plain words."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from sortwell.errors import DatabaseError, DatabaseInterrupted, install_hint, without_secrets
from sortwell.tables.sql.dialects import BATCH_ROWS, Dialect, MySQL, Name, Schema, SQLite, frame_of
from sortwell.tables.sql.postgres import PostgreSQL

_DIALECTS: dict[str, type[Dialect]] = {
    "sqlite": SQLite, "postgresql": PostgreSQL, "postgres": PostgreSQL, "mysql": MySQL, "mariadb": MySQL,
}  # fmt: skip
_CONNECT_SECONDS = 10
_BUSY_POSTGRES, _BUSY_MYSQL = ("08", "40", "53", "55P03", "57"), (1053, 1205, 1213, 1317, 1927, 2006, 2013)


class Session:
    """One transaction."""

    def __init__(self, connection: sa.Connection, dialect: Dialect) -> None:
        self.connection, self.dialect = connection, dialect
        self.driver: Any = connection.connection.driver_connection
        self.inspector = sa.inspect(connection)

    def run(self, sql: str, values: Sequence[Any] = ()) -> Any:
        cursor = self.driver.cursor()
        cursor.execute(sql, values)
        return cursor

    def describe(self, source: str) -> Schema:
        columns = self.dialect.describe(self.driver.cursor(), source)
        if len(schema := dict(columns)) < len(columns):
            raise DatabaseError("Two columns of the query have the same name. Rename one with AS.")
        return schema

    def stream(self, source: str, schema: Schema, order: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
        """At least one batch. No other statement may run until the last has been taken."""
        ordered = ", ".join(f"source.{self.dialect.quote(name)}" for name in order)
        sql = f"SELECT {self.dialect.select(schema)} FROM {source}" + (f" ORDER BY {ordered}" if order else "")
        batches = self.dialect.stream(self.driver, sql, schema)
        yield next(batches, frame_of([], schema))
        yield from batches

    def fetch(
        self, source: str, schema: Schema, keys: pl.DataFrame, types: dict[str, Any], lock: bool = False
    ) -> Iterator[pl.DataFrame]:
        """The rows with these keys, in at least one batch."""
        yield frame_of([], schema)
        for some in keys.iter_slices(self.dialect.keys_at_once // keys.width):
            yield from self.dialect.fetch(self.driver, source, schema, some, types, lock)

    def insert(self, table: Name, rows: pl.DataFrame, types: dict[str, Any] | None = None) -> None:
        for some in rows.iter_slices(BATCH_ROWS):
            self.dialect.insert(self.driver, table, some, types or {})

    def source_of(self, table: Name) -> str:
        return f"{self.dialect.quote(table)} AS source"


class Database:
    def __init__(self, address: str) -> None:
        self.name = without_secrets(address)
        url = _parse(address)
        kind = _DIALECTS[url.get_backend_name()]
        self._password = url.password or url.query.get("password")
        self.database = Path(url.database or "").name
        if kind is SQLite and not Path(url.database or "").is_file():
            raise DatabaseError(f"There is no database at {url.database!r}. An absolute path takes four slashes.")
        arguments: dict[str, Any] = {"isolation_level": None} if kind is SQLite else {}
        if kind is not SQLite and "connect_timeout" not in url.query:
            arguments["connect_timeout"] = _CONNECT_SECONDS
        if kind is PostgreSQL:
            arguments |= {"client_encoding": "utf8", "prepare_threshold": None}
        try:
            self._engine = sa.create_engine(
                url.set(drivername=kind.driver), poolclass=sa.NullPool, connect_args=arguments
            )
        except ImportError:
            raise DatabaseError(f"The driver for {self.name} is missing. {install_hint(kind.extra)}") from None
        self.dialect = kind(self._engine)
        self._reader: Session | None = None

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A read-only transaction. Within one, another is the same, so both see the same rows."""
        if self._reader:
            yield self._reader
            return
        with self._transaction(self.dialect.begin_reading) as self._reader:
            try:
                yield self._reader
            finally:
                self._reader = None

    @contextmanager
    def writing(self, lock_timeout: float) -> Iterator[Session]:
        """A transaction that is committed only if the block ends without an error."""
        with self._transaction(self.dialect.begin_writing(lock_timeout)) as session:
            yield session
            session.driver.commit()

    @contextmanager
    def _transaction(self, opening: Sequence[str]) -> Iterator[Session]:
        # The drivers' errors are not chained, since their frames hold the password.
        failures = sa.exc.SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error
        try:
            connection = self._engine.connect()
        except (*failures, TypeError) as error:
            raise DatabaseError(f"Cannot connect to {self.name}: {self._words(error)}") from None
        try:
            session = Session(connection, self.dialect)
            for statement in opening:
                session.run(statement)
            yield session
        except failures as error:
            if _is_passing(getattr(error, "orig", error)):
                raise DatabaseInterrupted(
                    f"{self.name} was locked for too long, or the connection broke: {self._words(error)} A run is "
                    "written whole or not at all, and `sortwell runs` shows which. Try again."
                ) from None
            raise DatabaseError(f"{self.name} refused: {self._words(error)} Nothing was changed.") from None
        finally:
            # Closing the link rolls back, also in the middle of a stream, where a ROLLBACK would have to wait.
            connection.invalidate()
            connection.close()

    def _words(self, error: Exception) -> str:
        cause = getattr(error, "orig", error)
        words = str(cause.args[-1] if cause.args else cause).strip().split("\n")[0].rstrip(".") + "."
        if isinstance(self._password, str):
            words = re.sub(rf"(?<!\w){re.escape(self._password)}(?!\w)", "***", words)
        return words


def _parse(address: str) -> sa.URL:
    scheme = address.partition("://")[0].partition("+")[0]
    if scheme not in _DIALECTS:
        raise DatabaseError(f"sortwell reads sqlite://, postgresql://, mysql:// and s3:// addresses, not {scheme}://.")
    try:
        url = sa.make_url(address)
    except sa.exc.ArgumentError, ValueError:
        url = None
    # With a stray @, part of the password would be taken for the host, and shown in an error.
    if url is None or "@" in (url.host or "") + ("" if scheme == "sqlite" else url.database or ""):
        raise DatabaseError(f"The URL must look like {scheme}://user:password@host/database. Write an @ in it as %40.")
    return url


def _is_passing(error: Exception) -> bool:
    """Whether the same command may work later."""
    if hasattr(error, "diag") and hasattr(error, "sqlstate"):
        return error.sqlstate is None or error.sqlstate.startswith(_BUSY_POSTGRES)
    if hasattr(error, "sqlite_errorname"):
        return bool(error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR")))
    return bool(error.args) and error.args[0] in (0, *_BUSY_MYSQL)
