"""Whole columns for jobs that cannot pass over a bad cell. An error names its line."""

import numpy as np
import polars as pl

from sortwell.errors import TableError
from sortwell.tables.numbers import is_placeholder
from sortwell.tables.table import Table
from sortwell.tables.values import Converter, Kind, as_text


class Rows:
    def __init__(self, table: Table, batch: pl.DataFrame | None = None) -> None:
        """All of the table, or one batch of it, whose lines are not known."""
        self.table = table
        self.frame = table.read() if batch is None else batch
        self._whole = batch is None

    def named(self, *names: str) -> str | None:
        """The first of these columns that the table has, in any letter case."""
        known = {name.casefold(): name for name in self.table.columns}
        return next((known[name.casefold()] for name in names if name.casefold() in known), None)

    def fault(self, bad: pl.Series, words: str) -> TableError:
        """About the first of the `bad` rows."""
        rows = bad.fill_null(False).arg_true()
        more = f" {len(rows) - 1:,} more rows are like it." if len(rows) > 1 else ""
        line = f", line {self.table.lines(self.frame.height)[rows[0]]}" if self._whole else ""
        return TableError(f"{self.table.name}{line}: {words}{more}")

    def texts(self, name: str) -> pl.Series:
        """Trimmed, with null for a blank cell."""
        texts = as_text(self.frame[self.table.column(name)]).str.strip_chars()
        return texts.set((texts == "").fill_null(False), None)

    def ids(self, name: str) -> pl.Series:
        """As `texts`, for joining on. pandas writes 7.0 for 7 all through a column that has a gap."""
        texts = self.texts(name)
        pointed = texts.str.ends_with(".0").all() and texts.str.contains(r"^-?[0-9]+\.0$").all()
        return texts.str.strip_suffix(".0") if pointed else texts

    def keys(self, name: str) -> pl.Series:
        keys = self.ids(name)
        if keys.has_nulls():
            raise self.fault(keys.is_null(), f"{keys.name!r} is empty.")
        if (again := ~keys.is_first_distinct()).any():
            raise self.fault(again, f"{keys.filter(again)[0]!r} is in {keys.name!r} a second time.")
        return keys

    def converted(self, name: str, kind: Kind) -> pl.Series:
        """Null for a blank cell, or a word for one such as n/a."""
        name = self.table.column(name)
        values = Converter({name: kind}, self.table.options)(self.frame)[name]
        if values.has_nulls():
            texts = self.texts(name)
            words = [text for text in texts.filter(values.is_null()).unique().drop_nulls() if not is_placeholder(text)]
            if (bad := texts.is_in(words) & values.is_null()).any():
                raise self.fault(bad, f"{texts.filter(bad)[0]!r} in {name!r} cannot be read as a {kind}.")
        return values

    def numbers(self, name: str) -> np.ndarray:
        """With NaN for a gap."""
        return self.converted(name, "number").to_numpy()
