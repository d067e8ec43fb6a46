"""Each learner sees the same rows in its own way. A view makes that matrix, and knows where each feature came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sortwell.features.columns import Column
from sortwell.features.part import Cells, Part
from sortwell.native import Array, Matrix
from sortwell.native.matrix import starts_of


@dataclass(frozen=True)
class Batch:
    """Some rows, as cells and as each column's features."""

    columns: Sequence[Column]
    cells: Mapping[str, Cells]
    parts: Sequence[Part]

    @classmethod
    def of(cls, columns: Sequence[Column], cells: Mapping[str, Cells]) -> Batch:
        return cls(columns, cells, [column.encoder.encode(cells[column.name]) for column in columns])

    def places(self, *kinds: str) -> list[int]:
        return [at for at, column in enumerate(self.columns) if column.kind in kinds]


class Origin(NamedTuple):
    """What a feature of a view stands for. The constant has no columns."""

    columns: tuple[int, ...] = ()
    feature: int | None = None
    """Among the features of its one column; None for that column's number itself."""
    name: str = ""
    """Of a feature that is not any one column's."""


class Legend:
    """The columns of a model, and the names of their features, made when they are first needed."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.starts = starts_of(np.array([column.encoder.width for column in columns]))

    @cached_property
    def _names(self) -> list[list[str]]:
        return [column.encoder.names() for column in self.columns]

    def name(self, origin: Origin) -> str:
        """Empty for a feature that people would not know."""
        if origin.name or not origin.columns:
            return origin.name
        column = origin.columns[0]
        if origin.feature is None:
            return self.columns[column].name
        return self.titled(column, self._names[column][origin.feature])

    def titled(self, column: int, words: str) -> str:
        """A bucket or category means nothing without its column. Words do, unless there are several texts."""
        name, kind = self.columns[column].name, self.columns[column].kind
        if not words or kind != "text":
            return words and f"{name} {words}"
        return f"{name}: {words}" if sum(each.kind == "text" for each in self.columns) > 1 else words


class View(Protocol):
    def __call__(self, batch: Batch) -> Matrix: ...

    def origins(self, features: Array, legend: Legend) -> list[Origin]: ...
