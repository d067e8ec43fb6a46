"""Rows under a header that are not data: a row of units at the top, and a row of totals at the bottom."""

import math
import re

import polars as pl

from sortwell.tables.numbers import is_placeholder

_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe?a?|gesamt|totale|totaal|合计|合計):?", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,12}")


def starts_with_units(rows: pl.DataFrame) -> bool:
    """Whether the first row has nothing but short words or signs, each above a column of numbers."""
    if rows.height < 4:
        return False
    filled = [cells for cells in rows.head(50) if cells[0] and cells[0].strip()]
    return all(_UNIT.fullmatch(cells[0]) and not is_placeholder(cells[0]) and _numeric(cells[1:]) for cells in filled)


def ends_with_totals(rows: pl.DataFrame) -> bool:
    """Whether the last row is called a total and adds a column up. The word alone could be a firm's name."""
    if rows.height < 3 or not any(cell and _TOTAL.fullmatch(cell.strip()) for cell in rows.row(-1)):
        return False
    return any(
        values[-1] and values.count() > 2 and math.isclose(values[-1], float(values[:-1].sum()), rel_tol=1e-6)
        for values in rows.cast(pl.Float64, strict=False)
    )


def _numeric(cells: pl.Series) -> bool:
    return 0 < cells.count() == cells.cast(pl.Float64, strict=False).count()
