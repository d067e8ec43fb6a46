"""The table that a path or a frame stands for."""

import os
import sys

import polars as pl

from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.tables.delimited import Delimited
from sortwell.tables.formats import format_of
from sortwell.tables.frames import Frame, from_records
from sortwell.tables.json_lines import JsonLines
from sortwell.tables.parquet import Parquet
from sortwell.tables.table import Table

_DEFAULTS = ReadOptions()


def open_table(source: object, options: ReadOptions = _DEFAULTS, wanted: str | None = None) -> Table:
    """Open a file by its extension, or wrap a frame, a list of dicts or one dict. A table is returned as it is.

    `wanted` is a column that the caller needs. It picks the sheet of a workbook that has several.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, dict | list):
        source = from_records(source)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    # Whoever holds a pandas frame has imported pandas, and nobody else should wait for it.
    pandas = sys.modules.get("pandas")
    if isinstance(source, pl.DataFrame) or (pandas and isinstance(source, pandas.DataFrame)):
        return Frame(source, options)
    if not isinstance(source, str | os.PathLike):
        raise TableError(f"A {type(source).__name__} is not a table. Pass a file name, or a pandas or Polars frame.")
    match format_of(source):
        case "xlsx" | "xlsm":
            from sortwell.tables.workbook import Workbook

            return Workbook(source, options, wanted)
        case "parquet":
            return Parquet(source, options)
        case "jsonl":
            return JsonLines(source, options)
        case _:
            return Delimited(source, options)
