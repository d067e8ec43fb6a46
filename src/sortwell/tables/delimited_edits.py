"""An edit, applied to the text of delimited records so that all other cells keep their spelling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from sortwell.tables.dialect import Dialect
from sortwell.tables.table import Edit


@dataclass(frozen=True)
class Layout:
    """Where a file's columns are, and the habits that new cells follow."""

    dialect: Dialect
    positions: Mapping[str, int]
    quotes_text: bool
    quotes_blanks: bool
    decimal: str


def edit_header(header: str, layout: Layout, edit: Edit, drop: Sequence[str]) -> str:
    new = [name for name in (edit.target, *edit.added.columns) if name is not None and name not in layout.positions]
    names = Edit(pl.DataFrame({name: [name] for name in new}))
    return str(edit_records(pl.Series([header]), layout, names, drop).item())


def edit_records(records: pl.Series, layout: Layout, edit: Edit, drop: Sequence[str]) -> pl.Series:
    """New columns go right after the table's last, so that dropping them gives the same text again."""
    dialect, separator = layout.dialect, layout.dialect.separator
    if records.is_empty():
        return records
    if edit.target is not None and edit.target not in layout.positions:
        values = pl.select(pl.when(edit.change).then(edit.values).alias(edit.target))
        return edit_records(records, layout, replace(edit, target=None, added=values.hstack(edit.added)), drop)

    record = pl.col("record")
    parts = pl.col("parts")
    end = max(layout.positions.values()) + 1
    touched = pl.lit(bool(edit.added.width or set(drop) & layout.positions.keys()))
    # Here every cell has its separator after it.
    replaced, appended = {}, []
    if edit.target is not None:
        at, change = layout.positions[edit.target], pl.lit(edit.change)
        old = parts.list.get(at, null_on_oob=True).fill_null(separator)
        written = _target_cell(edit.values, old.str.strip_suffix(separator), layout) + separator
        replaced[at] = pl.when(change).then(written).otherwise(old)
        touched |= change
    for column in edit.added:
        written = _added_cell(column, layout) + separator
        if column.name in layout.positions:
            replaced[layout.positions[column.name]] = written
        elif column.name not in drop:
            appended.append(written)
    replaced |= {layout.positions[name]: pl.lit("") for name in drop if name in layout.positions}

    cells, done = [], 0
    for at in sorted(replaced):
        cells += [*_stretch(parts, done, at, separator), replaced[at]]
        done = at + 1
    cells += [*_stretch(parts, done, end, separator), *appended, parts.list.slice(end).list.join("")]
    body = pl.concat_str(cells).str.strip_suffix(separator)
    line_end = record.str.slice(record.str.strip_chars_end("\r\n").str.len_chars())
    split = records.to_frame("record").with_columns(parts=dialect.split_all(record))
    return split.select(pl.when(touched).then(body + line_end).otherwise(record)).to_series()


def _stretch(parts: pl.Expr, first: int, end: int, separator: str) -> list[pl.Expr]:
    """Cells that stay as they are, then those of them that a short record lacks."""
    if first == end:
        return []
    lacking = (end - parts.list.len().cast(pl.Int64)).clip(0, end - first)
    return [parts.list.slice(first, end - first).list.join(""), pl.lit(separator * (end - first)).str.head(lacking)]


def _target_cell(values: pl.Series, old: pl.Expr, layout: Layout) -> pl.Expr:
    """Quoted if the old cell was quoted by choice, so that filling and emptying a cell leaves no trace."""
    forced = old.str.slice(1).str.head(-1).str.contains(layout.dialect.special)
    by_choice = old.str.starts_with('"') & (~forced | layout.quotes_blanks)
    return layout.dialect.quote(pl.lit(values.cast(pl.String)).fill_null(""), by_choice)


def _added_cell(column: pl.Series, layout: Layout) -> pl.Expr:
    texts = column.cast(pl.String)
    if column.dtype.is_float():
        texts = texts.str.replace(".", layout.decimal, literal=True)
    written = layout.dialect.quote(pl.lit(texts), layout.quotes_text and not column.dtype.is_float())
    return written.fill_null('""' if layout.quotes_blanks else "")
