"""Reading a table as a network's edges."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from sortwell.errors import ColumnError
from sortwell.native import Array
from sortwell.tables import split_names
from sortwell.tables.strict import Rows


def places_of(cells: pl.Series, names: pl.Series) -> Array:
    return cells.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)


def edge_list(
    rows: Rows, columns: str | Iterable[str] | None, weight: str | None
) -> tuple[list[pl.Series], Array | None]:
    """The two ends, one of which may be missing, and any weights."""
    table = rows.table
    if columns:
        names = split_names([columns] if isinstance(columns, str) else columns, table.columns)
    else:
        source, target = rows.named("source", "from"), rows.named("target", "to")
        names = [source, target] if source and target else table.columns[:2]
    if len(names) != 2:
        raise ColumnError(f"An edge list needs two columns of nodes. Name those of {table.name} with --columns A,B.")
    ends = [rows.ids(name) for name in names]
    if all(end.name.isdecimal() for end in ends) or any(end.name in other for end in ends for other in ends):
        raise ColumnError(
            f"{table.name} starts with an edge, {ends[0].name}–{ends[1].name}. Add a row of column names."
        )
    real = ends[0].is_not_null() | ends[1].is_not_null()
    weight = weight or rows.named("weight")
    weights = rows.numbers(weight) if weight else None
    if (
        weights is not None
        and (bad := pl.Series(~(weights >= 0)) & ends[0].is_not_null() & ends[1].is_not_null()).any()
    ):
        raise rows.fault(bad, f"An edge's {weight!r} must be a number from 0 up.")
    return [end.filter(real) for end in ends], None if weights is None else np.nan_to_num(weights[real.to_numpy()])
