"""Columns that would make a model look better than it is."""

from collections.abc import Mapping

import polars as pl

from sortwell.native import Array
from sortwell.tables import Kind, as_text

_MANY_ROWS = 20
"""So many rows to fill do not all lack a column by chance."""


def blank(column: pl.Series) -> pl.Series:
    return (as_text(column).str.strip_chars() == "").fill_null(True)


def gives_away(column: pl.Series, labels: Array) -> bool:
    """Whether a few repeated values nearly always settle the class, as a sub-category or a code for it does."""
    pairs = pl.DataFrame({"value": as_text(column), "label": labels}).filter(~blank(column))
    commonest = pairs.group_by("value", "label").len().group_by("value").agg(pl.max("len"))["len"]
    # A value's first row settles nothing, or every key would count.
    repeats = pairs.height - len(commonest)
    return repeats >= pairs.height / 2 > 0 and commonest.sum() - len(commonest) >= 0.95 * repeats


def leaks_into_fill(
    frame: pl.DataFrame, kinds: Mapping[str, Kind], labelled: pl.Series, empty: pl.Series, labels: Array
) -> list[str]:
    """The columns that the labelled rows have and the rows to fill lack."""
    if not (to_fill := int(empty.sum())):
        return []
    lacking = []
    for name in kinds:
        missing = blank(frame[name])
        if (missing & empty).sum() < 0.9 * to_fill or (missing & labelled).sum() > 0.6 * len(labels):
            continue
        if to_fill >= _MANY_ROWS or gives_away(frame[name].filter(labelled), labels):
            lacking.append(name)
    others = {kind for name, kind in kinds.items() if name not in lacking}
    # Without its last column of words, a model of text would guess from numbers. Such rows are left as they are.
    if not others & {"text", "category"}:
        lacking = [name for name in lacking if others and kinds[name] != "text"]
    return lacking
