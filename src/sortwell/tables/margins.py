"""Rows under a header that are not data: a row of units at the top, and a row of totals at the bottom."""

import math
import re
from collections.abc import Iterable

import polars as pl

from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.tables.numbers import is_placeholder, readings
from sortwell.tables.values import Converter

_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe?a?|gesamt|totale|totaal|合计|合計):?", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,12}")


def starts_with_units(rows: pl.DataFrame) -> bool:
    """Whether the first row has nothing but short words or signs, each above a column of numbers."""
    if rows.height < 4:
        return False
    filled = [cells for cells in rows.head(50) if cells[0] and cells[0].strip()]
    return all(_UNIT.fullmatch(cells[0]) and not is_placeholder(cells[0]) and _numeric(cells[1:]) for cells in filled)


def is_called_total(row: pl.DataFrame) -> bool:
    return any(cell and _TOTAL.fullmatch(cell.strip()) for cells in row.rows() for cell in cells)


def ends_with_totals(last: pl.DataFrame, batches: Iterable[pl.DataFrame], options: ReadOptions) -> bool:
    """Whether the `last` row of the batches is called a total and adds a column up, as no firm of that name does."""
    if not is_called_total(last):
        return False
    convert = Converter({each.name: "number" for each in last if readings((each[0] or "").strip())}, options)
    sums, counts = dict.fromkeys(convert.kinds, 0.0), dict.fromkeys(convert.kinds, 0)
    try:
        for batch in batches:
            for name, values in convert(batch).items():
                sums[name] += float(values.sum())
                counts[name] += values.count()
        totals = {name: values[0] for name, values in convert(last).items()}
    except TableError:  # A job that needs these numbers will ask how to read them.
        return False
    return any(
        total and counts[name] > 2 and math.isclose(2 * total, sums[name], rel_tol=1e-6)
        for name, total in totals.items()
    )


def _numeric(cells: pl.Series) -> bool:
    return 0 < cells.count() == cells.cast(pl.Float64, strict=False).count()
