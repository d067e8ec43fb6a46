"""Writing a table as a new workbook of one sheet."""

import math
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from sortwell.errors import TableError
from sortwell.tables.values import cell_text
from sortwell.tables.workbook_xml import EXACT_DIGITS, MAX_COLUMNS, MAX_ROWS, check_length, column_width

_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def write_new_workbook(file: BinaryIO, batches: Iterable[pl.DataFrame]) -> None:
    """Write the rows under a bold, frozen header, holding one batch in memory at a time."""
    with (
        TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
    ):
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _FORMATS.items()}
        row = 0
        for batch in batches:
            if batch.width > MAX_COLUMNS or max(row, 1) + batch.height > MAX_ROWS:
                raise TableError(
                    f"A sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns, and this table has more. "
                    "Save it as .csv or .parquet."
                )
            if row == 0:
                _write_header(sheet, batch, book.add_format({"bold": True}))
                row = 1
            for values in batch.iter_rows():
                for column, value in enumerate(values):
                    if value is not None:
                        _write_cell(sheet, row, column, value, formats)
                row += 1


def _write_header(sheet: Any, batch: pl.DataFrame, bold: Any) -> None:
    sheet.freeze_panes(1, 0)
    for column, cells in enumerate(batch):
        sheet.set_column(column, column, column_width(cells.name, cells.head(200)))
        _write_text(sheet, 0, column, cells.name, bold)


def _write_cell(sheet: Any, row: int, column: int, value: object, formats: dict[type, Any]) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_exact_number(value):
        sheet.write_number(row, column, value)
    # Excel knows no time zones, and its calendar is wrong before March 1900.
    elif type(value) in formats and not getattr(value, "tzinfo", None) and getattr(value, "year", 9999) > 1900:
        sheet.write_datetime(row, column, value, formats[type(value)])
    elif not (isinstance(value, float) and math.isnan(value)):
        _write_text(sheet, row, column, cell_text(value) or "")


def _is_exact_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= EXACT_DIGITS


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    check_length(text, row + 1, column)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for its own rich-text markup, and would write it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *([style] if style else []))
    else:
        sheet.write_string(row, column, text, style)
