"""An edit, applied to a frame."""

from collections.abc import Sequence

import polars as pl

from sortwell.errors import ColumnError
from sortwell.tables.table import Edit


def apply_edit(frame: pl.DataFrame, edit: Edit, drop: Sequence[str] = ()) -> pl.DataFrame:
    """The edited frame. The target keeps its type, unless it was wholly empty and that type cannot hold the values."""
    if edit.target is not None:
        old = frame.get_column(edit.target, default=None)
        frame = frame.with_columns(
            _changed(pl.Series(edit.target, [None] * frame.height) if old is None else old, edit)
        )
    return frame.with_columns(edit.added.get_columns()).drop(drop, strict=False)


def _changed(old: pl.Series, edit: Edit) -> pl.Series:
    if not edit.change.any():
        return old.cast(pl.String) if old.dtype == pl.Null else old
    texts = pl.select(pl.when(edit.change).then(edit.values.cast(pl.String)).alias(old.name)).to_series()
    new = _stored_as(texts, old.dtype)
    misfits = texts.filter(new.is_null()).drop_nulls()
    if misfits.is_empty() and old.dtype != pl.Null:
        return new.zip_with(edit.change, old)
    if is_blank(old):
        return texts
    raise misfit(old.name, old.dtype, misfits[0])


def is_blank(column: pl.Series) -> bool:
    return (column.fill_nan(None) if column.dtype.is_float() else column).null_count() == len(column)


def misfit(name: str, dtype: pl.DataType, value: str) -> ColumnError:
    return ColumnError(
        f"Column {name!r} has the type {dtype}, which cannot hold {value!r}. Make it a text column first."
    )


def _stored_as(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Null where the type cannot hold a text."""
    if dtype == pl.Boolean:
        return texts.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None, return_dtype=dtype)
    try:
        if dtype in (pl.Date, pl.Datetime, pl.Time):
            return texts.str.strptime(dtype, strict=False)  # type: ignore[arg-type]
        return texts.cast(dtype, strict=False)
    except pl.exceptions.PolarsError:
        return texts.clear(len(texts))
