"""The table that a path, a URL or a frame stands for."""

import os
import sys

import polars as pl

from sortwell.errors import TableError
from sortwell.options import DATABASE_OPTIONS, ReadOptions, flag_of
from sortwell.storage import is_database
from sortwell.tables.delimited import Delimited
from sortwell.tables.formats import format_of
from sortwell.tables.frames import Frame, from_records
from sortwell.tables.json_lines import JsonLines
from sortwell.tables.parquet import Parquet
from sortwell.tables.table import Table

_DEFAULTS = ReadOptions()


def is_spark(source: object) -> bool:
    spark = sys.modules.get("pyspark.sql")
    return spark is not None and isinstance(source, spark.DataFrame)


def open_table(source: object, options: ReadOptions = _DEFAULTS, wanted: str | None = None) -> Table:
    """Open a file by its extension or a database by its URL, or wrap a frame, a list of dicts or one dict.

    A table is returned as it is. `wanted` is a column that the caller needs.
    It picks the sheet of a workbook that has several.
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
    if is_spark(source):
        raise TableError(
            "A Spark DataFrame goes to `train` with `by`, `select`, `recommend`, `predict`, or `fill` with a model."
        )
    if not isinstance(source, str | os.PathLike):
        raise TableError(f"A {type(source).__name__} is not a table. Pass a file name, or a pandas or Polars frame.")
    if is_database(source):
        from sortwell.tables.sql.table import SqlTable

        return SqlTable(str(source), options)
    if for_databases := [name for name in DATABASE_OPTIONS if getattr(options, name)]:
        raise TableError(f"{flag_of(for_databases[0])} is for a database, whose URL looks like sqlite:///{source}.")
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
