"""The rows under review, in memory, and what a file and a database must each do to keep a decision."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sortwell.errors import SortwellError
from sortwell.filling.sql.plan import fingerprints
from sortwell.model import marks
from sortwell.model.examples import Target
from sortwell.native import Array
from sortwell.options import LabelOptions
from sortwell.tables import Table

EMPTY, GIVEN, OWN, LOCKED = range(4)
"""A cell is empty, a person's, the model's unconfirmed fill, or not to be written."""


class Changed(SortwellError):
    """The row is no longer what the person saw."""


@dataclass(frozen=True)
class Fills:
    """One run's cells."""

    run: str
    rows: Array
    values: list[str]


class Store(ABC):
    def __init__(self, table: Table, target: str, options: LabelOptions) -> None:
        self.table = table
        self.target = target
        self.options = options
        self.frame = table.read()
        self.inputs = [name for name in table.columns if name != target and not marks.is_mark(name)]
        if not self.inputs:
            raise SortwellError(f"{table.name} has no column but {target!r} to judge a row by.")
        found = Target.of(self.frame, target, options)
        self.cells: list[str | None] = found.cells.to_list()
        self.states = np.select([found.empty.to_numpy(), found.labelled.to_numpy()], [EMPTY, GIVEN], OWN)
        self.states[list(table.locked(target)) if target in table.columns else []] = LOCKED
        self.prints = fingerprints(self.frame, self.inputs).to_numpy().copy()
        self.settled: set[int] = set()
        """The rows that a person has decided here."""
        self._fresh: dict[int, pl.DataFrame] = {}

    def row(self, row: int) -> pl.DataFrame:
        return self._fresh.get(row, self.frame[row])

    def version(self, row: int) -> str:
        return f"{self.prints[row]:x} {self.states[row]} {self.cells[row] or ''}"

    def is_stale(self) -> bool:
        """Whether all must be read again."""
        return False

    def flush(self) -> None:  # noqa: B027
        """Catch up with whatever follows from the decisions, which are safe already."""

    @abstractmethod
    def write(self, rows: list[int], label: str | None, by: str) -> Any:
        """Keep a decision, or with None take the model's fills out. Gives what `take_back` needs.

        The first row must be unchanged. Any other that is not is left.
        """

    @abstractmethod
    def take_back(self, receipt: Any, by: str) -> None: ...

    @abstractmethod
    def fills(self) -> list[Fills]:
        """The runs that stand, oldest first."""

    @abstractmethod
    def undo(self, fills: Fills, by: str) -> int:
        """Gives the count of cells restored."""

    def still_own(self, fills: Fills) -> list[int]:
        pairs = zip(fills.rows.tolist(), fills.values, strict=True)
        return [row for row, value in pairs if self.states[row] == OWN and self.cells[row] == value]
