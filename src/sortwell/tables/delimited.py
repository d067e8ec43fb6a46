"""CSV, TSV and their kin."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.storage import Address
from sortwell.tables import numbers
from sortwell.tables.delimited_edits import Layout, edit_header, edit_records
from sortwell.tables.dialect import Dialect, detect_separator, parse_separator
from sortwell.tables.formats import format_of
from sortwell.tables.header import ROWS_TO_SEE, find_header, name_columns
from sortwell.tables.margins import ends_with_totals, is_called_total
from sortwell.tables.table import Editor
from sortwell.tables.text_file import TextFile

BLOCK = 1 << 21
"""Characters read at a time."""
_COLUMNS_A_BLOCK = 64
"""Each column of a batch has a fixed cost, so a wider table is read in larger blocks."""

_START = 1 << 15
_LONGEST_CELL = 1 << 24
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\n|\r)', re.IGNORECASE)
_LINE_END = r"\r\n|\n|\r"


@dataclass(frozen=True)
class _Block:
    """Whole records, as they are written."""

    records: pl.Series
    line: int
    """The line on which the first one starts, from 1."""
    standard: bool = False
    """Whether each is known to be one line, as RFC 4180 has it."""

    def line_of(self, index: int) -> int:
        if self.standard:
            return self.line + index
        return self.line + int(self.records.head(index).str.count_matches(_LINE_END).sum())


class _Parsed(NamedTuple):
    """A block's records, which of them are data, and the rows that those make."""

    records: pl.Series
    filled: pl.Series
    rows: pl.DataFrame


class Delimited(TextFile):
    """Read as text, and written back with every byte that was not edited."""

    def __init__(self, address: Address, options: ReadOptions) -> None:
        super().__init__(address, options)
        with self._text() as text:
            start = text.read(_START) + text.readline()
            start += "".join(text.readline() for _ in range(ROWS_TO_SEE + (options.header_row or 0)))
        declared = _DECLARATION.match(start)
        separator = options.separator or (declared and declared[1])
        expected = "\t" if format_of(address) == "tsv" else ","
        self._dialect = Dialect(parse_separator(separator) if separator else detect_separator(start, expected))
        self.options = replace(options, separator=self._dialect.separator)

        records = self._dialect.records(start).head(ROWS_TO_SEE + (options.header_row or 0)).to_list()
        rows = [self._dialect.cells(record) for record in records]
        if declared:
            rows[0] = []
        at = find_header(rows, options.header_row)
        if not rows or not "".join(rows[at]).strip():
            raise TableError(f"{self.name} is empty. It needs a row of column names, then the rows.")
        if "\0" in records[at]:
            raise self._not_text()
        if not re.match(self._dialect.closed, records[at]):
            raise self._unclosed(at + 1)
        self._titles, self._header = "".join(records[:at]), records[at]
        self._first_line = at + 2 - bool(declared)  # A spreadsheet hides the line that declares the separator.
        header, body = rows[at], [row for row in rows[at + 1 :] if "".join(row).strip()]
        self._named = len(header)
        self._width = max([self._named, *(width for width, _ in Counter(map(len, body)).most_common(1))])

        names = name_columns(header, self._used(header))
        self.columns = list(names.values())
        self._layout = Layout(
            self._dialect,
            positions={name: position for position, name in names.items()},
            quotes_text=all(cell.startswith('"') for cell in self._dialect.split(self._header)),
            quotes_blanks=any('""' in self._dialect.split(record) for record in records[at + 1 :]),
            decimal=options.decimal or self._decimal_mark(body),
        )
        shown = {"\t": "tab", " ": "space"}.get(self._dialect.separator, self._dialect.separator)
        self.facts = {"format": "delimited text", **self.facts, "separator": shown, "header row": str(at + 1)}

    def batches(self) -> Iterator[pl.DataFrame]:
        return (frame for _, _, frame in self._parsed())

    def lines(self, rows: int) -> pl.Series:
        return pl.concat([filled for _, filled, _ in self._parsed()]).arg_true().cast(pl.Int64) + self._first_line

    def _rewritten(self, editor: Editor, drop: Sequence[str]) -> Iterator[str]:
        for index, (records, filled, frame) in enumerate(self._parsed()):
            edit = editor(frame)
            if index == 0:
                yield self._titles + edit_header(self._header, self._layout, edit, drop)
            edited = edit_records(records.filter(filled), self._layout, edit, drop)
            yield records.scatter(filled.arg_true(), edited).str.join("").item()

    def _parsed(self) -> Iterator[_Parsed]:
        """Without a row of totals."""
        for index, (records, filled, rows) in enumerate(self._every_row()):
            if is_called_total(rows.tail(1)) and index == self._block_with_totals:
                filled = filled.clone().scatter(filled.arg_true()[-1], False)
                rows = rows.head(-1)
                self.facts["left out"] = "the last row (totals)"
            yield _Parsed(records, filled, rows)

    @cached_property
    def _block_with_totals(self) -> int | None:
        """It takes two more passes over the file."""
        tails = ((index, each.rows.tail(1)) for index, each in enumerate(self._every_row()) if each.rows.height)
        ((index, last),) = deque(tails, maxlen=1)
        return index if ends_with_totals(last, (each.rows for each in self._every_row()), self.options) else None

    def _every_row(self) -> Iterator[_Parsed]:
        for block in self._blocks():
            filled = ~block.records.str.contains(self._dialect.blank)
            grid = self._grid(block, filled)
            columns = {name: grid.to_series(position) for name, position in self._layout.positions.items()}
            yield _Parsed(block.records, filled, pl.DataFrame(columns))

    def _blocks(self) -> Iterator[_Block]:
        """The records below the header, in at least one block."""
        with self._text() as file:
            line = 1 + len(re.findall(_LINE_END, file.read(len(self._titles) + len(self._header))))
            carried = ""
            ended = False
            size = BLOCK * min(1 + self._width // _COLUMNS_A_BLOCK, 16)
            while not ended:
                fresh = file.read(size)
                text = carried + fresh + file.readline()
                carried = ""
                ended = len(fresh) < size
                lines = self._dialect.standard_records(text)
                block = _Block(self._dialect.records(text) if lines is None else lines, line, lines is not None)
                if lines is None and len(unclosed := (~block.records.str.contains(self._dialect.closed)).arg_true()):
                    # The closing quote may be in the text that is yet to be read.
                    carried = block.records.slice(unclosed[0]).str.join("").item()
                    if ended or len(carried) > _LONGEST_CELL:
                        raise self._unclosed(block.line_of(unclosed[0]))
                    block = _Block(block.records.head(unclosed[0]), line)
                yield block
                if not ended:
                    line = block.line_of(len(block.records))

    def _grid(self, block: _Block, filled: pl.Series) -> pl.DataFrame:
        """The cells of the records that are not blank."""
        records = block.records.filter(filled)
        if not block.standard and len(odd := (~records.str.contains(self._dialect.standard)).arg_true()):
            records = records.clone().scatter(odd, [self._dialect.standardise(text) for text in records.gather(odd)])
        # A header of our own tells Polars the width, whatever the length of the first record.
        header = self._dialect.separator.join(f'"{position}"' for position in range(self._width))
        data = f"{header}\n{records.str.join('').item()}".encode()

        def parse(truncate: bool) -> pl.DataFrame:
            separator = self._dialect.separator
            grid = pl.read_csv(data, separator=separator, infer_schema=False, truncate_ragged_lines=truncate)
            return grid.select(pl.all().replace("", None)) if b'""' in data else grid

        try:
            grid = parse(truncate=False)
            if all(column.null_count() == grid.height for column in grid.get_columns()[self._named :]):
                return grid
        except pl.exceptions.ComputeError, pl.exceptions.SchemaError:
            grid = parse(truncate=True)
        self._check_long_rows(block, filled, grid)
        return grid

    def _check_long_rows(self, block: _Block, filled: pl.Series, grid: pl.DataFrame) -> None:
        """Surplus cells must be empty. Even then, a separator inside a text may have pushed an empty last cell out."""
        split = self._dialect.split_all(pl.first()).list.len()
        widths = block.records.filter(filled).to_frame().select(split).to_series()
        regular = grid.filter(widths <= self._width)
        last = set(regular.to_series(self._width - 1).fill_null("").unique())
        indented = [column.str.starts_with(" ").any() or regular.is_empty() for column in regular]
        for index, width in zip(filled.arg_true(), widths, strict=True):
            if width <= self._named:
                continue
            cells = self._dialect.cells(block.records[index])
            shifted = width > self._width and (
                ("" in last and cells[self._width - 1] not in last)
                or any(cell.startswith(" ") and not usual for cell, usual in zip(cells, indented, strict=False))
            )
            if shifted or "".join(cells[self._named :]).strip():
                raise TableError(
                    f"{self.name}, line {block.line_of(index)}: {width} cells under {self._named} column names: "
                    f"{block.records[index].strip()[:80]!r}. Put quotes around any text that holds "
                    f"{self._dialect.separator!r}, or check --separator and --header-row."
                )

    def _used(self, header: list[str]) -> list[bool]:
        """Whether each column holds anything. It takes a pass over the file, so only a missing name prompts it."""
        used = [bool(name.strip()) for name in header]
        for block in () if all(used) else self._blocks():
            grid = self._grid(block, ~block.records.str.contains(self._dialect.blank))
            used = [known or (grid.to_series(at).str.strip_chars() != "").any() for at, known in enumerate(used)]
        return used

    def _decimal_mark(self, rows: list[list[str]]) -> str:
        """The mark that the file's own numbers use. Failing any, semicolons mean a spreadsheet that expects commas."""
        found = [numbers.readings(cell.strip()) for row in rows[:30] for cell in row[:50]]
        votes = Counter(mark for each in found if len(each) == 1 for mark in each)
        return votes.most_common(1)[0][0] if votes else "," if self._dialect.separator == ";" else "."

    def _unclosed(self, line: int) -> TableError:
        return TableError(
            f"{self.name}, line {line}: a quote opens a cell and is not closed at the end of it. "
            'Close or remove it. A quote inside a quoted cell is written twice: "12"" pizza".'
        )
