"""One column of a table, addressed by key. Cells are compared here and not in SQL, where `Tea` may equal `tea`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from sortwell.errors import DatabaseError
from sortwell.tables import as_text
from sortwell.tables.sql import catalog
from sortwell.tables.sql.catalog import Relation
from sortwell.tables.sql.database import Session
from sortwell.tables.sql.table import SqlTable


def row_keys(frame: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """Each row's key as one text: the cell itself, or a JSON object of several. Null if a part is."""
    parts = pl.DataFrame({str(at + 1): as_text(frame[name]) for at, name in enumerate(keys)})
    whole = pl.col("1") if len(keys) == 1 else pl.struct(pl.all()).struct.json_encode()
    return parts.select(row_key=pl.when(pl.all_horizontal(pl.all().is_not_null())).then(whole)).to_series()


def key_columns(row_key: pl.Series, keys: Sequence[str]) -> pl.DataFrame:
    if len(keys) == 1:
        return row_key.to_frame(keys[0])
    parts = row_key.str.json_decode(pl.Struct({str(at + 1): pl.String for at in range(len(keys))}))
    return parts.struct.rename_fields(keys).struct.unnest()


def is_among(rows: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """Which rows equal one of the others, in the columns that those have."""
    marked = others.unique().with_columns(found=True)
    joined = rows[others.columns].join(marked, on=others.columns, how="left", nulls_equal=True, maintain_order="left")
    return joined["found"].is_not_null()


@dataclass(frozen=True)
class Cells:
    table: Relation
    keys: list[str]
    column: str

    @classmethod
    def writable(cls, session: Session, table: Relation, keys: Sequence[str], column: str) -> Cells:
        """Refuses a table in which a write could reach other rows than meant, or stay half done."""
        if table.is_view:
            raise DatabaseError(f"{table.name} is a view. Name the table behind it with --write-to.")
        keys, column = [table.column(name) for name in keys], table.column(column)
        if not catalog.is_unique(session, table, keys):
            lack = f"no unique index on {', '.join(keys)}" if keys else "no primary key"
            raise DatabaseError(
                f"{table.name} has {lack}, so a fill could reach the wrong rows. Name columns that have a unique index "
                "with --key, or write a file with --out."
            )
        if column in keys or any(table.schema[name].is_float() for name in keys):
            raise DatabaseError(
                "The key may be neither the target nor a floating-point column. Name another with --key."
            )
        catalog.refuse_without_transactions(session, table.name)
        return cls(table, keys, column)

    def fetch(
        self, session: Session, row_key: pl.Series, lock: bool = False, more: Iterable[str] = ()
    ) -> Iterable[pl.DataFrame]:
        schema = {name: self.table.schema[name] for name in (*self.keys, self.column, *more)}
        return session.fetch(
            session.source_of(self.table.name), schema, key_columns(row_key, self.keys), self.table.types, lock
        )

    def fetch_from(
        self, session: Session, source: SqlTable, row_key: pl.Series, names: Iterable[str]
    ) -> Iterable[pl.DataFrame]:
        """These columns of some rows, as a view or query over this table shows them."""
        types = {there: self.table.types[here] for there, here in zip(source.keys, self.keys, strict=True)}
        schema = {name: source.schema[name] for name in names}
        return session.fetch(source.source, schema, key_columns(row_key, source.keys), types)

    def keyed(self, batch: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({"row_key": row_keys(batch, self.keys), "now": as_text(batch[self.column])})

    def read(self, session: Session, row_key: pl.Series, lock: bool = False) -> pl.DataFrame:
        """`row_key` and `now`, for those of the rows that exist."""
        return pl.concat(map(self.keyed, self.fetch(session, row_key, lock)))

    def check_right(self, session: Session) -> None:
        """Fail before anything is made if the login may not write the column."""
        quote = session.dialect.quote
        session.run(f"UPDATE {quote(self.table.name)} SET {quote(self.column)} = {quote(self.column)} WHERE 1 = 0")

    def write(self, session: Session, row_key: pl.Series, values: pl.Series) -> None:
        """The rows must be locked. Raises unless exactly these values were stored."""
        name = self.table.name
        wanted = pl.DataFrame({"row_key": row_key, "now": values})
        rows = key_columns(row_key, self.keys).with_columns(values.rename(self.column))
        stamped = catalog.self_stamping_columns(session, name)
        reached = session.dialect.update(session.driver, name, rows, self.table.types, stamped)
        # A column's type stores one value alike in every row, but a trigger may treat each row in its own way.
        sample = wanted if catalog.update_triggers(session, name) else wanted.unique("now")
        altered = sample.join(
            self.read(session, sample["row_key"]), on=["row_key", "now"], how="anti", nulls_equal=True
        )
        if reached != wanted.height or altered.height:
            what = f"store {altered['now'][0]!r} as it is" if altered.height else "update exactly the planned rows"
            raise DatabaseError(
                f"{name} did not {what}, perhaps because of its type, a trigger or a policy. Nothing was changed."
            )
