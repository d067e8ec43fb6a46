"""Cells of any type or spelling become the text, numbers and dates that a model works on."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

import polars as pl

from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.tables import dates, numbers

type Kind = Literal["text", "category", "number", "date", "key", "empty"]

_Readings = dict[str, Mapping[str, Any]]
"""For each distinct cell of a column, what it means under each spelling that can read it."""

_FEW = 32
"""Up to this many cells, a Python loop costs less than starting one Polars query."""


def as_text(column: pl.Series) -> pl.Series:
    """The column as a CSV file would hold it: 7.0 is "7", and a list is JSON."""
    dtype = column.dtype
    if dtype == pl.String:
        return column
    if isinstance(dtype, pl.BaseExtension):
        return as_text(column.ext.storage())
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype == pl.Datetime:
        return column.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, [cell_text(cell) for cell in column.to_list()], pl.String)
    return column.cast(pl.String)


def cell_text(cell: object) -> str | None:
    """One Python value, spelled as `as_text` spells a column of its type."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return None if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, bool | list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(cell).removesuffix(" 00:00:00")


class Converter:
    """Turns the batches of one table into String, Float64 and Datetime columns, by kind.

    Give it the table's own `options`: they hold the separator, which is evidence for the decimal mark.
    """

    def __init__(self, kinds: Mapping[str, Kind], options: ReadOptions) -> None:
        self.kinds = dict(kinds)
        self.options = options
        self.spellings: dict[str, str] = {}
        """The decimal mark or date order of each column that has shown one. It holds for all later batches."""

    def __call__(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        done: dict[str, pl.Series] = {}
        texts: dict[str, pl.Series] = {}
        for name, kind in self.kinds.items():
            column = frame.get_column(name)
            if kind == "number" and (column.dtype.is_numeric() or column.dtype == pl.Boolean):
                done[name] = _finite(column.cast(pl.Float64))
            elif kind == "number" and column.dtype == pl.Duration:
                done[name] = column.dt.total_microseconds() / 1e6
            elif kind == "date" and column.dtype in (pl.Date, pl.Datetime):
                naive = column.dt.replace_time_zone(None) if getattr(column.dtype, "time_zone", None) else column
                done[name] = naive.cast(pl.Datetime("us"))
            else:
                (texts if kind in ("number", "date") else done)[name] = as_text(column)
        # Numbers go first, because a decimal comma is evidence for the order of a date.
        done |= self._numbers({name: text for name, text in texts.items() if self.kinds[name] == "number"})
        done |= self._dates({name: text for name, text in texts.items() if self.kinds[name] == "date"})
        return {name: done[name] for name in self.kinds}

    def _numbers(self, texts: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Polars reads the columns of plain numbers, unless something suggests that a point may group thousands."""
        cast = {name: text.cast(pl.Float64, strict=False) for name, text in texts.items()}
        rest = {name: text for name, text in texts.items() if _has_spelled_numbers(text, cast[name])}
        found = {name: _readings(text, "number") for name, text in rest.items()}
        for name, readings in found.items():
            self._learn(name, readings)
        doubt = "," in (self.options.decimal, *self.spellings.values()) or self.options.separator == ";"
        for name, text in texts.items():
            if name not in rest and self.spellings.get(name) != "." and _has_point(text):
                if doubt:
                    rest[name] = text
                else:
                    self.spellings[name] = "."
        plain = {name: _finite(values) for name, values in cast.items() if name not in rest}
        return plain | self._spelled(rest, "number", found)

    def _dates(self, texts: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Days repeat where moments do not, so Polars takes off the plain times of day, and few texts are left."""
        parted = {name: dates.without_clock(text) for name, text in texts.items() if len(text) > _FEW}
        found = self._spelled(texts | {name: days for name, (days, _) in parted.items()}, "date")
        return found | {name: found[name] + clock for name, (_, clock) in parted.items()}

    def _spelled(
        self, texts: dict[str, pl.Series], kind: Kind, known: Mapping[str, _Readings] | None = None
    ) -> dict[str, pl.Series]:
        found = {name: (known or {}).get(name) or _readings(text, kind) for name, text in texts.items()}
        for name, readings in found.items():
            self._learn(name, readings)
        dtype = pl.Float64() if kind == "number" else pl.Datetime("us")
        done = {}
        for name, readings in found.items():
            spelling = self.spellings.get(name) or self._settle(name, readings)
            # A cell that can be read one way only is read that way, whatever the rest of its column does.
            values = {text: each.get(spelling, next(iter(each.values()))) for text, each in readings.items() if each}
            if len(texts[name]) > _FEW:
                column = (
                    texts[name]
                    .replace_strict(
                        pl.Series(list(values), dtype=pl.String),
                        pl.Series(list(values.values()), dtype=dtype),
                        default=None,
                        return_dtype=dtype,
                    )
                    .cast(dtype)
                )
            else:
                column = pl.Series(name, [values.get(text) for text in texts[name].to_list()], dtype)
            done[name] = _finite(column) if kind == "number" else column
        return done

    def _learn(self, name: str, readings: _Readings) -> None:
        """Note the column's spelling, if the user gave it or its own cells show it."""
        if name not in self.spellings:
            given = self.options.decimal if self.kinds[name] == "number" else self.options.date_order
            fitting = [given] if given else _fitting(readings)
            if len(fitting) == 1:
                self.spellings[name] = fitting[0]

    def _settle(self, name: str, readings: _Readings) -> str:
        """The spelling of a column whose own cells leave it open, from the rest of the table."""
        fitting = _fitting(readings)
        doubtful = [text for text, each in readings.items() if len({each[way] for way in fitting if way in each}) > 1]
        if not doubtful:
            return fitting[0] if fitting else ""
        fitting = [way for way in fitting if way in self.spellings.values()] or fitting
        if len(fitting) > 1 and self.kinds[name] == "date":
            fitting = dates.likely(fitting, readings.values(), "," in self.spellings.values())
        elif len(fitting) > 1:
            commas = any("," in text for text in doubtful)
            if self.options.separator == "," or not (commas or self.options.separator == ";"):
                fitting = ["."]
        if len(fitting) > 1:
            flag = "--decimal" if self.kinds[name] == "number" else "--date-order"
            meanings = readings[doubtful[0]]
            ways = " or ".join(f"{flag} {way} (for {cell_text(meanings[way])})" for way in fitting if way in meanings)
            raise TableError(
                f"Column {name!r} can be read in more than one way: nothing shows what {doubtful[0].strip()!r} means. "
                f"Pass {ways}, or leave the column out with --ignore."
            )
        self.spellings[name] = fitting[0]
        return fitting[0]


def _readings(texts: pl.Series, kind: Kind) -> _Readings:
    read = numbers.readings if kind == "number" else dates.readings
    distinct = texts.unique(maintain_order=True) if len(texts) > _FEW else texts
    return {text: read(text.strip()) for text in distinct.to_list() if text}


def _fitting(readings: _Readings) -> list[str]:
    """The spellings that read the most cells."""
    votes = Counter(way for each in readings.values() for way in each)
    return sorted(way for way, count in votes.items() if count == max(votes.values()))


def _has_spelled_numbers(texts: pl.Series, plain: pl.Series) -> bool:
    """Whether a cell that Polars cannot read is a number all the same, and not just blank or a word."""
    if plain.null_count() == texts.null_count():
        return False
    return any(numbers.readings(text.strip()) for text in set(texts.filter(plain.is_null()).to_list()) if text)


def _has_point(texts: pl.Series) -> bool:
    if any(text and "." in text for text in texts.head(_FEW).to_list()):
        return True
    return len(texts) > _FEW and texts.str.contains(".", literal=True).any()


def _finite(values: pl.Series) -> pl.Series:
    # The sum is finite only if every value is, and costs far less than a mask.
    total = values.sum()
    return values if total - total == 0 else values.set(~values.is_finite().fill_null(True), None)  # type: ignore[operator]
