"""What the added columns of a filled table say about earlier fills."""

import json

import polars as pl

from sortwell.errors import ColumnError, TableError
from sortwell.model import marks
from sortwell.model.leaks import blank
from sortwell.tables import Table


def rejections(frame: pl.DataFrame, taken_back: pl.Series) -> pl.Series:
    """Each row's rejected values as a JSON list, with the first suggestion added in the rows `taken_back`."""
    before = marks.text_of(frame, marks.REJECTED).rename(marks.REJECTED)
    first = marks.text_of(frame, marks.SUGGESTIONS[0])
    taken_back &= first.is_not_null()
    pairs = zip(before.filter(taken_back), first.filter(taken_back), strict=True)
    lists = [json.dumps(sorted({*rejected_values(cell), value}), ensure_ascii=False) for cell, value in pairs]
    return before.clone().scatter(taken_back.arg_true(), lists) if lists else before


def rejected_values(cell: str | None) -> list[str]:
    """A person may also type one bare value."""
    try:
        values = json.loads(cell or "[]")
    except ValueError:
        values = None
    return [str(value) for value in values] if isinstance(values, list) else [str(cell)]


def confidences(frame: pl.DataFrame) -> pl.Series:
    return marks.text_of(frame, marks.CONFIDENCE).str.replace(",", ".").cast(pl.Float64, strict=False)


def filled_columns(table: Table) -> list[str]:
    """The columns that the fills in this table may belong to, which is one unless another column mirrors it.

    The target holds the first suggestion in filled rows, is never blank in given rows, and was blank in the others.
    """
    own = [name for name in table.columns if not marks.is_mark(name)]
    fills = 0
    same = dict.fromkeys(own, 0)
    blank_given = dict.fromkeys(own, 0)
    blank_left = dict.fromkeys(own, 0)
    for batch in table.batches():
        status = marks.status_of(batch)
        fills += int((status == "filled").sum())
        for name in own:
            missing = blank(batch[name])
            same[name] += int(marks.own_fills(batch, name).sum())
            blank_given[name] += int((missing & (status == "given")).sum())
            blank_left[name] += int((missing & ~status.is_in(["given", "confirmed", ""])).sum())
    likely = [name for name in own if same[name]]
    gaps = [name for name in own if blank_left[name] and not blank_given[name]]
    if both := [name for name in likely if name in gaps]:
        return both
    return [] if not fills else [name for name in likely if 2 * same[name] >= fills] or own


def target_to_undo(table: Table, given: str | None) -> str | None:
    if marks.STATUS not in table.columns or marks.SUGGESTIONS[0] not in table.columns:
        raise TableError(f"{table.name} has no fill to undo: it lacks the columns that `sortwell fill` adds.")
    names = filled_columns(table)
    if given:
        if names and table.column(given) not in names:
            raise ColumnError(f"The fills in {table.name} are in {' or '.join(map(repr, names))}, not in {given!r}.")
        return table.column(given)
    if len(names) > 1:
        raise ColumnError(f"The filled column of {table.name} may be any of {', '.join(names)}. Name it with --target.")
    return names[0] if names else None


def refuse_other_target(table: Table, target: str) -> None:
    """One set of added columns can record the fills of one column only."""
    if marks.STATUS in table.columns and (names := filled_columns(table)) and target not in names:
        raise ColumnError(
            f"{table.name} records unconfirmed fills of {' or '.join(map(repr, names))}, and filling {target!r} would "
            f"erase that record. Check those fills, then delete the {marks.PREFIX} columns; or undo them first."
        )
