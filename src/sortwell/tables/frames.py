"""Polars and pandas frames that are already in memory."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import polars as pl

from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.tables.edits import apply_edit
from sortwell.tables.header import name_columns
from sortwell.tables.parquet import BATCH_ROWS, write_parquet
from sortwell.tables.table import Editor, Table
from sortwell.tables.values import as_text, cell_text


class Frame(Table):
    """Every row of the frame, empty ones too. A pandas index is not a column."""

    def __init__(self, frame: Any, options: ReadOptions) -> None:
        self.name = "The table"
        self.options = options
        given = [str(name) for name in frame.columns]
        if not given:
            raise TableError("The table is empty: it has no columns.")
        self.columns = list(name_columns(given, [True] * len(given)).values())
        if not isinstance(frame, pl.DataFrame):
            self.facts = {"format": "pandas frame"}
            frame = pl.DataFrame({name: _from_pandas(frame.iloc[:, at]) for at, name in enumerate(self.columns)})
        else:
            self.facts = {"format": "Polars frame"}
            if given != self.columns:
                frame = frame.rename(dict(zip(given, self.columns, strict=True)))
            if pl.Object in frame.dtypes:
                frame = frame.with_columns(as_text(column) for column in frame if column.dtype == pl.Object)
        self._frame: pl.DataFrame = frame

    def read(self) -> pl.DataFrame:
        return self._frame

    def batches(self) -> Iterator[pl.DataFrame]:
        return (self._frame.slice(start, BATCH_ROWS) for start in range(0, max(self._frame.height, 1), BATCH_ROWS))

    def rewrite(self, file: BinaryIO, editor: Editor, drop: Sequence[str] = ()) -> None:
        """Writes Parquet, the one format that holds every type that a frame may have."""
        write_parquet(file, (apply_edit(batch, editor(batch), drop) for batch in self.batches()))


def from_records(records: dict[Any, Any] | list[Any]) -> pl.DataFrame:
    """One row, a list of rows, or a dict of columns. A column whose values differ in type becomes text."""
    if isinstance(records, dict) and records and all(isinstance(cells, list) for cells in records.values()):
        columns = records
    else:
        rows = [records] if isinstance(records, dict) else records
        if not all(isinstance(row, dict) for row in rows):
            raise TableError("A list of rows must hold dicts, each from column names to values.")
        columns = {name: [row.get(name) for row in rows] for name in {name: None for row in rows for name in row}}
        if len(rows) > 1:
            columns = _without_respellings(columns, rows)
    if len(set(map(len, columns.values()))) > 1:
        raise TableError("The columns of a table must have the same length.")
    return pl.DataFrame([_from_values(str(name), cells) for name, cells in columns.items()])


def _without_respellings(columns: dict[Any, list[Any]], rows: list[dict[Any, Any]]) -> dict[Any, list[Any]]:
    """Keys that differ only in letter case are one column, unless some row has both."""
    first: dict[str, Any] = {}
    for name in list(columns):
        known = first.setdefault(str(name).casefold(), name)
        if known != name and not any(known in row and name in row for row in rows):
            columns[known] = [row.get(name, cell) for row, cell in zip(rows, columns[known], strict=True)]
            del columns[name]
    return columns


def _from_values(name: str, cells: list[Any]) -> pl.Series:
    if len(set(map(type, cells)) - {type(None)}) == 1:
        with suppress(TypeError, OverflowError):
            return pl.Series(name, cells)
    return pl.Series(name, [cell_text(cell) for cell in cells], pl.String)


def _from_pandas(column: Any) -> pl.Series:
    """Columns of mixed Python objects become text, cell by cell, so that no whole number passes through a float."""
    from pandas.api.types import infer_dtype

    if column.dtype.name == "category":
        column = column.astype(object)
    if column.dtype != object or infer_dtype(column) in ("string", "boolean", "date"):
        try:
            converted = pl.from_pandas(column.rename(""))
        except TypeError, ValueError, NotImplementedError, ImportError, pl.exceptions.PolarsError:
            column = column.astype(object)
        else:
            if isinstance(converted, pl.Series) and converted.dtype.base_type() not in (pl.Extension, pl.Object):
                return converted
    cells = (cell.tolist() if hasattr(cell, "tolist") else cell for cell in column)
    return pl.Series(
        [None if gap else cell_text(cell) for cell, gap in zip(cells, column.isna(), strict=True)], dtype=pl.String
    )
