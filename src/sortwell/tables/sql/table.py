"""A database's table, view or query as a source of rows."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import polars as pl

from sortwell.errors import DatabaseError
from sortwell.options import ReadOptions
from sortwell.tables.sql import catalog
from sortwell.tables.sql.catalog import Relation
from sortwell.tables.sql.database import Database
from sortwell.tables.table import Editor, Table, split_names
from sortwell.tables.values import as_text


class SqlTable(Table):
    """Integers and floats keep their type where the database has one. All else is text, as the database spells it."""

    def __init__(self, address: str, options: ReadOptions) -> None:
        if options.table and options.query:
            raise DatabaseError("Pass --table or --query, not both.")
        self.database, self.options = Database(address), options
        with self.database.reading() as session:
            self.relation = None if options.query else Relation.of(session, catalog.find(session, options.table))
            if self.relation:
                self.source = session.source_of(self.relation.name)
                self.schema = self.relation.schema
            else:
                query = session.dialect.verbatim((options.query or "").strip().rstrip(";"))
                self.source = f"(\n{query}\n) AS source"
                self.schema = session.describe(self.source)
            self.base = self.relation if self.relation and not self.relation.is_view else None
            """The table that fills go to."""
            if options.write_to:
                self.base = Relation.of(session, catalog.find(session, options.write_to))
        self.name = str(self.relation.name) if self.relation else "The query"
        self.columns = list(self.schema)
        self.facts = {"database": self.database.name, "source": self.name if self.relation else "a query"}
        self.coded = self.base.coded if self.base else set()
        self.base_keys = self.base.primary_key if self.base else []
        if options.key:
            self.base_keys = [(self.base or self).column(name) for name in split_names(options.key, self.columns)]
        folded = {name.casefold() for name in self.columns}
        self.keys = [self.column(name) for name in self.base_keys if name.casefold() in folded]

    @property
    def is_base(self) -> bool:
        return self.relation is not None and self.base is not None and self.relation.name == self.base.name

    def batches(self) -> Iterator[pl.DataFrame]:
        """In the order of the key, if there is one, so that the same rows give the same model."""
        with self.database.reading() as session:
            yield from session.stream(self.source, self.schema, self.keys)

    def rewrite(self, file: BinaryIO, editor: Editor, drop: Sequence[str] = ()) -> None:
        raise DatabaseError("A database is not a file format. Its cells are written by `sortwell fill --apply`.")

    def label_names(self, column: str) -> dict[str, str]:
        if not self.options.names:
            return {}
        table, _, shown = self.options.names.rpartition(".")
        with self.database.reading() as session:
            names = Relation.of(session, catalog.find(session, table or self.options.names))
            points_to = self.base.references.get(column) if self.base else None
            keys = [points_to[1]] if points_to and points_to[0] == names.name.table else names.primary_key
            if len(keys) != 1 or not table:
                raise DatabaseError("--names takes TABLE.COLUMN, where the table has a primary key of one column.")
            wanted = [keys[0], names.column(shown)]
            rows = pl.concat(
                session.stream(session.source_of(names.name), {each: names.schema[each] for each in wanted})
            )
        return dict(zip(*(as_text(rows.drop_nulls()[each]) for each in wanted), strict=True))
