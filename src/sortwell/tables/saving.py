"""Saving an edited table, in the format that the output's extension names."""

import copy
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import polars as pl

from sortwell import storage
from sortwell.errors import TableError
from sortwell.tables.edits import apply_edit
from sortwell.tables.formats import format_of, is_gzipped
from sortwell.tables.parquet import Parquet, write_parquet
from sortwell.tables.table import Editor, Table
from sortwell.tables.text_file import TextFile, compressing
from sortwell.tables.values import as_text

__all__ = ["apply_edit", "check_output", "save"]


def check_output(out: storage.Address) -> None:
    """Fail now, not after a long job, if no table can be saved under this name."""
    format_of(out)
    storage.check_writable(out)


def save(table: Table, out: storage.Address, editor: Editor, drop: Sequence[str] = ()) -> None:
    """Write the whole file or nothing. In the source's own format, all that is not edited stays as it was."""
    wanted = format_of(out)
    with storage.writing(out) as file:
        if _is_stored_as(table, wanted):
            if isinstance(table, TextFile):
                table = copy.copy(table)
                table.gzipped = is_gzipped(out)
            table.rewrite(file, editor, drop)
        elif wanted == "xlsm":
            raise TableError(f"Cannot write {out}: a new workbook has no macros. End its name in .xlsx.")
        else:
            with compressing(file, is_gzipped(out)) as stream:
                _write_new(stream, wanted, (apply_edit(batch, editor(batch), drop) for batch in table.batches()))


def _is_stored_as(table: Table, wanted: str) -> bool:
    if wanted in ("xlsx", "xlsm"):
        from sortwell.tables.workbook import Workbook

        return isinstance(table, Workbook) and format_of(table.name) == wanted
    return isinstance(table, TextFile | Parquet) and format_of(table.address) == wanted


def _write_new(file: BinaryIO, wanted: str, batches: Iterable[pl.DataFrame]) -> None:
    if wanted == "xlsx":
        from sortwell.tables.workbook_new import write_new_workbook

        write_new_workbook(file, batches)
    elif wanted == "parquet":
        write_parquet(file, batches)
    elif wanted == "jsonl":
        for batch in batches:
            readable = batch.with_columns(as_text(column) for column in batch if column.dtype == pl.Binary)
            file.write(readable.write_ndjson().encode())
    else:
        for index, batch in enumerate(batches):
            texts = pl.DataFrame([as_text(column) for column in batch])
            file.write(texts.write_csv(include_header=index == 0, separator="," if wanted == "csv" else "\t").encode())
