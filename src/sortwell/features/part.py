"""What one column contributes to the matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from sortwell.native import Array, Matrix
from sortwell.native.matrix import starts_of

type Cells = list[str] | Array
"""Text with "" for a missing cell, or float64 with NaN. Dates are seconds since 1970."""


def take_cells(cells: Mapping[str, Cells], rows: Array) -> dict[str, Cells]:
    return {name: [each[at] for at in rows] if isinstance(each, list) else each[rows] for name, each in cells.items()}


@dataclass(frozen=True)
class Part:
    matrix: Matrix
    """Rows of about unit length."""
    evidence: Array
    """For each row, whether the cell holds something that the labelled rows held too."""
    identity: Array
    """For each row, a key that equal cells share."""


class Reading(NamedTuple):
    """One cell in the user's own words."""

    named: Mapping[int, Sequence[str]]
    """For a feature of the cell, the words or phrases that it came from."""
    otherwise: str
    """What any other feature of the column stands for."""


class Encoder(Protocol):
    @property
    def width(self) -> int: ...

    def encode(self, cells: Cells) -> Part: ...

    def names(self) -> list[str]:
        """Each feature in words. One that is no whole word or phrase has an empty name."""

    def read(self, cells: Cells) -> list[Reading]: ...


def indicators(places: Array, width: int, evidence: Array, identity: Array) -> Part:
    """Rows that each turn on a few features. `places` has a row for each, with -1 for an unknown feature."""
    if places.min(initial=0) < 0:
        known = places >= 0
        starts, columns = starts_of(known.sum(axis=1)), places[known].astype(np.uint32)
    else:
        starts = np.arange(len(places) + 1) * places.shape[1]
        columns = places.ravel().astype(np.uint32)
    values = np.full(len(columns), places.shape[1] ** -0.5, np.float32)
    return Part(Matrix(starts, columns, values, width), evidence, identity)
