"""The values of one sheet as a grid of text."""

import io
import re

import fastexcel
import polars as pl

from sortwell.errors import TableError
from sortwell.tables import numbers
from sortwell.tables.values import as_text
from sortwell.tables.workbook_package import Package, SheetEntry
from sortwell.tables.workbook_sheet import Sheet
from sortwell.tables.workbook_xml import Area, attribute, element, letters

_MOST_CELLS = 200_000_000
_NUMBER = r"^-?\d+(\.\d+)?$"
_POINT_OR_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"


class Grid:
    """Row `n` of `cells` is line `n + 1` of the sheet. Its columns are named by their position in the sheet.

    Columns with nothing in them are left out. Errors, and formulas with no stored result, are null.
    """

    def __init__(self, package: Package, entry: SheetEntry) -> None:
        _check_extent(package, entry)
        self._reader, self._sheet = fastexcel.read_excel(package.data), entry.name
        try:
            cells = self._load("string")
        except fastexcel.CalamineError:
            # fastexcel knows only the seven oldest errors, and refuses a sheet with another, such as #SPILL!.
            readable = io.BytesIO()
            package.copy(readable, {entry.part: element("c").sub(_without_error, package.text(entry.part))})
            self._reader = fastexcel.read_excel(readable.getvalue())
            cells = self._load("string")
        self.width = int(cells.columns[-1]) + 1 if cells.width else 0
        cells = cells.select(pl.all().replace("", None))
        self.cells = cells.select(column.name for column in cells if column.count())

    def top(self, count: int) -> list[list[str | None]]:
        """The first rows, each with a place for every column of the sheet."""
        rows = self.cells.head(count).iter_rows(named=True)
        return [[row.get(str(column)) for column in range(self.width)] for row in rows]

    def canonical(self, decimal: str | None) -> pl.DataFrame:
        """The cells, with numbers at full precision and dates without an idle midnight."""
        cells = self.cells.select(
            pl.all()
            .str.replace(r"^(?:1899-12-3[01]|1904-01-01) ([\d:.]+)$", "$1")
            .str.replace(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00Z?$", "$1")
        )
        if numeric := _holding(cells, _NUMBER):
            # As text, fastexcel rounds numbers to nine decimals.
            cells = cells.with_columns(
                as_text(exact).zip_with(exact != cells[exact.name].cast(pl.Float64, strict=False), cells[exact.name])
                for exact in self._load("float", numeric)
            )
        doubtful = _holding(cells, _POINT_OR_THOUSANDS)
        if doubtful and (decimal == "," or _has_decimal_comma(cells)):
            # Beside numbers typed as "1.234,50", a numeric cell's 1.234 would pass for 1234, while 1.2340 cannot.
            # Text has no truth value, so this load is null wherever a number was typed as text.
            cells = cells.with_columns(
                (cells[real.name] + "0").zip_with(
                    real & cells[real.name].str.contains(_POINT_OR_THOUSANDS), cells[real.name]
                )
                for real in self._load("boolean", doubtful)
            )
        return cells

    def _load(self, dtype: fastexcel.DType, only: list[str] | None = None) -> pl.DataFrame:
        sheet = self._reader.load_sheet(
            self._sheet,
            header_row=None,
            skip_rows=0,
            dtypes=dtype,
            use_columns=(lambda column: str(column.absolute_index) in only) if only else None,
        )
        return sheet.to_polars().rename({column.name: str(column.absolute_index) for column in sheet.selected_columns})


def _check_extent(package: Package, entry: SheetEntry) -> None:
    """fastexcel sets memory aside for every cell up to the farthest, and ends the process if there is too little."""
    declared = element("dimension").search(package.opening(entry.part))
    area = Area.parse(attribute(declared[0], "ref") if declared else "A1")
    if area.right * area.bottom > _MOST_CELLS:
        # The declared range also counts cells that have only a style, which cost nothing.
        right = Sheet(package.text(entry.part)).last_filled(0)
        if right * area.bottom > _MOST_CELLS:
            raise TableError(
                f"Sheet {entry.name!r} reaches column {letters(right)} and row {area.bottom:,}, which is too large to "
                "read. Delete the stray cells far from the table."
            )


def _without_error(cell: re.Match[str]) -> str:
    return element("v").sub("", cell[0]) if attribute(cell[0], "t") == "e" else cell[0]


def _holding(cells: pl.DataFrame, pattern: str) -> list[str]:
    return [column.name for column in cells if column.str.contains(pattern).any()]


def _has_decimal_comma(cells: pl.DataFrame) -> bool:
    return any(
        list(numbers.readings(text.strip())) == [","]
        for column in cells
        for text in column.filter(column.str.contains(r",\d|\.\d{3}\.")).unique()
    )
