"""Writing a workbook again with some cells changed, by patching one sheet's XML and copying everything else."""

import re
from collections.abc import Iterable
from typing import BinaryIO

from sortwell.errors import TableError
from sortwell.tables import workbook_ranges as ranges
from sortwell.tables.workbook_package import ExcelTable, Package, SheetEntry, recalculating
from sortwell.tables.workbook_sheet import Sheet, Styled, Value
from sortwell.tables.workbook_xml import EXACT_DIGITS, MAX_COLUMNS, Area, attribute, column_width

_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9]", re.ASCII)


class Patch:
    """Collects the changes to a table that lies in `area`, with its header on the top line, then saves them."""

    def __init__(self, package: Package, entry: SheetEntry, sheet: Sheet, area: Area) -> None:
        self._package, self._entry, self._sheet, self._area = package, entry, sheet, area
        self._tables = package.tables(entry)
        self._changes: dict[int, dict[int, Value]] = {}
        self._added: dict[int, str] = {}
        self._widths: dict[int, int | None] = {}
        self._dropped: list[int] = []

    def add_column(self, name: str, sample: Iterable[object]) -> int:
        """Start a column after everything that the sheet holds, and return its position."""
        column = (max(self._added) if self._added else self._last_used()) + 1
        if column >= MAX_COLUMNS:
            raise TableError(f"Sheet {self._entry.name!r} has no room for the column {name!r}. Save the table as .csv.")
        self._added[column] = name
        self._widths[column] = column_width(name, sample)
        neighbour = self._sheet.column(self._area.right).get(self._area.top, "")
        self.write(column, [(self._area.top, Styled(name, attribute(neighbour, "s")))])
        return column

    def drop_column(self, column: int, lines: Iterable[int]) -> None:
        self._dropped.append(column)
        self._widths[column] = None
        self.write(column, [(self._area.top, Styled(None, "")), *((line, None) for line in lines)])

    def write(self, column: int, cells: Iterable[tuple[int, Value]]) -> None:
        """Give the cells on these lines their values."""
        self._changes.setdefault(column, {}).update(cells)

    def save(self, file: BinaryIO) -> None:
        sheet, package = self._sheet, self._package
        for column in self._changes.keys() - self._added.keys():
            for line in sheet.locked(column, self._area.bottom):
                self._changes[column].pop(line, None)
        if not any(self._changes.values()):
            package.copy(file, {})
            return
        parts = {part: self._resized_table(table) for part, table in self._tables.items()}
        head, tail, book = sheet.head, sheet.tail, package.text(package.book)
        filtered = ranges.filtered(tail)
        if filtered and (right := self._right_edge(filtered)) != filtered.right:
            tail = ranges.resized(tail, filtered, right)
            book = ranges.with_filter_name(book, self._entry.position, right)
        rows = sheet.patched_rows(self._changes)
        if self._widths:
            gone = [column for column in self._dropped if not sheet.has_column(rows, column)]
            head = ranges.with_dimension(head, self._area._replace(right=max(self._changes)), gone)
            head = ranges.with_widths(head, sheet.prefix, self._widths)
        parts[self._entry.part] = head + rows + tail
        parts[package.book] = recalculating(book) if package.has_formulas() else book
        package.copy(file, parts)

    def _last_used(self) -> int:
        # A merged title above the header is in nobody's way.
        areas = [area for area, _ in self._sheet.reserved if area.bottom >= self._area.top]
        areas += [table.area for table in self._tables.values()]
        return max([self._sheet.last_filled(self._area.right), *(area.right for area in areas)])

    def _right_edge(self, area: Area) -> int:
        """Where a filter or an Excel Table must end, so that sorting it moves the added cells with their rows."""
        right = area.right
        if area.top == self._area.top:
            while right + 1 in self._added:
                right += 1
            while right in self._dropped and right > area.left:
                right -= 1
        return right

    def _resized_table(self, table: ExcelTable) -> str:
        xml, area, _ = table
        right = self._right_edge(area)
        for column in self._dropped:
            # A column in the middle of an Excel Table must keep its heading, or Excel calls the file damaged.
            if area.left <= column <= right and area.top == self._area.top:
                self._changes[column].pop(area.top, None)
        if right == area.right:
            return xml
        names = [name for column, name in self._added.items() if area.right < column <= right]
        return ranges.with_table_columns(
            ranges.resized(xml, area, right), min(right, area.right) - area.left + 1, names
        )


class LabelTypes:
    """Stores a label as the column's other cells do, so that a lookup or a filter treats the new cells like the old."""

    def __init__(self, labels: Iterable[tuple[str, str]]) -> None:
        """From each of the column's labels, with the XML of a cell that holds it."""
        self._types = {label: attribute(cell, "t") or "n" for label, cell in labels}
        self._usual = "n" if set(self._types.values()) == {"n"} else "s"
        if set(self._types.values()) == {"b"}:
            self._types = {"true": "b", "false": "b"}

    def __call__(self, label: str | None) -> Value:
        stored = self._types.get(label or "", self._usual)
        if label and stored == "b":
            return label == "true"
        if label and stored == "n" and _PLAIN_NUMBER.fullmatch(label):
            exact = label in self._types or sum(map(str.isdigit, label)) <= EXACT_DIGITS
            return float(label) if exact else label
        return label
