"""What every source of rows can do: be read in batches, and be saved again with some cells changed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

import polars as pl

from sortwell.errors import ColumnError, choices
from sortwell.options import ReadOptions


@dataclass(frozen=True)
class Edit:
    """The changes to one batch of rows. Every series is as long as the batch."""

    added: pl.DataFrame
    """Whole columns, String or Float64. Each replaces the table's column of that name, or goes after the last."""
    target: str | None = None
    """The one column of the user's own in which cells change."""
    change: pl.Series = field(default_factory=pl.Series)
    """Boolean: the rows whose target cell is written. All other cells stay as they are."""
    values: pl.Series = field(default_factory=pl.Series)
    """String: the new cells, stored in the type that the column's other cells have. Null empties a cell."""


type Editor = Callable[[pl.DataFrame], Edit]
"""Called once for each batch, in order. Every call gives the same `target` and the same `added` columns."""


def split_names(texts: Iterable[str], columns: Iterable[str]) -> list[str]:
    """Each text is a column's name, or several with commas between."""
    known = {name.casefold() for name in columns}
    return [name for text in texts for name in ([text] if text.casefold() in known else text.split(","))]


class Table(ABC):
    """Rows under a header. Title rows, blank rows and unnamed empty columns are not part of it."""

    name: str
    """What messages call it."""
    columns: list[str]
    """Trimmed and distinct."""
    facts: dict[str, str]
    """How it was read, for people: format, encoding, separator, sheet, header row."""
    options: ReadOptions
    keys: Sequence[str] = ()
    """The columns that the source declares to be its key."""
    coded: Collection[str] = ()
    """The columns that it declares to be enums or foreign keys."""

    @abstractmethod
    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows in order, in at least one batch, each of a bounded size and with the same schema.

        Formats without types give String columns, untrimmed, with null for a cell that holds nothing.
        """

    @abstractmethod
    def rewrite(self, file: BinaryIO, editor: Editor, drop: Sequence[str] = ()) -> None:
        """Write the source again in its own format, edited and less the `drop` columns, keeping all else."""

    def read(self) -> pl.DataFrame:
        return pl.concat(self.batches(), rechunk=True)

    def lines(self, rows: int) -> pl.Series:
        """The number that a spreadsheet shows beside each of the table's `rows` rows."""
        return pl.int_range(2, rows + 2, eager=True)

    def locked(self, column: str) -> dict[int, str]:
        """Rows (from 0) whose cell in this column must not be written, each with "formula", "error" or "merged"."""
        return {}

    def label_names(self, column: str) -> dict[str, str]:
        """What people call the values of a column of codes."""
        return {}

    def column(self, wanted: str) -> str:
        """The column that the user means, whatever letter case they typed."""
        if wanted in self.columns:
            return wanted
        alike = [name for name in self.columns if name.casefold() == wanted.strip().casefold()]
        if len(alike) == 1:
            return alike[0]
        raise ColumnError(f"{self.name} has no column {wanted!r}. {choices(wanted, self.columns)}")
