"""One sheet's cells as XML: what they hold besides a value, and the same XML with some of them replaced."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from sortwell.tables.workbook_xml import (
    Area,
    attribute,
    check_length,
    column_number,
    element,
    escaped,
    letters,
    with_attribute,
)


class Styled(NamedTuple):
    """A value that brings a style of its own, where any other keeps the cell's."""

    text: str | None
    style: str


type Value = str | float | bool | Styled | None
Changes = Mapping[int, Mapping[int, Value]]
"""New values by column, then by line."""


class Sheet:
    """The XML of a worksheet, cut into what comes before the rows (`head`), the rows, and the rest (`tail`)."""

    def __init__(self, xml: str) -> None:
        opening = next(re.finditer(r"<((?:[\w.-]+:)?)sheetData[^>]*>", xml))
        self.prefix = opening[1]
        end = xml.rindex(f"</{self.prefix}sheetData")
        self.head, self.tail = xml[: opening.end()], xml[end:]
        self._row_start, self._cell_start = f'<{self.prefix}row r="', f'<{self.prefix}c r="'
        self._rows = self._with_references(xml[opening.end() : end])
        self._columns: dict[int, dict[int, str]] = {}

    def column(self, column: int) -> dict[int, str]:
        """The XML of each cell in a column, by line."""
        if column not in self._columns:
            cell = rf'({self._cell_start}{letters(column)}(\d+)"[^>]*>(?:(?<=/>)|.*?</{self.prefix}c\s*>))'
            self._columns[column] = {int(line): xml for xml, line in re.findall(cell, self._rows, re.S)}
        return self._columns[column]

    def locked(self, column: int, last_line: int) -> dict[int, str]:
        """The lines whose cell in this column must not be written, each with the reason."""
        found = {line: "error" for line, cell in self.column(column).items() if attribute(cell, "t") == "e"}
        for area, reason in self.reserved:
            if area.left <= column <= area.right:
                found |= dict.fromkeys(range(area.top, min(area.bottom, last_line) + 1), reason)
        return found | dict.fromkeys(self._formulas.get(column, ()), "formula")

    def last_filled(self, at_least: int) -> int:
        """The last column with a value or a formula in any cell. A style alone does not count."""
        filled = rf'{self._cell_start}([A-Z]+)\d+"[^>]*>(?<!/>)\s*<(?!/)'
        return max([at_least, *map(column_number, set(re.findall(filled, self._rows)))])

    def has_column(self, rows: str, column: int) -> bool:
        """Whether these rows of the sheet have any cell in a column."""
        return bool(re.search(rf"{self._cell_start}{letters(column)}\d", rows))

    @cached_property
    def _formulas(self) -> dict[int, list[int]]:
        """The lines that hold a formula, by column."""
        found = defaultdict(list)
        if f"<{self.prefix}f" in self._rows:
            for name, line in re.findall(rf'{self._cell_start}([A-Z]+)(\d+)"[^>]*>\s*<{self.prefix}f\b', self._rows):
                found[column_number(name)].append(int(line))
        return dict(found)

    @cached_property
    def reserved(self) -> list[tuple[Area, str]]:
        """Merged ranges, and the ranges that one formula fills, each with its reason."""
        tags = [(found[0], "merged") for found in element("mergeCell").finditer(self.tail)]
        tags += [(tag, "formula") for tag in re.findall(rf"<{self.prefix}f\s[^>]*\bref\s*=[^>]*>", self._rows)]
        return [(Area.parse(attribute(tag, "ref")), reason) for tag, reason in tags]

    def patched_rows(self, changes: Changes) -> str:
        """The rows with these changes made. Each line that changes must exist already."""
        columns = [(column, letters(column), self._column_style(column), cells) for column, cells in changes.items()]
        rows = self._rows.split(self._row_start)
        for at, row in enumerate(rows[1:], 1):
            line = int(row[: row.index('"')])
            edits = [(column, name, style, cells[line]) for column, name, style, cells in columns if line in cells]
            if edits:
                rows[at] = self._patched_row(row, line, edits)
        return self._row_start.join(rows)

    def _patched_row(self, row: str, line: int, edits: list[tuple[int, str, str, Value]]) -> str:
        """Rows and cells are handled less their `<row r="` or `<c r="`, as splitting on those leaves them."""
        tag, _, content = row.partition(">")
        if tag.endswith("/"):
            tag, content = tag[:-1], f"</{self.prefix}row>{content}"
        end = content.rindex(f"</{self.prefix}row")
        if content[:end].rstrip().endswith("extLst>"):
            end = content.rindex(f"<{self.prefix}extLst")
        lead, *pieces = content[:end].split(self._cell_start)
        cells = {piece[: piece.index('"')].rstrip("0123456789"): piece for piece in pieces}
        row_style = (
            attribute(tag, "s") if "customFormat" in tag and attribute(tag, "customFormat") in ("1", "true") else ""
        )
        for column, name, column_style, value in edits:
            # A cell that is not in the file shows the style of its row or column, and one that is does not.
            inherited = row_style or column_style
            style = attribute(cells[name], "s") if name in cells else inherited
            if isinstance(value, Styled):
                value, style = value
            if value is not None or (name in cells and (style or inherited)):
                attributes = f'{name}{line}" s="{style}"' if style else f'{name}{line}"'
                cells[name] = attributes + self._content(value, line, column)
            else:
                cells.pop(name, None)
        # `spans` is an optional hint that covers a block of rows, so leaving it out is the one sure way to be right.
        opening = with_attribute(f"{tag}>", "spans", None)
        ordered = [cells[name] for name in sorted(cells, key=column_number)]
        return opening + self._cell_start.join([lead, *ordered]) + content[end:]

    def _content(self, value: str | float | bool | None, line: int, column: int) -> str:
        """The rest of a cell, after its reference and style."""
        p = self.prefix
        if isinstance(value, str):
            check_length(value, line, column)
            space = ' xml:space="preserve"' if value != value.strip() or "\n" in value else ""
            return f' t="inlineStr"><{p}is><{p}t{space}>{escaped(value)}</{p}t></{p}is></{p}c>'
        if isinstance(value, bool):
            return f' t="b"><{p}v>{value:d}</{p}v></{p}c>'
        if value is None or not math.isfinite(value):
            return "/>"
        return f"><{p}v>{repr(value).removesuffix('.0')}</{p}v></{p}c>"

    def _column_style(self, column: int) -> str:
        for found in element("col").finditer(self.head):
            if int(attribute(found[0], "min")) <= column + 1 <= int(attribute(found[0], "max")):
                return attribute(found[0], "style").lstrip("0")
        return ""

    def _with_references(self, rows: str) -> str:
        """The rows, with `r` as the first attribute of every row and cell. The format lets a writer leave it out."""
        if not re.search(rf'<{self.prefix}(?:c(?! r="[A-Z])|row(?! r="))[\s/>]', rows):
            return rows
        line, column = 0, -1

        def referenced(found: re.Match[str]) -> str:
            nonlocal line, column
            given = attribute(found[0], "r")
            rest = with_attribute(found[0], "r", None)[len(self.prefix) + len(found[1]) + 1 :]
            if found[1] == "row":
                line, column = int(given or line + 1), -1
                return f'{self._row_start}{line}"{rest}'
            column = column_number(given.upper().rstrip("0123456789")) if given else column + 1
            return f'{self._cell_start}{letters(column)}{line}"{rest}'

        return re.sub(rf"<{self.prefix}(row|c)(?=[\s/>])[^>]*>", referenced, rows)
