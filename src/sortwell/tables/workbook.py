"""A table on one sheet of an .xlsx or .xlsm workbook."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import BinaryIO, NamedTuple
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from sortwell import limits, storage
from sortwell.errors import SortwellError, TableError, choices
from sortwell.options import ReadOptions
from sortwell.tables.header import ROWS_TO_SEE, find_header, name_columns
from sortwell.tables.margins import ends_with_totals, starts_with_units
from sortwell.tables.table import Editor, Table
from sortwell.tables.workbook_grid import Grid
from sortwell.tables.workbook_package import Package, SheetEntry
from sortwell.tables.workbook_patch import LabelTypes, Patch
from sortwell.tables.workbook_sheet import Sheet
from sortwell.tables.workbook_xml import Area

_BATCH_ROWS = 100_000
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    EOFError,
    LookupError,
    RuntimeError,
    ValueError,
)


class _Found(NamedTuple):
    """The table that a sheet holds."""

    entry: SheetEntry
    grid: Grid
    header_line: int
    positions: dict[str, int]
    lines: pl.Series
    """The line of each row of data."""
    left_out: list[str]


class Workbook(Table):
    """Every column is String. Without `options.sheet`, the sheet that has the `wanted` column is read."""

    def __init__(self, address: storage.Address, options: ReadOptions, wanted: str | None = None) -> None:
        self.name, self.options = str(address), options
        with storage.reading(address) as file:
            data = file.read()
        if data.startswith(_COMPOUND_FILE):
            raise TableError(
                f"{self.name} has a password, or is in the old .xls format. Save a copy as .xlsx with no password."
            )
        with self._damage_explained():
            limits.check_zip(self.name, zipfile.ZipFile(io.BytesIO(data)))
            self._package = Package(data)
            self._found = self._choose(wanted)
        self.columns = list(self._found.positions)
        self.facts = {"format": "workbook", "sheet": self._found.entry.name, "header row": str(self._found.header_line)}
        if self._found.left_out:
            self.facts["left out"] = ", ".join(self._found.left_out)
        if others := [entry.name for entry in self._package.sheets if entry != self._found.entry]:
            self.facts["other sheets"] = ", ".join(others)

    def batches(self) -> Iterator[pl.DataFrame]:
        for start in range(0, max(self._rows.height, 1), _BATCH_ROWS):
            yield self._rows.slice(start, _BATCH_ROWS)

    def lines(self, rows: int) -> pl.Series:
        return self._found.lines.cast(pl.Int64)

    def locked(self, column: str) -> dict[int, str]:
        if column not in self.columns:
            return {}
        with self._damage_explained():
            reasons = self._sheet.locked(self._found.positions[column], self._area.bottom)
        return {row: reasons[line] for row, line in enumerate(self._found.lines) if line in reasons}

    def rewrite(self, file: BinaryIO, editor: Editor, drop: Sequence[str] = ()) -> None:
        with self._damage_explained():
            patch = Patch(self._package, self._found.entry, self._sheet, self._area)
        positions = dict(self._found.positions)
        label_types = cache(self._label_types)
        for number, batch in enumerate(self.batches()):
            lines = self._found.lines.slice(number * _BATCH_ROWS, batch.height)
            edit = editor(batch)
            written = [edit.values.alias(edit.target)] if edit.target is not None else []
            for cells in [*written, *edit.added]:
                if cells.name not in positions:
                    positions[cells.name] = patch.add_column(cells.name, cells.drop_nulls().head(200))
            if edit.target is not None and edit.change.any():
                labels = map(label_types(edit.target), edit.values.filter(edit.change))
                patch.write(positions[edit.target], zip(lines.filter(edit.change), labels, strict=True))
            for cells in edit.added:
                patch.write(positions[cells.name], zip(lines, cells, strict=True))
        for name in drop:
            if name in positions:
                patch.drop_column(positions[name], self._found.lines)
        with self._damage_explained():
            patch.save(file)

    @cached_property
    def _rows(self) -> pl.DataFrame:
        with self._damage_explained():
            cells = self._found.grid.canonical(self.options.decimal)[self._found.lines - 1]
        return pl.DataFrame({name: cells[str(column)] for name, column in self._found.positions.items()})

    @cached_property
    def _sheet(self) -> Sheet:
        return Sheet(self._package.text(self._found.entry.part))

    @property
    def _area(self) -> Area:
        _, _, header_line, positions, lines, _ = self._found
        return Area(
            min(positions.values()), header_line, max(positions.values()), lines[-1] if len(lines) else header_line
        )

    def _label_types(self, column: str) -> LabelTypes:
        if column not in self.columns:
            return LabelTypes([])
        cells = self._sheet.column(self._found.positions[column])
        labels = dict(zip(self._rows[column], self._found.lines, strict=True))
        return LabelTypes((label, cells.get(line, "")) for label, line in labels.items() if label and label.strip())

    def _choose(self, wanted: str | None) -> _Found:
        if self.options.sheet is not None:
            entry = self._named(self.options.sheet)
            if found := self._find(entry):
                return found
            raise TableError(f"Sheet {entry.name!r} of {self.name} is empty.")
        tables, refusals = [], []
        for entry in self._package.sheets:
            try:
                found = self._find(entry) if entry.visible else None
            except TableError as error:
                # --header-row need not fit the sheets that the user does not mean.
                refusals.append(error)
                continue
            if found:
                tables.append(found)
                if wanted is None and _is_table(found):
                    break
        if not tables:
            names = ", ".join(entry.name for entry in self._package.sheets if not entry.visible)
            hidden = f" To read a hidden sheet, pass one of these to --sheet: {names}." if names else ""
            raise refusals[0] if refusals else TableError(f"{self.name} has no table on any visible sheet.{hidden}")
        folded = (wanted or "").strip().casefold()
        having = [found for found in tables if folded in map(str.casefold, found.positions)]
        if len(several := [found.entry.name for found in having if _is_table(found)]) > 1:
            raise TableError(
                f"Several sheets of {self.name} have a column {wanted!r}. "
                f"Pass one of these to --sheet: {', '.join(several)}."
            )
        return max(having or tables, key=_is_table)

    def _named(self, name: str) -> SheetEntry:
        sheets = self._package.sheets
        for spelled in (str, lambda text: text.strip().casefold()):
            for entry in sheets:
                if spelled(entry.name) == spelled(name):
                    return entry
        raise TableError(f"{self.name} has no sheet {name!r}. {choices(name, [entry.name for entry in sheets])}")

    def _find(self, entry: SheetEntry) -> _Found | None:
        grid = Grid(self._package, entry)
        filled = grid.cells.select(pl.all().str.contains(r"\S").fill_null(False))
        lines = filled.select(pl.any_horizontal(pl.all())).to_series().arg_true() + 1 if filled.width else pl.Series()
        if lines.is_empty():
            return None
        top = grid.top(max(lines[0], self.options.header_row or 0) + ROWS_TO_SEE)
        header = find_header(top, self.options.header_row)
        lines = lines.filter(lines > header + 1)
        left_out = self._not_data(entry, grid.cells[lines - 1], lines)
        lines = lines.filter(~lines.is_in(list(left_out)))
        in_use = {int(column.name) for column in filled[lines - 1] if column.any()}
        names = name_columns(top[header], [column in in_use for column in range(grid.width)])
        positions = {name: column for column, name in names.items()}
        return _Found(
            entry, grid, header + 1, positions, lines, [f"row {line} ({why})" for line, why in left_out.items()]
        )

    def _not_data(self, entry: SheetEntry, rows: pl.DataFrame, lines: pl.Series) -> dict[int, str]:
        """The lines of units and of totals among these rows."""
        totals = [table.area.bottom for table in self._package.tables(entry).values() if table.has_totals]
        totals += [lines[-1]] if ends_with_totals(rows.tail(1), [rows], self.options) else []
        return ({lines[0]: "units"} if starts_with_units(rows) else {}) | dict.fromkeys(totals, "totals")

    @contextmanager
    def _damage_explained(self) -> Iterator[None]:
        try:
            yield
        except SortwellError:
            raise
        except _DAMAGE as error:
            raise TableError(
                f"{self.name} is damaged, or is not an Excel workbook. If a spreadsheet program opens it, "
                "save it from there as .xlsx."
            ) from error


def _is_table(found: _Found) -> bool:
    """A cover sheet has one column, or one line."""
    return len(found.positions) > 1 and len(found.lines) > 0
