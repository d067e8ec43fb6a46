"""Which row of a raw grid holds the column names, and what each column is then called."""

import re
from collections import Counter
from collections.abc import Sequence

from sortwell.errors import TableError
from sortwell.limits import MOST_COLUMNS
from sortwell.tables.numbers import is_placeholder

Row = Sequence[str | None]

ROWS_TO_SEE = 100
"""How many of a grid's first rows are enough for `find_header`."""

_FIGURE = re.compile(r"[^\w]*\d[\d\W]*")
_YEAR = re.compile(r"(19|20)\d\d")
_PROSE = re.compile(r"^# |:$|(\S+ ){5}")
"""A comment, a label for the next cell, or a sentence."""


def find_header(rows: Sequence[Row], given: int | None) -> int:
    """The index of the header among a grid's first rows. `given` is the user's own choice, counted from 1.

    The header is the first row that names most of the columns in use, unless it has two marks of a title,
    or is a lone cell above several names.
    """
    cells = [{at: cell.strip() for at, cell in enumerate(row) if cell and not cell.isspace()} for row in rows]
    filled = [index for index, row in enumerate(cells) if row]
    if given is not None:
        if given - 1 not in filled:
            raise TableError(f"Row {given} holds no column names. Check --header-row, which counts from 1.")
        return given - 1
    if len(filled) < 2:
        return filled[0] if filled else 0

    body = filled[len(filled) // 2 :]
    uses = Counter(at for index in body for at in cells[index])
    figures = Counter(at for index in body for at, cell in cells[index].items() if _FIGURE.fullmatch(cell))
    used = {at for at, count in uses.items() if count > 0.2 * len(body)}
    numeric = {at for at in used if figures[at] > 0.8 * uses[at]}
    widest = max(len(rows[index]) for index in body)

    def unnamed(index: int) -> set[int]:
        # pandas and R leave the column of row numbers without a name.
        return used - cells[index].keys() - ({0} & numeric)

    def could_be_names(index: int) -> bool:
        return not any(_FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in cells[index].values())

    def is_title(index: int, below: int) -> bool:
        names = [cells[below][at] for at in numeric & cells[below].keys()]
        marks = (
            bool(unnamed(index)) or len(rows[index]) > widest,
            any(not row for row in cells[index:below]),
            bool(names) and not any(_FIGURE.fullmatch(name) or is_placeholder(name) for name in names),
            not could_be_names(index) or any(map(_PROSE.search, cells[index].values())),
        )
        return sum(marks) >= 2 or len(cells[index]) == 1 < len(cells[below].keys() - ({0} & numeric))

    first = next((index for index in filled if 2 * len(unnamed(index)) < len(used)), filled[0])
    if not could_be_names(first) and len(cells[filled[0]]) > 1 and could_be_names(filled[0]):
        first = filled[0]
    for below in filled[filled.index(first) + 1 : -1]:
        if not unnamed(below) and len(rows[below]) <= widest:
            return below if could_be_names(below) and is_title(first, below) else first
    return first


def name_columns(header: Row, used: Sequence[bool]) -> dict[int, str]:
    """A trimmed, distinct name for each grid position that has a name or is used.

    >>> name_columns(["note", " note ", None, None], [True, True, True, False])
    {0: 'note', 1: 'note_2', 2: 'column_3'}
    """
    if len(header) > MOST_COLUMNS:
        raise TableError(f"The table has {len(header):,} columns, and the limit is {MOST_COLUMNS:,}.")
    written = [(cell or "").strip() for cell in header] + [""] * (len(used) - len(header))
    reserved = set(written)
    taken: set[str] = set()
    names, copies = {}, Counter[str]()
    for at, own in enumerate(written):
        if own or (at < len(used) and used[at]):
            name = stem = own or f"column_{at + 1}"
            copy = copies[stem] or 1
            while name in taken or (name != own and name in reserved):
                copy += 1
                name = f"{stem}_{copy}"
            taken.add(name)
            copies[stem] = copy
            names[at] = name
    return names
