"""What each column holds, guessed from an even sample of its cells."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

import polars as pl

from sortwell.options import ReadOptions
from sortwell.tables import dates, numbers
from sortwell.tables.values import Kind, as_text

__all__ = ["Kind", "infer_kinds"]

_SAMPLE = 600
_CELLS_TO_PARSE = 100
_MOST_CATEGORIES = 60

_WHOLE = re.compile(r"([0-9]+)(\.0)?")
"""pandas writes 7.0 for 7 in any column that has a gap."""
_CODE = re.compile(r"(?=.*[0-9])[A-Za-z0-9{#][-A-Za-z0-9_./:#{}+=]*")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#")

# The last word of a column's name is a hint, where its cells could be either.
_CODE_NAMES = frozenset({"id", "uuid", "guid", "key", "code", "sku", "ean", "upc", "isbn", "zip", "postcode", "phone"})
_KEY_NAMES = _CODE_NAMES | {"no", "nr", "num", "number", "ref", "reference", "row", "line", "index", "unnamed", "#"}
_CONTENT_NAMES = frozenset(
    {"name", "title", "description", "text", "model", "price", "amount", "cost", "total", "value", "salary", "revenue"}
    | {"quantity", "qty", "count", "age", "year", "duration", "weight", "height", "length", "size", "score"}
)


def infer_kinds(frame: pl.DataFrame, options: ReadOptions) -> dict[str, Kind]:
    """The kind of each column. Typed columns and their text get the same kind, except that a float is never a key.

    A value such as 1.234 is a number under any decimal mark, so no option changes a kind.
    """
    return {column.name: _kind(column) for column in frame.get_columns()}


def _kind(column: pl.Series) -> Kind:
    column = column.drop_nulls() if column.null_count() else column
    cells = _sample(column)
    if not cells:
        return "empty"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    if column.dtype.is_float() or column.dtype == pl.Duration:
        return "number"

    hint = "".join(_WORD.findall(column.name)[-1:]).lower()
    distinct = list(dict.fromkeys(cells))
    some = [cell for cell in distinct[:: len(distinct) // _CELLS_TO_PARSE + 1] if not numbers.is_placeholder(cell)]
    if _mostly(numbers.readings, some, cells):
        return _numeric_kind(column, some, hint, len(distinct) / len(cells))
    if _mostly(dates.readings, some, cells):
        return "date"
    if some and sum(bool(_CODE.fullmatch(cell)) for cell in some) >= 0.9 * len(some) and hint not in _CONTENT_NAMES:
        return "key" if _all_distinct(column, len(distinct) / len(cells)) else "category"
    if hint in _CODE_NAMES and not any(" " in cell for cell in some):
        return "key" if _all_distinct(column, len(distinct) / len(cells)) else "category"
    few = len(distinct) <= min(_MOST_CATEGORIES, len(cells) / 2)
    # Bytes, not letters, since a few Chinese characters say as much as a line of English.
    short = few and sum(len(cell.encode()) for cell in distinct) <= 24 * len(distinct)
    return "category" if short and sum(cell.count(" ") for cell in distinct) <= 1.5 * len(distinct) else "text"


def _sample(column: pl.Series) -> list[str]:
    """Trimmed cells from all over the column, none of them blank."""
    texts = as_text(column.gather(_positions(len(column))) if len(column) > _SAMPLE else column)
    cells = [cell for text in texts.to_list() if text and (cell := text.strip())]
    if len(cells) < _SAMPLE / 10 and len(column) > _SAMPLE:
        texts = as_text(column).str.strip_chars()
        filled = texts.filter(texts != "")
        if len(filled) < len(column):
            return _sample(filled)
    return cells


@lru_cache(maxsize=8)
def _positions(rows: int) -> pl.Series:
    """One row from each stretch, at a place that the golden ratio moves, so that no cycle in the rows can hide."""
    return pl.Series(
        [int((step + step * 0.6180339887 % 1) * rows / _SAMPLE) for step in range(_SAMPLE)], dtype=pl.Int64
    )


def _mostly(read: Callable[[str], Mapping[str, object]], some: list[str], cells: list[str]) -> bool:
    """Whether `read` understands the column, but for a few slips or a few words that stand for "no value"."""
    allowed = max(3, len(some) // 20)
    failed = []
    for cell in some:
        if not read(cell):
            failed.append(cell)
            if len(failed) > allowed:
                return False
    return len(failed) < len(some) and sum(map(cells.count, failed)) <= 0.25 * len(cells)


def _numeric_kind(column: pl.Series, some: list[str], hint: str, share_distinct: float) -> Kind:
    """Tells quantities from the keys and codes that are written in digits."""
    whole = [match[1] for cell in some if (match := _WHOLE.fullmatch(cell))]
    if len(whole) < 0.9 * len(some):
        return "number"
    lengths = {len(cell) for cell in whole}
    coded = max(lengths) > 15 or any(cell[0] == "0" and len(cell) > 1 for cell in whole) or hint in _CODE_NAMES
    if not coded and hint in _CONTENT_NAMES:
        return "number"
    keylike = coded or hint in _KEY_NAMES or (len(lengths) == 1 and min(lengths) >= 9)
    if share_distinct >= 0.9 and (keylike or _numbers_rows(column)) and _all_distinct(column, share_distinct):
        return "key"
    return "category" if coded else "number"


def _numbers_rows(column: pl.Series) -> bool:
    """Whether whole numbers lie so close together that measurements would have repeated."""
    values = as_text(column).str.strip_chars().str.strip_suffix(".0").cast(pl.Int64, strict=False).drop_nulls()
    if len(values) < 5:
        return False
    low, high = values.min(), values.max()
    assert isinstance(low, int)
    assert isinstance(high, int)
    if len(values) >= 100:
        return high - low < 3 * len(values)
    return high - low < 1.2 * len(values) and (low <= 1 or values.is_sorted())


def _all_distinct(column: pl.Series, share_in_sample: float) -> bool:
    """Nearly all, as a table may repeat some rows. A sample misses repeats, so the whole column has the last word."""
    return share_in_sample >= 0.9 and len(column) > 1 and as_text(column).n_unique() >= 0.9 * len(column)
